"""The indices of a top-k or a sort. An entry may come, go or move only as it does where rounding breaks a tie."""

from collections.abc import Iterator, Sequence

import numpy as np

from parity.compare.evidence import MARGIN
from parity.compare.metrics import widen
from parity.compare.pairs import Sample
from parity.core.arrays import Array
from parity.core.budgets import Budget

_CROWD = 1 / 3
"""Past this share of reruns that bring an entry which no other brings, one that none has brought can be a tie."""
_NEAR, _FURTHER = 3, 2
"""Stronger noise scrambles a close list. So a move over half of it, and over `_NEAR` places, needs a rerun with the
precision's own noise that keeps the list, and may go `_FURTHER` times as far as that."""


def is_ranking(values: Array) -> bool:
    """Whether no row holds a value twice."""
    return values.ndim > 0 and values.shape[-1] > 1 and bool((np.diff(np.sort(widen(values))) != 0).all())


def _places(values: Array, others: Array) -> Array:
    """Where each value stands in the same row of the others, or one past its end. As rows."""
    width = values.shape[-1]
    found = []
    for ours, theirs in zip(values.reshape(-1, width).tolist(), others.reshape(-1, width).tolist(), strict=True):
        known = {value: place for place, value in enumerate(theirs)}
        found.append([known.get(value, width) for value in ours])
    return np.array(found)


class Moves:
    """The changes from the reference to the result, and which of them the reruns so far have shown too."""

    def __init__(self, result: Array, reference: Array, limit: float) -> None:
        """`limit` is the share of entries that ties may replace."""
        self._width, self._limit = reference.shape[-1], limit
        self._result, self._reference = result.reshape(-1, self._width), reference.reshape(-1, self._width)
        came_from = _places(result, reference)
        self.newcomers: Array = came_from == self._width
        """As rows: the places whose entry the reference lacks."""
        self._needed, self._shown = self._reach(result, came_from), np.zeros_like(came_from)
        self._furthest = np.full_like(came_from, max(_NEAR, self._width // 2))
        self._unseen = self.newcomers.copy()
        self._runs: list[Array] = []

    def add(self, runs: Sequence[Array], *, own_size: bool) -> None:
        for run in runs:
            came_from = _places(run, self._reference)
            reach = self._reach(run, came_from)
            self._shown = np.maximum(self._shown, reach)
            if own_size and (came_from == self._width).mean() <= _FURTHER * self._limit:
                self._furthest = np.maximum(self._furthest, _FURTHER * reach)
            self._unseen &= _places(self._result, run) == self._width
            self._runs.append(run.reshape(-1, self._width))

    def shown(self, *, or_their_like: bool = False) -> Array:
        """For each place, flat. `or_their_like` needs all the reruns."""
        unseen = self._unseen.copy()
        for row in np.flatnonzero(unseen.any(axis=1)).tolist() if or_their_like and self._runs else ():
            unseen[row] &= ~self._from_a_crowd(row)
        return np.asarray((self._needed <= np.minimum(self._shown, self._furthest)) & ~unseen).reshape(-1)

    def _reach(self, run: Array, came_from: Array) -> Array:
        """For each place: how far beyond it an entry has gone to, or come from, that place or a better one."""
        other_ends = np.maximum(came_from, _places(self._reference, run))
        return np.asarray(np.maximum.accumulate(other_ends, axis=1) - np.arange(self._width))

    def _from_a_crowd(self, row: int) -> Array:
        """The places that so many entries contend for, as on a blank image, that reruns cannot bring them all."""
        lists = np.array([each[row] for each in (self._reference, *self._runs)])
        _, which, counts = np.unique(lists, return_inverse=True, return_counts=True)
        only_once = (counts[which] == 1).reshape(lists.shape)[1:]
        is_crowded = np.maximum.accumulate(only_once, axis=1).mean(axis=0) > _CROWD
        return np.asarray(is_crowded & (self._result[row] >= min(lists.min(), 0)))


def _scores_beside(sample: Sample) -> Iterator[tuple[str, Array]]:
    """The other outputs that may hold the sorted scores of this ranking, as rows."""
    reference = sample.reference
    for name, scores in sample.pair.reference.items():
        if scores.dtype.kind in "fiu" and scores.shape == reference.shape and not np.array_equal(scores, reference):
            rows = scores.reshape(-1, reference.shape[-1])
            if ((steps := np.diff(widen(rows))) <= 0).all() or (steps >= 0).all():
                yield name, rows


def tied_in_scores(sample: Sample, flipped: Array, budget: Budget) -> Array:
    """Where the scores beside the ranking give the two indices the same score."""
    width, tied = sample.reference.shape[-1], np.zeros(len(flipped), bool)
    ours, theirs = sample.result.reshape(-1, width), sample.reference.reshape(-1, width)
    for _, scores in _scores_beside(sample):
        rows = widen(scores)
        for number, (row, at) in enumerate(zip(*np.divmod(flipped, width), strict=True)):
            line, index = rows[row], ours[row, at]
            # An index that PyTorch did not return needs a visible tie at the cut.
            rivals = line[place] if (place := theirs[row] == index).any() else line[-2:]
            tie = budget.step * abs(line[at]) * (scores.dtype.kind == "f")
            tied[number] |= index >= 0 and np.abs(rivals - line[at]).max() <= tie < np.ptp(line)
    return tied


def flat_scores(sample: Sample, flipped: Array, budget: Budget) -> str | None:
    """The output, if any, whose scores are all alike in most of the rows that differ, as behind a saturated sigmoid."""
    for name, scores in _scores_beside(sample):
        rows = widen(scores)[flipped // scores.shape[1]]
        if (np.ptp(rows, axis=1) <= MARGIN * budget.step * np.abs(rows).max(axis=1)).sum() > len(rows) / 2:
            return name
    return None
