"""Integers, booleans and floats that hold only whole numbers must be equal, except where rounding broke a tie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from parity.compare import rankings
from parity.compare.evidence import breaking_ties, rounding_explains, too_many
from parity.compare.metrics import Measurement, blocks, count_differing, measure, whole_numbers, widen
from parity.compare.pairs import Sample
from parity.core.arrays import Array, Arrays
from parity.core.budgets import Budget

# Every float32 from 2**23 up is a whole number.
_LARGEST_LABEL = 2**22
_MOST_STACKED = 16
_UNREPRODUCED = 1e-3
"""Among thousands of ties, a few fall PyTorch's way in every rerun."""


@dataclass(frozen=True)
class Flips:
    count: int
    wrong: int = 0
    """Those that are not shown to be ties."""
    damage: float = 0.0
    limit: float = 0.0
    """Past this much damage, ties are a fault themselves."""
    flat_scores: str | None = None
    """Of a ranking: an output of its scores, which are all alike."""


def holds_labels(sample: Sample, found: Measurement) -> bool:
    if sample.reference.dtype.kind != "f":
        return True
    plain = not (found.shared or found.fills.count or found.clipped) and found.body.peak < _LARGEST_LABEL
    return plain and whole_numbers(sample.reference) and whole_numbers(sample.result)


def packed_labels(samples: Sequence[Sample]) -> list[Sample]:
    """The columns of a float output that hold only whole numbers, such as ids that are stacked with their scores."""
    shapes = [sample.reference.shape for sample in samples]
    for axis in range(-1, -1 - min(map(len, shapes), default=0), -1):
        width, *others = {shape[axis] for shape in shapes}
        if not others and (axis == -1 or width <= _MOST_STACKED) and (columns := _whole_columns(samples, axis, width)):
            return [replace(each, pick=partial(_columns, each, axis, columns)) for each in samples]
    return []


def _whole_columns(samples: Sequence[Sample], axis: int, width: int) -> list[int]:
    """One that never changes is a constant, which may be rounded like any other."""
    whole, low, high = np.ones(width, bool), np.full(width, np.inf), np.full(width, -np.inf)
    for sample in samples:
        want, got = (np.moveaxis(each, axis, -1) for each in (sample.reference, sample.result))
        largest = min(_LARGEST_LABEL, 0.5 / np.finfo(want.dtype).eps) if want.dtype.kind == "f" else 0
        for index in blocks(want.shape, whole=want.ndim - 1):
            theirs, ours = (widen(each[index]).reshape(-1, width) for each in (want, got))
            whole &= ((np.rint(theirs) == theirs) & (np.rint(ours) == ours) & (np.abs(theirs) < largest)).all(axis=0)
            if not whole.any():
                return []
            low, high = np.minimum(low, theirs.min(axis=0)), np.maximum(high, theirs.max(axis=0))
    return [] if whole.all() else np.flatnonzero(whole & (low < high)).tolist()


def _columns(sample: Sample, axis: int, columns: list[int], outputs: Arrays) -> Array | None:
    if (values := sample.pick(outputs)) is None or values.shape != sample.reference.shape:
        return None
    return np.atleast_1d(values.take(columns if len(columns) > 1 else columns[0], axis))


def judge_labels(sample: Sample, found: Measurement, budget: Budget) -> Flips:
    result, reference = sample.result, sample.reference
    flipped = np.flatnonzero(result != reference)
    if not (count := len(flipped)):
        return Flips(0)
    damage, limit = count / reference.size, max(budget.flips, min(2 / reference.size, 1))
    if rankings.is_ranking(reference) and rankings.is_ranking(result):
        flipped = flipped[~rankings.tied_in_scores(sample, flipped, budget)]
        damage = float((rankings.places(result, reference).flat[flipped] == reference.shape[-1]).sum() / reference.size)
        moves = rankings.Moves(result, reference, limit)
        wrong = count if damage > limit else _unexplained(sample, flipped, budget, moves)
        return Flips(count, wrong, damage, limit, rankings.flat_scores(sample, flipped, budget) if wrong else None)
    if damage > limit and found.body.relative <= budget.relative:
        return Flips(count, 0 if _rounds_as_much(sample, budget) else count, found.body.relative, budget.relative)
    return Flips(count, count if damage > limit else _unexplained(sample, flipped, budget), damage, limit)


def _unexplained(sample: Sample, flipped: Array, budget: Budget, moves: rankings.Moves | None = None) -> int:
    """How many of these places no rerun changes in the same way."""
    result, reference, left = sample.result, sample.reference, flipped
    for attempt, runs in enumerate(breaking_ties(sample.rerun, budget) if len(left) else ()):
        if not attempt and too_many(len(left), max(count_differing(run, reference) for run in runs)):
            return len(left)
        if moves:
            moves.add(runs, own_size=not attempt)
        same = moves.shown()[left] if moves else np.any([run.flat[left] == result.flat[left] for run in runs], axis=0)
        if len(left := left[~same]) <= _UNREPRODUCED * len(flipped):
            return 0
    left = left[~moves.shown(or_their_like=True)[left]] if moves else left
    return len(left) if len(left) > _UNREPRODUCED * len(flipped) else 0


def _rounds_as_much(sample: Sample, budget: Budget) -> bool:
    """For amounts, such as an image's levels: a rerun changes about as many of them, about as far."""

    def moved(values: Array) -> Array:
        gap = measure(values, sample.reference)
        return np.array([count_differing(values, sample.reference), gap.body.rms_error, gap.max_abs])

    return bool(rounding_explains(sample, budget, moved(sample.result), moved).all())
