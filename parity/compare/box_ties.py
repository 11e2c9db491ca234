"""Tells boxes that come and go by a tie (at the threshold, at the top-k cut, in NMS) from boxes that are wrong."""

from dataclasses import dataclass, replace

import numpy as np

from parity.compare.boxes import Boxes, Layout
from parity.compare.evidence import MARGIN, breaking_ties, too_many
from parity.compare.matching import Match, Tolerance, iou, match
from parity.compare.pairs import Sample
from parity.core.arrays import Array
from parity.core.budgets import Noise

_SAME_PLACE = 0.2
"""The least overlap at which a usual NMS lets one box suppress another."""


@dataclass(frozen=True)
class Comparison:
    """One sample's boxes, and those that no tie has explained so far."""

    result: Boxes
    reference: Boxes
    tolerance: Tolerance
    pairs: Match
    missing: Array
    extra: Array
    altered: Array
    """Positions among the pairs, of those that are moved or rescored."""

    @classmethod
    def of(cls, result: Boxes, reference: Boxes, tolerance: Tolerance) -> "Comparison":
        pairs = match(result, reference, tolerance)
        return cls(result, reference, tolerance, pairs, pairs.missing, pairs.extra, np.flatnonzero(~pairs.close))

    @property
    def wrong(self) -> int:
        return len(self.missing) + len(self.extra) + len(self.altered)

    def ties(self, scores: Array, level: float) -> Array:
        """Whether scores are as close to the level as rounding is seen to move those of the boxes that match."""
        close = self.pairs.close
        noise = np.abs(self.reference.scores[self.pairs.theirs] - self.result.scores[self.pairs.ours])[close]
        typical = np.median(noise) if len(noise) else 0.0
        return np.asarray(np.abs(scores - level) <= MARGIN * max(typical, self.tolerance.budget.step * abs(level)))


def without_threshold(found: Comparison) -> Comparison:
    """Sets aside the boxes at a threshold that the config declares."""
    rules = (found.tolerance.score_rule, found.tolerance.rule)
    if (cut := next((rule.score_threshold for rule in rules if rule.score_threshold is not None), None)) is None:
        return found
    out, came = (
        found.ties(found.reference.scores[found.missing], cut),
        found.ties(found.result.scores[found.extra], cut),
    )
    return replace(found, missing=found.missing[~out], extra=found.extra[~came])


def without_cut(found: Comparison) -> Comparison:
    """Sets aside other objects of the same score in the last places, but not the same ones moved or mislabelled."""
    reference, result, missing, extra = found.reference, found.result, found.missing, found.extra
    for image in np.intersect1d(reference.images[missing], result.images[extra]):
        want, got = reference.images == image, result.images == image
        last = reference.scores[want].min()
        out = missing[want[missing] & found.ties(reference.scores[missing], last)]
        came = extra[got[extra] & found.ties(result.scores[extra], last)]
        swapped = want.sum() == got.sum() and 0 < len(out) == len(came) <= want[found.pairs.theirs].sum()
        if swapped and not any(iou(box, result.corners[came]).any() for box in reference.corners[out]):
            missing, extra = np.setdiff1d(missing, out), np.setdiff1d(extra, came)
    return replace(found, missing=missing, extra=extra)


def without_reruns(found: Comparison, sample: Sample, layout: Layout) -> Comparison:
    """Sets aside the boxes that a disturbed PyTorch loses too, finds too, or moves as far."""

    def rerun(noise: Noise) -> Boxes | None:
        boxes = layout.read(sample.reruns(sample.index, noise) or {})
        return None if boxes is None else boxes.finite()

    agrees = len(found.pairs.theirs) or len(found.reference) + len(found.result) == 1
    if not found.wrong or not agrees or found.wrong > max(2, len(found.reference) / 2):
        return found
    for attempt, runs in enumerate(breaking_ties(rerun, found.tolerance.budget)):
        again = [Comparison.of(run, found.reference, found.tolerance) for run in runs]
        if not attempt and too_many(found.wrong, max(each.wrong for each in again)):
            break
        for each in again:
            found = _without(found, each, own_size=not attempt)
        if not found.wrong:
            break
    return found


def _without(found: Comparison, again: Comparison, *, own_size: bool) -> Comparison:
    twins = match(found.result, again.result, found.tolerance)
    # Where a rerun only trades one box of an object for another, it neither loses the object nor finds a second.
    (replaced, replacing), (also_replaced, also_replacing) = _traded(found), _traded(again)
    lost = np.setdiff1d(again.missing, np.setdiff1d(also_replaced, replaced))
    alike = ~np.isin(twins.theirs, also_replacing) | np.isin(twins.ours, np.union1d(replacing, found.pairs.ours))
    confirmed = twins.ours[alike & twins.close & ~_taken_from_another(twins, found, again)]
    # A box that the rerun has, and PyTorch has not, is one that comes and goes. Its score is then as loose as any.
    newcomers = twins.ours[alike & np.isin(twins.theirs, again.extra) & ~twins.moved]
    pairs, moved = found.pairs, np.zeros(len(found.reference))
    moved[again.pairs.theirs] = again.pairs.offsets * own_size
    as_far = pairs.offsets[found.altered] <= MARGIN * moved[pairs.theirs[found.altered]]
    return replace(
        found,
        missing=np.setdiff1d(found.missing, lost),
        extra=np.setdiff1d(found.extra, np.union1d(confirmed, newcomers)),
        altered=found.altered[~(as_far | np.isin(pairs.ours[found.altered], confirmed))],
    )


def _traded(found: Comparison) -> tuple[Array, Array]:
    """The missing boxes and the extra ones that lie on each other."""
    missing, extra = found.pairs.missing, found.pairs.extra
    out, came = found.reference[missing], found.result[extra]
    meet = (iou(out.corners[:, None], came.corners) >= _SAME_PLACE) & (out.images[:, None] == came.images)
    return missing[meet.any(axis=1)], extra[meet.any(axis=0)]


def _taken_from_another(twins: Match, found: Comparison, again: Comparison) -> Array:
    """Which twins stand for a box of PyTorch's that the result has once more: a double confirms nothing."""
    without_twin = found.pairs.theirs[np.isin(found.pairs.ours, twins.extra)]
    return np.isin(twins.theirs, again.pairs.ours[np.isin(again.pairs.theirs, without_twin)])
