"""Integers, booleans and floats that hold only whole numbers must be equal, except where rounding broke a tie."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from parity.compare.evidence import breaking_ties, rounding_explains, too_many
from parity.compare.metrics import Measurement, count_differing, measure, whole_numbers, widen
from parity.compare.pairs import Sample
from parity.core.arrays import Array
from parity.core.budgets import Budget

# Every float32 from 2**23 up is a whole number.
_LARGEST_LABEL = 2**22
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


def holds_labels(sample: Sample, found: Measurement) -> bool:
    if sample.reference.dtype.kind != "f":
        return True
    plain = not (found.shared or found.fills.count or found.clipped) and found.body.peak < _LARGEST_LABEL
    return plain and whole_numbers(sample.reference) and whole_numbers(sample.result)


def judge_labels(sample: Sample, found: Measurement, budget: Budget) -> Flips:
    result, reference = sample.result, sample.reference
    flipped = np.flatnonzero(result != reference)
    if not (count := len(flipped)):
        return Flips(0)
    meaning: Literal["classes", "ranks", "amounts"] = "classes"
    damage, limit = count / reference.size, max(budget.flips, min(2 / reference.size, 1))
    if _is_ranking(reference) and _is_ranking(result):
        meaning, flipped = "ranks", flipped[~_tied_in_scores(sample, flipped, budget)]
        damage = float((_places(result, reference).flat[flipped] == reference.shape[-1]).sum() / reference.size)
    elif damage > limit and found.body.relative <= budget.relative:
        meaning, damage, limit = "amounts", found.body.relative, budget.relative
    if damage > limit:
        return Flips(count, count, damage, limit)
    if meaning == "amounts":
        return Flips(count, 0 if _rounds_as_much(sample, budget) else count, damage, limit)
    left = flipped
    shifts = _shifts(result, reference) if meaning == "ranks" else np.zeros(0)
    for attempt, runs in enumerate(breaking_ties(sample.rerun, budget) if len(left) else ()):
        if not attempt and too_many(len(left), max(count_differing(run, reference) for run in runs)):
            break
        for run in runs:
            same = (
                _shifts(run, reference)[left] >= shifts[left]
                if meaning == "ranks"
                else run.flat[left] == result.flat[left]
            )
            left = left[~same]
        if len(left) <= _UNREPRODUCED * count:
            return Flips(count, 0, damage, limit)
    return Flips(count, len(left), damage, limit)


def _rounds_as_much(sample: Sample, budget: Budget) -> bool:
    """For amounts, such as an image's levels: a rerun changes about as many of them, about as far."""

    def moved(values: Array) -> Array:
        gap = measure(values, sample.reference)
        return np.array([count_differing(values, sample.reference), gap.body.rms_error, gap.max_abs])

    return bool(rounding_explains(sample, budget, moved(sample.result), moved).all())


def _is_ranking(values: Array) -> bool:
    """Whether no row holds a value twice, as with the indices of a top-k or a sort."""
    return values.ndim > 0 and values.shape[-1] > 1 and bool((np.diff(np.sort(widen(values))) != 0).all())


def _places(values: Array, others: Array) -> Array:
    """Where each value stands in the same row of the others, or one past its end."""
    width = values.shape[-1]
    places = []
    for ours, theirs in zip(values.reshape(-1, width).tolist(), others.reshape(-1, width).tolist(), strict=True):
        known = {value: place for place, value in enumerate(theirs)}
        places.append([known.get(value, width) for value in ours])
    return np.array(places)


def _shifts(ranking: Array, reference: Array) -> Array:
    """For each place, flat: how far its entry has come or its former entry has gone, whichever is further."""
    own = np.arange(reference.shape[-1])
    return np.asarray(np.abs([_places(ranking, reference) - own, _places(reference, ranking) - own]).max(0).reshape(-1))


def _tied_in_scores(sample: Sample, flipped: Array, budget: Budget) -> Array:
    """Where another output holds the sorted scores of this ranking, and gives the two indices the same score."""
    result, reference = sample.result, sample.reference
    width, tied = reference.shape[-1], np.zeros(len(flipped), bool)
    ours, theirs = result.reshape(-1, width), reference.reshape(-1, width)
    for scores in sample.pair.reference.values():
        if scores.dtype.kind not in "fiu" or scores.shape != reference.shape or np.array_equal(scores, reference):
            continue
        rows = widen(scores).reshape(-1, width)
        if not ((np.diff(rows) <= 0).all() or (np.diff(rows) >= 0).all()):
            continue
        for number, (row, at) in enumerate(zip(*np.divmod(flipped, width), strict=True)):
            line, index = rows[row], ours[row, at]
            # An index that PyTorch did not return needs a visible tie at the cut.
            rivals = line[place] if (place := theirs[row] == index).any() else line[-2:]
            tie = budget.step * abs(line[at]) * (scores.dtype.kind == "f")
            tied[number] |= index >= 0 and np.abs(rivals - line[at]).max() <= tie < np.ptp(line)
    return tied
