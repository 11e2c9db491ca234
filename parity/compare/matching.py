"""Pairs PyTorch's boxes with ONNX's, in any order."""

from dataclasses import dataclass

import numpy as np

from parity.compare.boxes import Boxes
from parity.config.output_rules import elementwise
from parity.config.schema import OutputRule
from parity.core.arrays import Array
from parity.core.budgets import Budget

_SAME_OBJECT = 0.5
# Past this many candidate pairs, each box takes its nearest neighbour instead of the best overall assignment.
_LARGEST_ASSIGNMENT = 1 << 21
_FORBIDDEN = 1e9


@dataclass(frozen=True)
class Tolerance:
    budget: Budget
    rule: OutputRule
    score_rule: OutputRule

    def corners(self, boxes: Boxes) -> Array:
        """How far each corner may move: by a share of its box's size, or by the rounding of the coordinates."""
        if given := elementwise(self.rule):
            return given[1] + given[0] * np.abs(boxes.corners)
        share = self.budget.item if self.rule.max_error is None else self.rule.max_error
        size = np.abs(boxes.corners[:, 2:] - boxes.corners[:, :2]).max(axis=1, keepdims=True)
        rounding = min(self.budget.step, share) * np.abs(boxes.corners).max(initial=0.0)
        return np.broadcast_to(np.maximum(share * size, rounding), boxes.corners.shape)

    def scores(self, boxes: Boxes) -> Array:
        if given := elementwise(self.score_rule):
            return given[1] + given[0] * np.abs(boxes.scores)
        share = self.budget.item if self.score_rule.max_error is None else self.score_rule.max_error
        return np.full(len(boxes), max(share * np.abs(boxes.scores).max(initial=0.0), min(self.budget.step, share)))


@dataclass(frozen=True)
class Match:
    """Positions in the two lists of boxes."""

    theirs: Array
    ours: Array
    shifts: Array
    """For each pair, how far a corner is off, as a multiple of its tolerance."""
    rescorings: Array
    missing: Array
    extra: Array

    @property
    def moved(self) -> Array:
        return self.shifts > 1

    @property
    def offsets(self) -> Array:
        return np.asarray(np.maximum(self.shifts, self.rescorings))

    @property
    def close(self) -> Array:
        return self.offsets <= 1


def iou(first: Array, second: Array) -> Array:
    """Of corners that broadcast against each other."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(min=0).prod(axis=-1)
    areas = [(box[..., 2:] - box[..., :2]).clip(min=0).prod(axis=-1) for box in (first, second)]
    return np.asarray(shared / (areas[0] + areas[1] - shared).clip(min=1e-300))


def match(result: Boxes, reference: Boxes, tolerance: Tolerance) -> Match:
    reach, score_reach = tolerance.corners(reference).clip(min=1e-100), tolerance.scores(reference).clip(min=1e-100)

    def cost(theirs: Array, ours: Array) -> Array:
        """Under 1 for a pair within tolerance."""
        want, got = reference[theirs], result[ours]
        off = (np.abs(want.corners - got.corners) / reach[theirs]).max(axis=-1)
        score_off = np.abs(want.scores - got.scores) / score_reach[theirs]
        overlap, worst = iou(want.corners, got.corners), np.maximum(off, score_off)
        allowed = (want.labels == got.labels) & (want.images == got.images) & ((off <= 1) | (overlap >= _SAME_OBJECT))
        return np.where(allowed, np.where(worst <= 1, (off + score_off) / 4, 4 - overlap), _FORBIDDEN)

    # Most boxes stand in the same place on both sides, which spares the assignment.
    _, theirs, ours = np.intersect1d(reference.rows, result.rows, return_indices=True)
    close = cost(theirs, ours) < 0.05
    found = [(theirs[close], ours[close])]
    left, right = (
        np.setdiff1d(np.arange(len(reference)), theirs[close]),
        np.setdiff1d(np.arange(len(result)), ours[close]),
    )
    for image in np.intersect1d(reference.images[left], result.images[right]):
        theirs, ours = left[reference.images[left] == image], right[result.images[right] == image]
        if len(theirs) * len(ours) <= _LARGEST_ASSIGNMENT:
            rows, columns = _assign(cost(theirs[:, None], ours[None, :]))
        else:
            rows, columns = _nearest(reference[theirs], result[ours])
        allowed = cost(theirs[rows], ours[columns]) < _FORBIDDEN
        found.append((theirs[rows][allowed], ours[columns][allowed]))
    theirs, ours = (np.concatenate(side) for side in zip(*found, strict=True))
    return Match(
        theirs,
        ours,
        shifts=(np.abs(reference.corners[theirs] - result.corners[ours]) / reach[theirs]).max(axis=1),
        rescorings=np.abs(reference.scores[theirs] - result.scores[ours]) / score_reach[theirs],
        missing=np.setdiff1d(np.arange(len(reference)), theirs),
        extra=np.setdiff1d(np.arange(len(result)), ours),
    )


def _assign(costs: Array) -> tuple[Array, Array]:
    # SciPy takes longer to import than most verdicts take to reach.
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(costs)


def _nearest(reference: Boxes, result: Boxes) -> tuple[Array, Array]:
    from scipy.spatial import KDTree

    want, got = (np.column_stack([side.corners, side.scores, side.labels * 1e6]) for side in (reference, result))
    columns, rows = np.unique(KDTree(got).query(want)[1], return_index=True)
    return rows, columns
