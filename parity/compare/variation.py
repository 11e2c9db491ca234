"""What changes from one input to another. An output that barely varies would let any constant graph through."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from parity.compare.evidence import rounding_explains
from parity.compare.floats import FloatVerdict
from parity.compare.metrics import Measurement, count_differing, measure, spread_over, widen
from parity.compare.pairs import Fault, Pair, Sample
from parity.core.arrays import Array, Arrays
from parity.core.budgets import Budget, Noise
from parity.core.words import percent


def changes(samples: Sequence[Sample], found: dict[int, Measurement]) -> list[Sample]:
    """Each sample's change from the first, where its inputs are others."""
    first = samples[0]
    return [
        _change(first, other, min(found[first.index].ceiling, found[other.index].ceiling))
        for other in samples[1:]
        if other.reference.ndim == first.reference.ndim and other_inputs(first, other)
    ]


def other_inputs(first: Sample, other: Sample) -> bool:
    """Other values, that is. A longer batch may well begin with the same ones."""
    both = ((values, other.pair.inputs[name]) for name, values in first.pair.inputs.items())
    return any(one.ndim != two.ndim or count_differing(*_overlap(one, two)) for one, two in both)


def _overlap(first: Array, second: Array) -> tuple[Array, Array]:
    shared: Any = (*(slice(min(sizes)) for sizes in zip(first.shape, second.shape, strict=True)), ...)
    return first[shared], second[shared]


def _change(first: Sample, other: Sample, ceiling: float) -> Sample:
    def picks(before: Array, after: Array) -> Array:
        return widen(np.array([spread_over(each) for each in _overlap(before, after)]))

    def between(before: Array, after: Array) -> Arrays:
        ordinary = (np.abs(picks(first.reference, other.reference)) < ceiling).all(axis=0)
        return {"": np.diff(picks(before, after), axis=0)[0][ordinary]}

    def rerun(_: int, noise: Noise) -> Arrays | None:
        before, after = first.rerun(noise), other.rerun(noise)
        return None if before is None or after is None else between(before, after)

    pair = Pair(between(first.reference, other.reference), between(first.result, other.result), {})
    return Sample(other.index, pair, lambda outputs: outputs[""], rerun)


def is_followed(change: Sample) -> bool:
    """Whether the graph's output moves along with the reference's, by about as much."""
    got, want = change.result, change.reference
    scale = np.abs(want).max(initial=0.0)
    return bool(scale and abs((got / scale) @ (want / scale) / np.square(want / scale).sum() - 1) < 0.5)


def judge_change(change: Sample, floor: float, budget: Budget) -> FloatVerdict:
    def error(values: Array) -> Array:
        return np.array([measure(values, change.reference).body.rms_error])

    gap = measure(change.result, change.reference).body
    if not gap.rms or gap.relative <= budget.part or gap.rms_error <= floor:
        return FloatVerdict()
    if rounding_explains(change, budget, error(change.result), error).all():
        return FloatVerdict(excused=gap.count)
    phrase = f"what changes from one input to another is off by {percent(gap.relative)}"
    if not gap.result_peak:
        phrase = "ONNX returns the same values for another input, and PyTorch does not"
    return FloatVerdict([Fault(change.index, "variation", phrase, gap.relative, budget.part)])
