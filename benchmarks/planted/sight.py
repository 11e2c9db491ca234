"""How plain a difference is to a person, for each kind of output. No rule here knows of a precision or a budget.

From 1 up it is plainly a fault, as each rule's first line describes. Under a quarter it is plainly none.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import binary_erosion

from benchmarks.planted.shapes import THRESHOLD
from parity.core.arrays import Array, Arrays


def rows(values: Array) -> Array:
    """Classes or features last. A map of features has them second."""
    values = np.moveaxis(values, 1, -1) if values.ndim == 4 else values
    return values.reshape(-1, values.shape[-1]).astype(np.float64)


def _classes(got: Array, want: Array) -> float:
    """A prediction changes to a class that PyTorch held to be less than half as likely."""
    got, want = rows(got), rows(want)
    logits = np.log(want.clip(min=1e-30)) if want.min() >= 0 else want
    return float((logits.max(1) - logits[np.arange(len(got)), got.argmax(1)]).max() / np.log(2))


def _vectors(got: Array, want: Array) -> float:
    """A token's or a position's vector is off by half its length."""
    got, want = rows(got), rows(want)
    length = np.linalg.norm(want, axis=1)
    return float((2 * np.linalg.norm(got - want, axis=1) / np.maximum(length, np.median(length))).max())


def _ranking(got: Array, want: Array) -> float:
    """The best class is no longer among the first five, or half of the list is gone."""
    both = zip(got.tolist(), want.tolist(), strict=True)
    return max(max([*ours, best[0]].index(best[0]) / 5, 2 - 2 * np.isin(best, ours).mean()) for ours, best in both)


def _labels(got: Array, want: Array) -> float:
    """A patch of three pixels by three changes class, which is more than a ragged edge."""
    return sum(binary_erosion(got != want, np.ones((1, side, side))).any() for side in (2, 3)) / 2


def _raw(got: Array, want: Array) -> float:
    """A score changes by a quarter, or a confident box moves by a third of its size."""
    moved = 3 * np.abs(got - want)[:, :4].max(1) / (want[:, 2] - want[:, 0])
    return float(moved[want[:, 4:].max(1) > 0.5].max(initial=4 * np.abs(got - want)[:, 4:].max()))


def _boxes(got: Arrays, want: Arrays) -> float:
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

    return float(unpartnered(got, want) or unpartnered(want, got))


def _of_the_first(rule: Callable[[Array, Array], float]) -> Callable[[Arrays, Arrays], float]:
    def plainness(got: Arrays, want: Arrays) -> float:
        name = next(iter(want))
        return rule(got[name], want[name]) if np.isfinite(got[name]).all() else np.inf

    return plainness


PLAINNESS: dict[str, Callable[[Arrays, Arrays], float]] = {
    "classes": _of_the_first(_classes),
    "vectors": _of_the_first(_vectors),
    "ranking": _of_the_first(_ranking),
    "mask": _of_the_first(lambda got, want: _labels(got.argmax(1), want.argmax(1))),
    "labels": _of_the_first(_labels),
    "raw": _of_the_first(_raw),
    "boxes": _boxes,
}
