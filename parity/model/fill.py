"""Filling an array of a given shape: at random, or from another array."""

import math
from collections.abc import Sequence

import numpy as np

from parity.config.schema import InputSpec
from parity.core.arrays import Array


def drawn(spec: InputSpec, shape: list[int], random: np.random.Generator) -> Array:
    dtype = np.dtype(spec.dtype or "float32")
    if dtype.kind != "f":
        low, high = spec.range or (0, 2)
        return np.asarray(random.integers(math.ceil(low), math.ceil(high), shape)).astype(dtype)
    if spec.range:
        return np.asarray(random.uniform(*spec.range, shape), dtype)
    return np.asarray(random.standard_normal(shape, np.float32), dtype)


def tiled(array: Array, shape: Sequence[int]) -> Array:
    """Cut or repeated to this shape."""
    if not array.size:
        return np.zeros(shape, array.dtype)
    for axis, size in enumerate(shape):
        array = array if size == array.shape[axis] else np.take(array, np.arange(size), axis=axis, mode="wrap")
    return array
