"""Filling an array of a given shape: at random, or from another array."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from parity.config.schema import InputSpec
from parity.core.arrays import Array


def drawn(spec: InputSpec, shape: Sequence[int], random: np.random.Generator) -> Array:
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


def nearby(arrays: Mapping[str, Array], seed: int) -> dict[str, Array] | None:
    """Other values for a lone sample, within its own range. Masks stay as they are. None if nothing can change."""
    random = np.random.default_rng(seed)
    changed = {}
    for name, array in arrays.items():
        if array.dtype.kind == "f" and np.isfinite(array).all() and len(np.unique(array)) > 2:
            pull = random.uniform(0.05, 0.35, array.shape)
            changed[name] = (array + pull * (array.mean(dtype=np.float64) - array)).astype(array.dtype)
    if not changed:
        varied = {name: each for name, each in arrays.items() if each.dtype.kind in "iu" and len(np.unique(each)) > 2}
        changed = {name: np.roll(array, 1, axis=-1) for name, array in varied.items()}
    return {**arrays, **changed} if changed else None
