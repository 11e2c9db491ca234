"""The verdict on one output over all samples: structure, then values, then its task."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from parity.compare import structure, variation
from parity.compare.classification import Classification
from parity.compare.embedding import Embedding
from parity.compare.evidence import COARSEST, rounding_error
from parity.compare.floats import FloatVerdict, invisible, judge_floats
from parity.compare.labels import are_amounts, holds_labels, judge_labels
from parity.compare.metrics import Measurement, count_differing, count_outside, measure
from parity.compare.packed import Packed
from parity.compare.pairs import Fault, Outcome, Sample
from parity.compare.scores import TaskJudge, count_decisive
from parity.compare.segmentation import Segmentation
from parity.config.output_rules import elementwise, sets_tolerance
from parity.config.schema import OutputRule
from parity.core.arrays import Array
from parity.core.budgets import FP16, FP32, Budget
from parity.core.precisions import Precision, budget
from parity.core.report import VIEWS, Excuse, ExcuseKind, Output
from parity.core.words import figure, percent, some_of

_WORTH_A_RERUN = 0.1
"""The share of its budget from which a passing error is held against what rounding explains."""


def budget_for(reference: Array, precision: Precision) -> Budget:
    """A model that computes in half precision in PyTorch too cannot be held to fp32's budget."""
    allowed = budget(precision)
    return FP16 if reference.dtype == "float16" and allowed.relative < FP16.relative else allowed


