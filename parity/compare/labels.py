"""Integers, booleans and floats that hold only whole numbers must be equal, except where rounding broke a tie."""

from dataclasses import dataclass

import numpy as np

from parity.compare import rankings
from parity.compare.evidence import breaking_ties, rounding_explains, too_many
from parity.compare.metrics import Measurement, count_differing, measure, whole_numbers, widen
from parity.compare.pairs import Sample
from parity.core.arrays import Array
from parity.core.budgets import Budget

# Every float32 from 2**23 up is a whole number.
LARGEST_LABEL = 2**22
_NEAR = 1 / 16
"""Of the largest value: the most that an amount changes by. A class changes to any other."""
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
    plain = not (found.shared or found.fills.count or found.clipped) and found.body.peak < LARGEST_LABEL
    return plain and whole_numbers(sample.reference) and whole_numbers(sample.result)


def judge_labels(sample: Sample, found: Measurement, budget: Budget) -> Flips:
    """Counts and rounded coordinates can look like classes or like a ranking, so they get a second reading."""
    flipped = np.flatnonzero(sample.result != sample.reference)
    flips, near = _judged(sample, flipped, found, budget), _NEAR * found.body.peak
    if not flips.wrong or found.max_abs > near or found.body.relative > budget.relative:
        return flips
    if _unexplained(sample, flipped, budget, near=near):
        return flips
    return Flips(flips.count, 0, found.body.relative, budget.relative)


def are_amounts(sample: Sample, found: Measurement, budget: Budget) -> bool:
    """Whether rounding changes these numbers, and only ever by a little."""
    gaps = (measure(run, sample.reference).max_abs for runs in breaking_ties(sample.rerun, budget) for run in runs)
    near = max(_NEAR, budget.relative) * found.body.peak
    return found.max_abs <= near and 0 < max(gaps, default=0) <= 2 * near


def _judged(sample: Sample, flipped: Array, found: Measurement, budget: Budget) -> Flips:
    result, reference = sample.result, sample.reference
    if not (count := len(flipped)):
        return Flips(0)
    damage, limit = count / reference.size, max(budget.flips, min(2 / reference.size, 1))
    if rankings.is_ranking(reference) and rankings.is_ranking(result):
        flipped = flipped[~rankings.tied_in_scores(sample, flipped, budget)]
        moves = rankings.Moves(result, reference, limit)
        damage = float(moves.newcomers.flat[flipped].sum() / reference.size)
        wrong = count if damage > limit else _unexplained(sample, flipped, budget, moves)
        return Flips(count, wrong, damage, limit, rankings.flat_scores(sample, flipped, budget) if wrong else None)
    if damage > limit and found.body.relative <= budget.relative:
        return Flips(count, 0 if _rounds_as_much(sample, budget) else count, found.body.relative, budget.relative)
    return Flips(count, count if damage > limit else _unexplained(sample, flipped, budget), damage, limit)


def _unexplained(
    sample: Sample, flipped: Array, budget: Budget, moves: rankings.Moves | None = None, near: float = 0
) -> int:
    """How many of these places no rerun changes in the same way. Within `near`, it may also go further."""
    result, reference, left = sample.result, sample.reference, flipped

    def alike(run: Array) -> Array:
        ours, again = (widen(each.flat[left]) - widen(reference.flat[left]) for each in (result, run))
        further = (ours * again > 0) & (np.abs(ours) <= np.abs(again)) & (np.abs(again) <= near)
        return np.asarray(further | (run.flat[left] == result.flat[left]))

    for attempt, runs in enumerate(breaking_ties(sample.rerun, budget) if len(left) else ()):
        if not attempt and too_many(len(left), max(count_differing(run, reference) for run in runs)):
            return len(left)
        if moves:
            moves.add(runs, own_size=not attempt)
        same = moves.shown()[left] if moves else np.any(list(map(alike, runs)), axis=0)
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
