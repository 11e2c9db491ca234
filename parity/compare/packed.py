"""The columns of a float output that hold only whole numbers, such as ids that are stacked with their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from parity.compare.labels import LARGEST_LABEL
from parity.compare.metrics import blocks, widen
from parity.compare.pairs import Sample
from parity.core.arrays import Array, Arrays

_MOST_STACKED = 16
"""Of an axis other than the last."""


@dataclass(frozen=True)
class Packed:
    axis: int
    columns: list[int]

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Packed | None":
        shapes = [sample.reference.shape for sample in samples]
        for axis in range(-1, -1 - min(map(len, shapes), default=0), -1):
            width, *others = {shape[axis] for shape in shapes}
            is_stacked = not others and (axis == -1 or width <= _MOST_STACKED)
            if is_stacked and (columns := _whole_columns(samples, axis, width)):
                return cls(axis, columns)
        return None

    def labels(self, sample: Sample) -> Sample:
        which = self.columns if len(self.columns) > 1 else self.columns[0]

        def pick(outputs: Arrays) -> Array | None:
            values = sample.in_shape(outputs)
            return None if values is None else np.atleast_1d(values.take(which, self.axis))

        return replace(sample, pick=pick)

    def rest(self, sample: Sample) -> Sample:
        """With PyTorch's labels on every side, so that indices stay as the user knows them."""

        def pick(outputs: Arrays) -> Array | None:
            if (values := sample.in_shape(outputs)) is None:
                return None
            is_label = np.isin(np.arange(values.shape[self.axis]), self.columns)
            return np.where(is_label.reshape(-1, *[1] * (-1 - self.axis)), sample.reference, values)

        return replace(sample, pick=pick)


def _whole_columns(samples: Sequence[Sample], axis: int, width: int) -> list[int]:
    """One that never changes is a constant, which may be rounded like any other."""
    whole, low, high = np.ones(width, bool), np.full(width, np.inf), np.full(width, -np.inf)
    for sample in samples:
        want, got = (np.moveaxis(each, axis, -1) for each in (sample.reference, sample.result))
        largest = min(LARGEST_LABEL, 0.5 / np.finfo(want.dtype).eps) if want.dtype.kind == "f" else 0
        for index in blocks(want.shape, whole=want.ndim - 1):
            theirs, ours = (widen(each[index]).reshape(-1, width) for each in (want, got))
            whole &= ((np.rint(theirs) == theirs) & (np.rint(ours) == ours) & (np.abs(theirs) < largest)).all(axis=0)
            if not whole.any():
                return []
            low, high = np.minimum(low, theirs.min(axis=0)), np.maximum(high, theirs.max(axis=0))
    return [] if whole.all() else np.flatnonzero(whole & (low < high)).tolist()