@dataclass
class OutputJudge:
    name: str
    rule: OutputRule
    precision: Precision
    budget: Budget
    _found: dict[int, Measurement] = field(default_factory=dict)
    _faults: list[Fault] = field(default_factory=list)
    _warnings: list[str] = field(default_factory=list)
    _excuses: Counter[ExcuseKind] = field(default_factory=Counter)
    _whole: dict[int, float] = field(default_factory=dict)
    """Each sample's error: relative or, for labels, the share that differ."""
    _margins: list[tuple[float, float, int]] = field(default_factory=list)
    """For a pass: a figure, its limit and its sample."""
    _only_noise: bool = False
    _varied: bool = False

    def judge(self, samples: Sequence[Sample]) -> Outcome:
        samples = [sample for sample in samples if self._is_comparable(sample)]
        is_labels = all(holds_labels(sample, self._found[sample.index]) for sample in samples)
        if not (is_labels or self._tolerant or any(found.ceiling < math.inf for found in self._found.values())):
            packed = Packed.of(samples)
            samples = [self._without_labels(sample, packed) for sample in samples] if packed else samples
        typical = statistics.median_high([found.body.rms for found in self._found.values()] or [0.0])
        samples = [sample for sample in samples if self._judge_values(sample, is_labels, typical)]
        output = Output(name=self.name, task=self.rule.task or "tensor")
        self._judge_task(samples, is_labels, output)
        has_signal = bool(samples) and (self._labels_vary(samples) if is_labels else self._follows_inputs(samples))
        self._faults.sort(key=lambda fault: (_RANK.get(fault.kind, 0), -fault.size, fault.sample))
        if self._faults:
            output.status, output.finding = "fail", self._faults[0].phrase
        elif samples:
            output.status, output.view = "pass", "labels" if is_labels and self._excuses["tie"] else "whole"
            output.excuses = [Excuse(kind=kind, count=count) for kind, count in self._excuses.items() if count]
            self._warn_of_a_pass(samples, is_labels)
        else:
            output.status, output.finding = "inconclusive", self._why_not_compared()
        identical = not (self._excuses["tie"] or any(found.max_abs or found.clipped for found in self._found.values()))
        return Outcome([self._with_figures(output)], self._faults, self._warnings, identical, has_signal)

    def _is_comparable(self, sample: Sample) -> bool:
        faults, found = structure.check(sample, self.precision, self.budget)
        self._faults += faults
        if found:
            self._found[sample.index] = found
            self._excuses["clipped-fill"] += found.clipped
        return bool(found and (found.body.count or found.fills.count))

    def _judge_values(self, sample: Sample, is_labels: bool, typical: float) -> bool:
        """Returns whether the sample says anything of the graph."""
        index, found = sample.index, self._found[sample.index]
        size, by_share = sample.reference.size, is_labels and (sample.reference.dtype.kind != "f" or not self._tolerant)
        error = count_differing(sample.result, sample.reference) / size if by_share else found.finite_relative
        self._whole[index] = error
        if self._tolerant:
            self._apply_tolerance(sample, error, by_share)
        elif is_labels:
            flips = judge_labels(sample, found, self.budget)
            self._excuses["tie"] += flips.count
            if flips.damage > self.budget.flips and flips.limit > self.budget.relative and not flips.wrong:
                # One tie among a few labels, such as a step's only token, is no error of 100%.
                self._whole[index], flips = 0.0, replace(flips, damage=0.0, limit=self.budget.flips)
            self._margins.append((flips.damage, flips.limit, index))
            if flips.wrong:
                phrase = some_of(flips.count, size, "value", "differs", "differ")
                if flips.flat_scores:
                    phrase += f", since PyTorch's own `{flips.flat_scores}` tie throughout and leave the choice open"
                self._faults.append(Fault(index, "labels", phrase, flips.count / size))
        else:
            judged = self._note(judge_floats(sample, found, typical, self.budget))
            if judged.only_noise:
                self._only_noise = True
                del self._whole[index]
                return False
            limit = self.budget.relative
            if error > limit:
                error, limit = found.body.rms_error / max(found.body.rms, typical, 1e-300), limit * self.budget.stretch
            self._margins.append((error, limit, index))
        return True

    def _without_labels(self, sample: Sample, packed: Packed) -> Sample:
        """Judges the labels among the values. Those that changed at a tie are no error of the values."""
        labels = packed.labels(sample)
        flips = judge_labels(labels, found := measure(labels.result, labels.reference), self.budget)
        if flips.wrong and are_amounts(labels, found, self.budget):
            return sample
        self._excuses["tie"] += flips.count
        if flips.wrong:
            size = labels.reference.size
            phrase = f"{some_of(flips.count, size, 'whole number', 'differs', 'differ')} beside the other values"
            self._faults.append(Fault(sample.index, "labels", phrase, flips.count / size))
        elif flips.count:
            sample = packed.rest(sample)
            self._found[sample.index] = measure(sample.result, sample.reference)
        return sample

    @property
    def _tolerant(self) -> bool:
        """A tolerance that the user chose decides alone."""
        return sets_tolerance(self.rule)

    def _note(self, judged: FloatVerdict) -> FloatVerdict:
        self._faults += judged.faults
        self._excuses["rounding"] += judged.excused
        return judged

    def _apply_tolerance(self, sample: Sample, error: float, by_share: bool) -> None:
        tolerance, limit, size = elementwise(self.rule), self.rule.max_error, sample.reference.size
        if limit is not None and error > limit:
            what = "{} of values differ" if by_share else "values are off by {} of their size"
            phrase = f"{what.format(percent(error))}, over max_error {limit:g}"
            self._faults.append(Fault(sample.index, "labels" if by_share else "whole", phrase, error, limit))
        if tolerance and (count := count_outside(sample.result, sample.reference, *tolerance)):
            phrase = (
                f"{some_of(count, size, 'value', 'is', 'are')} outside rtol {tolerance[0]:g} and atol {tolerance[1]:g}"
            )
            self._faults.append(Fault(sample.index, "tolerance", phrase, error))

    def _judge_task(self, samples: Sequence[Sample], is_labels: bool, output: Output) -> None:
        task, fits, misfit, tied = self._task(), False, None, 0
        for sample in samples if self.rule.task not in (None, "tensor") else ():
            index, found = sample.index, self._found[sample.index]
            if not task or not (seen := task.observe(sample, found)):
                misfit = list(sample.reference.shape)
                continue
            fits, self._varied = True, self._varied or seen.varied
            failed = [at for at, fault in enumerate(self._faults) if fault.sample == index and fault.kind in VIEWS]
            for at in failed if seen.phrase else ():
                fault = self._faults[at]
                self._faults[at] = replace(
                    fault, phrase=seen.phrase if is_labels else f"{fault.phrase}, and {seen.phrase}"
                )
            if self._tolerant or is_labels:
                continue
            self._faults += seen.faults
            if seen.contests and (count := len(seen.contests.winners)):
                self._excuses["tie"] += count
                tied += count - seen.contests.runners_up
                if failed or count_decisive(seen.contests, sample, found, self.budget):
                    self._faults.append(Fault(index, "labels", seen.phrase, count / seen.decisions))
        if task and fits:
            output.metrics, output.finding = task.conclude()
            self._warn_of_ties(tied, output)
        if fits and self.rule.task == "segmentation" and not self._varied:
            self._warnings.append(
                f"PyTorch's own mask `{self.name}` is blank or constant in every sample; "
                "real inputs (`samples` or `file`) would test more."
            )
        if misfit is not None:
            self._warnings.append(
                f"`{self.name}` has shape {misfit}, which does not fit the task {self.rule.task}, "
                "so it was judged as a plain tensor."
            )

    def _warn_of_ties(self, count: int, output: Output) -> None:
        """On noise a healthy classifier is undecided, and its ties say nothing of what happens to real predictions."""
        agreement = output.metrics.get("top1_agreement")
        share = output.metrics.get("pixels_changed") if agreement is None else 1 - agreement
        if count > 1 and share and share > self.budget.flips and not self._faults:
            self._warnings.append(
                f"Near ties change the class in {percent(share)} of `{self.name}`, so this pass does not show that "
                "predictions survive. Give real `samples`; if these are real, measure the loss with a `metric`."
            )

    def _task(self) -> TaskJudge | None:
        tasks: dict[str | None, TaskJudge] = {
            "classification": Classification(),
            "segmentation": Segmentation(),
            "embedding": Embedding(self.budget),
        }
        return tasks.get(self.rule.task)

    def _labels_vary(self, samples: Sequence[Sample]) -> bool:
        bodies = [self._found[sample.index].body for sample in samples]
        if min(body.low for body in bodies) < max(body.high for body in bodies):
            return True
        shapes = {sample.reference.shape for sample in samples}
        tried_others = any(variation.other_inputs(samples[0], sample) for sample in samples[1:])
        return bool(bodies[0].peak) and (len(shapes) > 1 or not tried_others)

    def _follows_inputs(self, samples: Sequence[Sample]) -> bool:
        if self._faults:
            return True
        bodies = [self._found[sample.index].body for sample in samples]
        changes = variation.changes(samples, self._found)
        for change in [] if self._tolerant else changes:
            self._note(variation.judge_change(change, invisible(bodies[0], self.budget), self.budget))
        return any(map(variation.is_followed, changes)) if changes else any(body.peak for body in bodies)

    def _warn_of_a_pass(self, samples: Sequence[Sample], is_labels: bool) -> None:
        name, worst = f"`{self.name}`", max(samples, key=lambda sample: self._whole[sample.index])
        error, limit = self._whole[worst.index], self.budget.relative
        if any(found.shared_nan for found in self._found.values()):
            self._warnings.append(f"{name} holds NaN in PyTorch too; those values were not compared.")
        if self._excuses["clipped-fill"]:
            self._warnings.append(f"The mask fill in {name} was clipped to fp16's range; it still masks.")
        if self._only_noise:
            self._warnings.append(f"In some samples {name} is only rounding noise in PyTorch, and was not compared.")
        if self._tolerant or is_labels or error <= _WORTH_A_RERUN * limit:
            return
        explained = rounding_error(worst, self.budget)
        if explained is not None and error > COARSEST * max(explained, self.budget.step):
            self._warnings.append(
                f"{name} is off by {figure(error)}. That is within the budget, but {self.precision} rounding explains "
                f"only about {figure(max(explained, self.budget.step))} on this model, so a small fault may hide in it."
            )
        elif any(each > limit for _, each, _ in self._margins) and self.budget.stretch == FP32.stretch:
            self._warnings.append(
                f"With a runtime's rounding, a rerun moves PyTorch's own {name} by {figure(explained)}, "
                f"so its error of {figure(error)} was accepted, over the usual {figure(limit)}."
            )

    def _why_not_compared(self) -> str:
        if self._only_noise:
            return "only rounding noise, in PyTorch itself"
        return f"{'NaN or infinite' if self._found else 'empty'} on both sides in every sample"

    def _with_figures(self, output: Output) -> Output:
        """The figure that is shown is the one that decided."""
        figures: dict[str, object] = {"budget": self.rule.max_error if self._tolerant else self.budget.relative}
        if self._whole and not any(fault.kind not in VIEWS for fault in self._faults):
            worst = max(self._whole, key=self._whole.__getitem__)
            found = [self._found[index] for index in self._whole]
            figures |= {"max_abs": max(each.max_abs for each in found), "whole_error": self._whole[worst]}
            figures |= {"peak_error": max(each.peak_error for each in found)}
            figures |= {"rel_error": self._whole[worst], "worst_sample": worst}
            if self._margins:
                error, limit, index = max(self._margins, key=lambda margin: margin[0])
                figures |= {"rel_error": error, "budget": limit, "worst_sample": index}
        if self._faults:
            fault = self._faults[0]
            figures["worst_sample"] = fault.sample
            if fault.kind in VIEWS:
                limit_shown = None if fault.kind == "tolerance" else fault.limit
                figures |= {"view": fault.kind, "rel_error": fault.size, "budget": limit_shown}
        return Output.model_validate(output.model_dump() | figures)


_RANK: dict[str, int] = {view: rank for rank, view in enumerate(VIEWS, 1)}
