"""Arrays in, verdict out. docs/verdicts.md explains the reasoning."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from parity.compare.boxes import Layout, layouts
from parity.compare.detection import DetectionJudge
from parity.compare.matching import Tolerance
from parity.compare.output import OutputJudge, budget_for
from parity.compare.pairs import Arrays, Outcome, Pair, Probes, Verdict
from parity.compare.reruns import Reruns
from parity.compare.rules import rule_for, sets_tolerance
from parity.config.schema import OutputRule
from parity.core.budgets import Budget
from parity.core.precisions import Precision
from parity.report.schema import Finding, Output
from parity.words import capital, counted, figure, quoted

__all__ = ["Arrays", "Pair", "Probes", "Verdict", "judge"]

_ADVICE = "give the model real samples (`samples` or `file`)"


# NaN, infinity and overflow are findings here, not accidents to warn about.
@np.errstate(all="ignore")
def judge(
    pairs: Sequence[Pair], precision: Precision, rules: Mapping[str, OutputRule], probes: Probes | None = None
) -> Verdict:
    panel = _Panel(precision, rules)
    for sample, pair in enumerate(pairs):
        panel.observe(sample, pair)
    outcomes = panel.conclude(pairs, probes)
    outputs = _one_each(outcomes, panel.rules)
    warnings = [warning for outcome in outcomes for warning in outcome.warnings]
    if panel.unexpected:
        warnings.append(f"ONNX also returns {quoted(list(panel.unexpected))}, with nothing in PyTorch to compare to.")
    if failed := [outcome for outcome in outcomes if outcome.faults]:
        samples = sorted({fault.sample for outcome in failed for fault in outcome.faults})
        findings = [
            Finding(
                kind="whole",
                output=each.outputs[0].name,
                sizes={fault.sample: each.outputs[0].rel_error or 1.0 for fault in each.faults},
            )
            for each in failed
        ]
        reason = _why_failed(failed, samples, len(outputs), len(pairs))
        return Verdict("fail", reason, outputs, warnings, samples, findings)
    idle = [outcome.outputs[0] for outcome in outcomes if outcome.outputs[0].status == "inconclusive"]
    idle = [output for output in idle if any(output is kept for kept in outputs)]
    if reason := _why_inconclusive(outcomes, idle):
        return Verdict("inconclusive", reason, outputs, warnings, [])
    warnings += [f"`{output.name}` was not compared: {output.finding}." for output in idle]
    if all(outcome.all_zero for outcome in outcomes):
        warnings.append(f"Every output is zero in every sample, which tests little: {_ADVICE}.")
    return Verdict("pass", _why_passed(outcomes, outputs, precision, panel.rules), outputs, warnings, [])


class _Panel:
    """One judge for each output or list of detections. All see a sample before the next is loaded."""

    def __init__(self, precision: Precision, patterns: Mapping[str, OutputRule]) -> None:
        self._precision, self._patterns = precision, patterns
        self._tensors: dict[str, OutputJudge] = {}
        self._detections: dict[str, DetectionJudge] = {}
        self.rules: dict[str, OutputRule] = {}
        self.unexpected: dict[str, None] = {}

    def observe(self, sample: int, pair: Pair) -> None:
        self.rules |= {name: rule_for(name, self._patterns) for name in pair.reference if name not in self.rules}
        self.unexpected |= dict.fromkeys(name for name in pair.result if name not in pair.reference)
        taken: set[str] = set()
        for layout in layouts(pair.reference, self.rules):
            taken.update(layout.names, layout.counts, layout.extras)
            for name, (result, reference) in self._detection(layout, pair).observe(sample, pair, layout).items():
                follower = self._tensor(name, budget_for(reference, self._precision).for_items())
                follower.follows_boxes = True
                follower.observe(sample, result, reference, pair.inputs)
        for name in pair.reference:
            if name not in taken:
                reference = pair.reference[name]
                tensor = self._tensor(name, budget_for(reference, self._precision))
                tensor.observe(sample, pair.result.get(name), reference, pair.inputs)

    def _tensor(self, name: str, allowed: Budget) -> OutputJudge:
        if name not in self._tensors:
            self._tensors[name] = OutputJudge(name, self.rules[name], self._precision, allowed)
        return self._tensors[name]

    def _detection(self, layout: Layout, pair: Pair) -> DetectionJudge:
        if layout.boxes not in self._detections:
            allowed = budget_for(pair.reference[layout.boxes], self._precision)
            tolerance = Tolerance(allowed, self.rules[layout.boxes], self.rules[layout.scores or layout.boxes])
            self._detections[layout.boxes] = DetectionJudge(tolerance, self._precision)
        return self._detections[layout.boxes]

    def conclude(self, pairs: Sequence[Pair], probes: Probes | None) -> list[Outcome]:
        """Judges without the probes first, and turns to them only if nothing fails that they could not change."""
        judges: list[DetectionJudge | OutputJudge] = [*self._detections.values(), *self._tensors.values()]
        dry = [Reruns(pairs, None) for _ in judges]
        first = [(one.conclude(reruns), reruns.asked) for one, reruns in zip(judges, dry, strict=True)]
        if probes is None or any(outcome.faults and not asked for outcome, asked in first):
            return [outcome for outcome, _ in sorted(first, key=lambda both: both[1])]
        reruns = Reruns(pairs, probes)
        return [one.conclude(reruns) if asked else outcome for one, (outcome, asked) in zip(judges, first, strict=True)]


def _one_each(outcomes: list[Outcome], order: Iterable[str]) -> list[Output]:
    """A name has two verdicts if it was read as detections in some samples only. A failure stands, then a pass."""
    every = (output for outcome in outcomes for output in outcome.outputs)
    kept = {one.name: one for one in sorted(every, key=lambda one: (one.status == "fail", one.status == "pass"))}
    return [kept[name] for name in order if name in kept]


def _why_failed(failed: list[Outcome], samples: list[int], outputs: int, total: int) -> str:
    fault, name = failed[0].faults[0], failed[0].outputs[0].name
    where = [f"output `{name}`"] if outputs > 1 or name != "output" else []
    if total > 1:
        where.append(f"sample {fault.sample}")
    notes = [", ".join(where)] if where else []
    if len(failed) > 1:
        notes.append(f"{counted(len(failed) - 1, 'other output')} too")
    if 0 not in samples:
        notes.append("the first sample matches")
    return capital(fault.finding) + (f" ({'; '.join(notes)})." if notes else ".")


def _why_inconclusive(outcomes: list[Outcome], idle: list[Output]) -> str | None:
    if not outcomes:
        return "Nothing was compared, because the model returns no tensors."
    passed = [outcome for outcome in outcomes if outcome.outputs[0].status == "pass"]
    # Raw features that match say nothing about the decoding and NMS behind them.
    boxes = [output for output in idle if output.task == "detection"]
    if boxes and not any("matched_boxes" in outcome.outputs[0].metrics for outcome in passed):
        return f"Nothing was compared, as there are {boxes[0].finding}: {_ADVICE} with objects in them."
    if idle and all(outcome.all_zero for outcome in passed):
        return f"Nothing was compared, as `{idle[0].name}` is {idle[0].finding}: {_ADVICE}."
    return None


def _why_passed(
    outcomes: list[Outcome], outputs: list[Output], precision: Precision, rules: Mapping[str, OutputRule]
) -> str:
    if all(outcome.identical for outcome in outcomes):
        return "The outputs are identical, without even a difference in rounding."
    worst = max(outputs, key=lambda output: output.rel_error or 0.0)
    error = f"the largest relative error is {figure(worst.rel_error or 0.0)}"
    if any(output.rel_error and sets_tolerance(rules[output.name]) for output in outputs):
        return f"The difference is within the tolerance that the config accepts as rounding: {error}."
    seen = next((f"; {output.finding}" for output in outputs if output.status == "pass" and output.finding), "")
    if worst.budget and (worst.rel_error or 0.0) <= worst.budget:
        error += f", within the budget of {figure(worst.budget)}"
    return f"The difference is {precision} rounding: {error}{seen}."
