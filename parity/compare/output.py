"""The verdict on one output over all samples: structure, then values, then its task."""

import math

import numpy as np

from parity.compare import labels, structure
from parity.compare.classification import Classification
from parity.compare.embedding import Embedding
from parity.compare.floats import FloatCheck, FloatResult
from parity.compare.metrics import Measurement, count_differing, count_outside, measure, whole_numbers
from parity.compare.pairs import Array, Arrays, Fault, Outcome
from parity.compare.reruns import Reruns
from parity.compare.rules import elementwise, sets_tolerance
from parity.compare.segmentation import Segmentation
from parity.compare.tasks import TaskCheck, TaskResult
from parity.config.schema import OutputRule
from parity.core.budgets import FP16, Budget
from parity.core.precisions import Precision, budget
from parity.report.schema import Output
from parity.words import counted, percent, some_of


def budget_for(reference: Array, precision: Precision) -> Budget:
    """A model that computes in half precision in PyTorch too cannot be held to fp32's budget."""
    allowed = budget(precision)
    return FP16 if reference.dtype == np.float16 and allowed.relative < FP16.relative else allowed


class OutputJudge:
    def __init__(self, name: str, rule: OutputRule, precision: Precision, allowed: Budget) -> None:
        self.name, self.rule, self.precision = name, rule, precision
        self.follows_boxes = False
        """Its rows were reordered to match detections, so it is not as the reruns have it."""
        self._budget = allowed
        self._floats = FloatCheck(name, self._budget)
        self._task = _task_check(name, rule, self._budget)
        self._broken: list[Fault] = []
        self._over_tolerance: list[Fault] = []
        self._samples: dict[int, Measurement] = {}
        self._flips: dict[int, int] = {}
        """For integers and booleans: how many elements differ."""
        self._misfit: tuple[int, ...] | None = None

    def observe(self, sample: int, result: Array | None, reference: Array, inputs: Arrays) -> None:
        if result is None:
            self._broken.append(Fault(sample, structure.MISSING))
            return
        fault = structure.shape_fault(result, reference) or structure.dtype_fault(result, reference, self.precision)
        if fault:
            self._broken.append(Fault(sample, fault))
        elif reference.size:
            self._observe_values(sample, result, reference, inputs)

    def _observe_values(self, sample: int, result: Array, reference: Array, inputs: Arrays) -> None:
        result, reference = _as_real_numbers(result, reference)
        found = self._samples[sample] = measure(result, reference)
        if fault := structure.finite_fault(found, reference.size) or self._clip_fault(found):
            self._broken.append(Fault(sample, fault))
            return
        if reference.dtype.kind != "f":
            self._flips[sample] = count_differing(result, reference)
        if sets_tolerance(self.rule):
            self._apply_tolerance(sample, result, reference)
        elif reference.dtype.kind == "f":
            self._floats.observe(sample, result, reference, found)
        fits = self._task.observe(sample, result, reference, found, inputs) if self._task else self.follows_boxes
        if not fits and self.rule.task not in (None, "tensor"):
            self._misfit = reference.shape

    def _clip_fault(self, found: Measurement) -> str | None:
        if found.clipped and self._budget != FP16:
            return f"{counted(found.clipped, 'large negative value')} became much smaller in ONNX"
        return None

    def _error(self, sample: int) -> float:
        found = self._samples[sample]
        return self._flips[sample] / found.body.count if sample in self._flips else found.relative

    def _apply_tolerance(self, sample: int, result: Array, reference: Array) -> None:
        tolerance, limit, error = elementwise(self.rule), self.rule.max_error, self._error(sample)
        if tolerance and (count := count_outside(result, reference, *tolerance)):
            outside = some_of(count, reference.size, "value", "is", "are")
            finding = f"{outside} outside rtol {tolerance[0]:g} and atol {tolerance[1]:g}"
            self._over_tolerance.append(Fault(sample, finding))
        elif limit is not None and error > limit:
            what = "{} of values differ" if sample in self._flips else "values are off by {} of their size"
            self._over_tolerance.append(Fault(sample, f"{what.format(percent(error))}, over max_error {limit:g}"))

    def conclude(self, reruns: Reruns) -> Outcome:
        if self._broken or self.follows_boxes:
            reruns = Reruns(reruns.pairs, None)
        values = self._judge_values(reruns)
        task = self._task.conclude(values.budget) if self._task else TaskResult()
        # A tolerance that the user chose decides alone. The task still says what is seen.
        faults = [*self._broken, *([] if sets_tolerance(self.rule) else task.faults)]
        faults += [self._as_seen(fault, task) for fault in values.faults]
        compared = any(found.body.count or found.fills.count for found in self._samples.values())
        output = self._figures(values, faults)
        output.metrics = task.metrics
        if faults:
            output.status, output.finding = "fail", faults[0].finding
        elif compared:
            ties = sum(self._flips.values()) if not sets_tolerance(self.rule) else 0
            output.status = "pass"
            seen = task.faults[0].finding if task.faults else task.summary
            output.finding = seen or (f"ties flip {counted(ties, 'value')}" if ties else "")
        else:
            output.status = "inconclusive"
            output.finding = f"{'NaN or infinite' if self._samples else 'empty'} on both sides in every sample"
        samples = self._samples.values()
        return Outcome(
            [output],
            faults,
            [*values.warnings, *task.warnings, *self._warnings(compared)],
            identical=not any(self._flips.values()) and not any(found.max_abs or found.clipped for found in samples),
            all_zero=not any(found.body.peak or found.fills.count or found.clipped for found in samples),
        )

    def _as_seen(self, fault: Fault, task: TaskResult) -> Fault:
        seen = task.seen.get(fault.sample)
        if seen is None:
            return fault
        return Fault(fault.sample, seen if fault.sample in self._flips else f"{fault.finding}, and {seen}")

    def _judge_values(self, reruns: Reruns) -> FloatResult:
        if sets_tolerance(self.rule):
            return FloatResult(self._budget, sorted(self._over_tolerance, key=lambda fault: -self._error(fault.sample)))
        values = self._floats.conclude(reruns)
        failed = {fault.sample: self._samples[fault.sample].body for fault in values.faults}
        if all(self._holds_labels(at, reruns) for at in failed) and all(self._only_ties(at, reruns) for at in failed):
            values.errors |= {sample: body.differing / body.count for sample, body in failed.items()}
            values.faults = []
        flipped = sorted((sample for sample in self._flips if self._flips[sample]), key=self._error, reverse=True)
        # One sample that is plainly wrong settles it, and the others then need no rerun.
        while flipped and self._only_ties(flipped[0], reruns):
            del flipped[0]
        for sample in flipped:
            differ = some_of(self._flips[sample], self._samples[sample].body.count, "value", "differs", "differ")
            values.faults.append(Fault(sample, differ))
        return values

    def _only_ties(self, sample: int, reruns: Reruns) -> bool:
        found = self._samples[sample]
        return not self.follows_boxes and labels.only_ties(sample, self.name, found, self._budget, reruns)

    def _holds_labels(self, sample: int, reruns: Reruns) -> bool:
        """Whether a float output is a mask or a list of classes, such as `(x > 0).float()`."""
        body = self._samples[sample].body
        if self.follows_boxes or body.low < 0 or max(body.peak, body.result_peak) > 255 or self._samples[sample].shared:
            return False
        pair = reruns.pairs[sample]
        sides = (pair.reference[self.name], pair.result[self.name])
        return all(side.dtype.kind == "f" and whole_numbers(side) for side in sides)

    def _figures(self, values: FloatResult, faults: list[Fault]) -> Output:
        output = Output(name=self.name, task=self.rule.task or "tensor")
        errors = {sample: values.errors.get(sample, self._error(sample)) for sample in self._samples}
        if sets_tolerance(self.rule):
            output.budget = self.rule.max_error
        elif self._flips:
            # Integers have no budget but for ties, and a short list can be nearly all ties.
            ties = 0.0 if faults else max(errors.values())
            output.budget = 0.0 if not ties else self._budget.flips if ties <= self._budget.flips else None
        else:
            output.budget = values.budget.relative
        errors |= {fault.sample: math.inf for fault in self._broken}
        if not errors:
            return output
        worst = faults[0].sample if faults else max(errors, key=errors.__getitem__)
        figures = {"rel_error": max(errors.values()), "worst_sample": worst}
        if not self._broken:
            figures["max_abs"] = max(found.max_abs for found in self._samples.values())
            own_scale = (found for sample, found in self._samples.items() if sample not in values.errors)
            figures["peak_error"] = max((found.peak_error for found in own_scale), default=math.nan)
        return Output.model_validate(output.model_dump() | figures)

    def _warnings(self, compared: bool) -> list[str]:
        name, samples, warnings = f"`{self.name}`", self._samples.values(), []
        if self._misfit is not None:
            warnings.append(
                f"{name} has shape {list(self._misfit)}, which does not fit the task {self.rule.task}, "
                "so it was judged as a plain tensor."
            )
        if compared and any(found.shared_nan for found in samples):
            warnings.append(f"{name} holds NaN in PyTorch too; those values were not compared.")
        if self._budget == FP16 and any(found.clipped for found in samples):
            warnings.append(f"The mask fill in {name} was clipped to fp16's range; it still masks.")
        return warnings


def _as_real_numbers(result: Array, reference: Array) -> tuple[Array, Array]:
    if reference.dtype.kind == "c":
        return np.stack([result.real, result.imag], axis=-1), np.stack([reference.real, reference.imag], axis=-1)
    if reference.dtype.kind == "U":
        codes = np.unique([result, reference], return_inverse=True)[1].reshape(2, *reference.shape) + 1
        return np.asarray(codes[0]), np.asarray(codes[1])
    return result, reference


def _task_check(name: str, rule: OutputRule, allowed: Budget) -> TaskCheck | None:
    match rule.task:
        case "classification":
            return Classification()
        case "segmentation":
            return Segmentation(name, allowed)
        case "embedding":
            return Embedding()
    return None
