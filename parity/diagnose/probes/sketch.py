"""A few numbers that stand for a tensor, so that thousands of tensors can be compared in little memory.

Each is a sum of the elements under fixed random signs, which keeps the distance between two tensors about the same.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from parity.core.arrays import Array

_SUMS = 64
_CHUNK = 1 << 16
_SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], 2 * _CHUNK)
_MASKED_BELOW = -1e9
_EXACT_AS_FLOAT = 1 << 24


@dataclass(frozen=True, eq=False)
class Sketch:
    shape: tuple[int, ...]
    is_float: bool
    sums: Array
    special: int
    """Stands for where the NaNs, the infinities and a mask's huge negative numbers are, or for the last digits of
    large integers. 0 if there are none."""

    @classmethod
    def of(cls, array: Array) -> "Sketch":
        flat = array.reshape(-1) if array.dtype.kind in "fiub" else np.zeros(array.size)
        sums, special = np.zeros(_SUMS), 0
        for number, start in enumerate(range(0, flat.size, _CHUNK)):
            part = flat[start : start + _CHUNK].astype(np.float64)
            if (odd := ~np.isfinite(part) | (part <= _MASKED_BELOW)).any():
                special = zlib.crc32(np.packbits([odd, np.isnan(part)]).tobytes(), special + number)
                part[odd] = 0
            elif array.dtype.kind in "iu" and np.abs(part).max() > _EXACT_AS_FLOAT:
                special = zlib.crc32(flat[start : start + _CHUNK].astype(np.int64).tobytes(), special + number)
            part *= _SIGNS[(number * 7919) % _CHUNK :][: part.size]
            sums += np.pad(part, (0, -part.size % _SUMS)).reshape(-1, _SUMS).sum(axis=0)
        return cls(array.shape, array.dtype.kind == "f", sums, special)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def distance(self, truth: "Sketch") -> float:
        """About the relative error."""
        if self.size != truth.size or self.special != truth.special:
            return math.inf
        gap, scale = float(np.linalg.norm(self.sums - truth.sums)), float(np.linalg.norm(truth.sums))
        return gap / scale if scale else math.inf if gap else 0.0


class Sketches:
    """Named sketches, searched by value."""

    def __init__(self, sketches: Mapping[str, Sketch], tolerance: float) -> None:
        self.by_name, self.tolerance = sketches, tolerance
        self._by_size: dict[int, list[Sketch]] = defaultdict(list)
        for sketch in sketches.values():
            self._by_size[sketch.size].append(sketch)

    def __contains__(self, wanted: Sketch) -> bool:
        return any(sketch.distance(wanted) <= self.tolerance for sketch in self._by_size[wanted.size])

    def has_in_shape(self, wanted: Sketch) -> bool:
        alike = (sketch for sketch in self._by_size[wanted.size] if sketch.shape == wanted.shape)
        return any(sketch.distance(wanted) <= self.tolerance for sketch in alike)
