"""Whether a person would see a difference, for each kind of output. No rule here knows of a precision or a budget."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import binary_erosion

from benchmarks.planted.shapes import THRESHOLD
from parity.core.arrays import Array, Arrays


def rows(values: Array) -> Array:
    """Classes or features last. A map of features has them second."""
    values = np.moveaxis(values, 1, -1) if values.ndim == 4 else values
    return values.reshape(-1, values.shape[-1]).astype(np.float64)


def _classes(got: Array, want: Array) -> bool:
    """A prediction changes to a class that PyTorch held to be less than half as likely."""
    got, want = rows(got), rows(want)
    logits = np.log(want.clip(min=1e-30)) if want.min() >= 0 else want
    return bool((logits.max(1) - logits[np.arange(len(got)), got.argmax(1)] > np.log(2)).any())


def _vectors(got: Array, want: Array) -> bool:
    """A token's or a position's vector is off by half its length."""
    got, want = rows(got), rows(want)
    length = np.linalg.norm(want, axis=1)
    return bool((np.linalg.norm(got - want, axis=1) > np.maximum(length, np.median(length)) / 2).any())


def _ranking(got: Array, want: Array) -> bool:
    """The best class is no longer among the first five, or half of the list is gone."""
    return any(
        best[0] not in ours[:5] or np.isin(best, ours).mean() <= 0.5 for ours, best in zip(got, want, strict=True)
    )


def _labels(got: Array, want: Array) -> bool:
    """A patch of three pixels by three changes class, which is more than a ragged edge."""
    return bool(binary_erosion(got != want, np.ones((1, 3, 3))).any())


def _raw(got: Array, want: Array) -> bool:
    """A score changes by 0.15, or a confident box moves by a third of its size."""
    confident = want[:, 4:].max(1) > 0.5
    moved = np.abs(got - want)[:, :4].max(1) > (want[:, 2] - want[:, 0]) / 3
    return bool((np.abs(got - want)[:, 4:] > 0.15).any() or (moved & confident).any())


def _boxes(got: Arrays, want: Arrays) -> bool:
    """A box well over the threshold has no partner of its own with its label, near its place and near its score."""

    def unpartnered(these: Arrays, those: Arrays) -> bool:
        free = np.ones(len(those["scores"]), bool)
        for box, score, label in zip(these["boxes"], these["scores"], these["labels"], strict=True):
            near = np.abs(those["boxes"] - box).max(1, initial=0) < (box[2:] - box[:2]).max() / 4
            partners = np.flatnonzero(
                free & near & (those["labels"] == label) & (np.abs(those["scores"] - score) < 0.2)
            )
            if not len(partners) and score > THRESHOLD + 0.1:
                return True
            free[partners[:1]] = False
        return False

    return unpartnered(got, want) or unpartnered(want, got)


def _of_the_first(rule: Callable[[Array, Array], bool]) -> Callable[[Arrays, Arrays], bool]:
    def sees(got: Arrays, want: Arrays) -> bool:
        name = next(iter(want))
        return not np.isfinite(got[name]).all() or rule(got[name], want[name])

    return sees


SEES: dict[str, Callable[[Arrays, Arrays], bool]] = {
    "classes": _of_the_first(_classes),
    "vectors": _of_the_first(_vectors),
    "ranking": _of_the_first(_ranking),
    "mask": _of_the_first(lambda got, want: _labels(got.argmax(1), want.argmax(1))),
    "labels": _of_the_first(_labels),
    "raw": _of_the_first(_raw),
    "boxes": _boxes,
}
