"""One sample of a float output against its budget: first the whole, then its parts."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from parity.compare import views
from parity.compare.evidence import MARGIN, rounding_explains
from parity.compare.metrics import Gap, Measurement, count_outside, measure
from parity.compare.pairs import Fault, Sample
from parity.compare.views import Parts
from parity.core.arrays import Array
from parity.core.budgets import FP32, Budget
from parity.core.words import percent


@dataclass
class FloatVerdict:
    faults: list[Fault] = field(default_factory=list)
    excused: int = 0
    """Values that are over their budget, and that rounding moves as much."""
    only_noise: bool = False
    """The reference does not know these values itself, so they say nothing of the graph."""


def judge_floats(sample: Sample, found: Measurement, typical: float, budget: Budget) -> FloatVerdict:
    """`typical` is the output's size in other samples. It is the scale of one that is near zero by chance."""
    if not found.max_abs:
        return FloatVerdict()
    reference, body = sample.reference, found.body

    def whole_of(run: Array) -> list[Parts]:
        return views.of_the_whole(measure(run, reference), budget)

    def parts_of(run: Array) -> list[Parts]:
        return views.of_the_parts(run, reference, found if run is result else measure(run, reference), budget)

    result, whole = sample.result, views.of_the_whole(found, budget)
    over = [each.over for each in whole]
    if not _within(body, typical, budget) or not _within(found.fills, 0.0, budget):
        if _is_unknown(sample) and not _excusing(sample, budget, whole, over, whole_of).faults:
            return FloatVerdict(only_noise=True)
        judged = FloatVerdict(_faults(sample, whole, over))
    else:
        judged = _excusing(sample, budget, whole, over, whole_of)
    parts = parts_of(result)
    over = [each.over & (each.errors > invisible(body, budget)) for each in parts]
    if judged.faults:
        # No rerun could change the verdict. The parts only tell the gate how large the failure is.
        return FloatVerdict([*judged.faults, *_faults(sample, parts, over), *_extent(sample, body, budget)])
    closely = _excusing(sample, budget, parts, over, parts_of)
    extent = _extent(sample, body, budget) if closely.faults else []
    return FloatVerdict([*closely.faults, *extent], max(judged.excused, closely.excused))


def _extent(sample: Sample, body: Gap, budget: Budget) -> list[Fault]:
    """The share of values that are wrong. Without it, a new fault could hide beside a larger old one."""
    share = count_outside(sample.result, sample.reference, budget.part, budget.part * body.rms) / sample.reference.size
    return [Fault(sample.index, "extent", f"{percent(share)} of values are wrong", share)] if share else []


def invisible(body: Gap, budget: Budget) -> float:
    """An error that no part is held to. Sigmoid and its kin are computed, and quantised, to an absolute accuracy."""
    return budget.step * min(1.0, body.peak)


def _within(gap: Gap, typical: float, budget: Budget) -> bool:
    """Whether the error is small enough for evidence to excuse it. Past this, rounding itself is the fault."""
    return gap.rms_error <= budget.stretch * budget.relative * max(
        gap.rms, typical
    ) and gap.max_abs <= budget.stretch * budget.peak * max(gap.peak, typical)


def _is_unknown(sample: Sample) -> bool:
    """Whether fp32's own rounding moves the reference further than any budget stretches."""
    other = sample.reference
    # Reruns must part from each other too. If they only part from the reference, the cause is not their noise.
    for seed in range(2):
        run = sample.rerun(FP32.noise(seed))
        if run is None or MARGIN * measure(run, other).body.relative <= FP32.relative * FP32.stretch:
            return False
        other = run
    return True


def _excusing(
    sample: Sample, budget: Budget, parts: list[Parts], over: list[Array], parts_of: Callable[[Array], list[Parts]]
) -> FloatVerdict:
    if not any(each.any() for each in over):
        return FloatVerdict()
    suspect = np.concatenate(over)

    def errors(of: list[Parts]) -> Array:
        figures = np.concatenate([np.zeros(0), *(each.errors for each in of)])
        # A rerun that overflows has other parts, and is no evidence.
        return figures[suspect] if figures.shape == suspect.shape else np.zeros(suspect.sum())

    left = suspect.copy()
    left[suspect] = ~rounding_explains(sample, budget, errors(parts), lambda run: errors(parts_of(run)))
    split = np.split(left, np.cumsum([len(each) for each in over])[:-1])
    excused = max(int((was & ~still).sum()) * each.count for each, was, still in zip(parts, over, split, strict=True))
    return FloatVerdict(_faults(sample, parts, split), excused)


def _faults(sample: Sample, parts: list[Parts], over: list[Array]) -> list[Fault]:
    worst = [(each, *each.worst(among)) for each, among in zip(parts, over, strict=True) if among.any()]
    return [Fault(sample.index, each.view, each.phrase(at, size), size, each.limit) for each, at, size in worst]
