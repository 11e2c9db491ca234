"""Tells boxes that come and go by a tie (at the threshold, at the top-k cut, in NMS) from boxes that are wrong."""

from dataclasses import dataclass, replace

import numpy as np

from parity.compare.boxes import Boxes
from parity.compare.matching import Match, Tolerance, iou, match
from parity.compare.pairs import Array
from parity.core.budgets import FP32

_ROUND_CUTS = np.array([0.0, 0.001, 0.005, 0.01, 0.02, 0.03, *np.arange(1, 20) / 20, 0.99])
_USUAL_CUTS = 0.5
# Boxes that overlap by less than this are different objects.
_APART = 0.2
_MOST_SWAPS = 1000


@dataclass(frozen=True)
class Comparison:
    """One sample's boxes, and the positions of those that no tie has explained so far."""

    result: Boxes
    reference: Boxes
    tolerance: Tolerance
    pairs: Match
    missing: Array
    extra: Array
    altered: Array
    """Boxes of the result that have a partner, but are moved or rescored."""

    @property
    def wrong(self) -> int:
        return len(self.missing) + len(self.extra) + len(self.altered)

    @property
    def tie(self) -> float:
        """How close two scores are when they tie: as close as rounding was seen to move them, within the budget."""
        want, got, budget = self.reference.scores, self.result.scores, self.tolerance.budget
        noise = np.abs(want[self.pairs.theirs] - got[self.pairs.ours]).max(initial=0.0)
        top = np.abs(np.concatenate([want, got])).max()
        return float(np.clip(4 * noise, max(budget.resolution, FP32.item) * top, budget.item * top))


def compare(result: Boxes, reference: Boxes, tolerance: Tolerance, *, scored: bool) -> Comparison:
    """Matches the boxes, and sets aside the ties that the scores themselves show."""
    pairs = match(result, reference, tolerance)
    found = Comparison(result, reference, tolerance, pairs, pairs.missing, pairs.extra, pairs.ours[~pairs.close])
    return _without_cut(_without_threshold(found)) if scored and found.wrong else found


def _without_threshold(found: Comparison) -> Comparison:
    want, got, tolerance = found.reference.scores, found.result.scores, found.tolerance
    given = [
        rule.score_threshold for rule in (tolerance.score_rule, tolerance.rule) if rule.score_threshold is not None
    ]
    # A round number can be the threshold only if no box on either side lies under it.
    guessed = _ROUND_CUTS[np.concatenate([want, got]).min() + tolerance.budget.step >= _ROUND_CUTS]
    if not given and not len(guessed):
        return found
    cut = given[0] if given else guessed[-1]
    out, came = np.abs(want[found.missing] - cut) <= found.tie, np.abs(got[found.extra] - cut) <= found.tie
    if not given and cut > _USUAL_CUTS:
        # A computed score is hardly ever exactly round, so such a one was set by hand and marks no threshold.
        out &= want[found.missing].astype(np.float32) != np.float32(cut)
        came &= got[found.extra].astype(np.float32) != np.float32(cut)
    if not given and max(out.sum(), came.sum()) > max(len(found.pairs.theirs), 1):
        return found  # A guess does not excuse most of the boxes.
    return replace(found, missing=found.missing[~out], extra=found.extra[~came])


def _without_cut(found: Comparison) -> Comparison:
    """Sets aside other objects of the same score in the last places, but not the same ones moved or mislabelled."""
    reference, result, missing, extra = found.reference, found.result, found.missing, found.extra
    for image in np.intersect1d(reference.images[missing], result.images[extra]):
        want, got = reference.images == image, result.images == image
        last = min(reference.scores[want].min(), result.scores[got].min()) + found.tie
        out = missing[want[missing] & (reference.scores[missing] <= last)]
        came = extra[got[extra] & (result.scores[extra] <= last)]
        most = min(want[found.pairs.theirs].sum(), _MOST_SWAPS)
        swapped = want.sum() == got.sum() and 0 < len(out) == len(came) <= most
        if swapped and iou(reference.corners[out][:, None], result.corners[came][None]).max() < _APART:
            missing, extra = np.setdiff1d(missing, out), np.setdiff1d(extra, came)
    return replace(found, missing=missing, extra=extra)


def without_rerun(found: Comparison, rerun: Boxes) -> Comparison:
    """Sets aside the boxes that a nudged run of PyTorch loses too, and those that it finds too."""
    again = match(found.result, rerun, found.tolerance)
    confirmed = again.ours[again.close]
    return replace(
        found,
        missing=np.setdiff1d(found.missing, match(rerun, found.reference, found.tolerance).missing),
        extra=np.setdiff1d(found.extra, confirmed),
        altered=np.setdiff1d(found.altered, confirmed),
    )


def only_stragglers(found: Comparison) -> bool:
    """In a long list, reduced precision decides some ties in NMS that a few reruns will not all reproduce.

    Such a box has a rival that overlaps it, or was pushed over the end of the list by one that has.
    """
    budget = found.tolerance.budget
    if found.wrong > (0 if budget == FP32 else budget.flips * len(found.pairs.theirs)):
        return False
    sides = ((found.reference[found.missing], found.result), (found.result[found.extra], found.reference))
    return all(_has_rival(boxes[np.array([at])], others) for boxes, others in sides for at in range(len(boxes)))


def _has_rival(box: Boxes, others: Boxes) -> bool:
    others = others[others.images == box.images]
    rivals = (others.labels == box.labels) & (iou(box.corners, others.corners) >= _APART)
    return bool(len(others) and (rivals.any() or box.scores[0] <= others.scores.min()))
