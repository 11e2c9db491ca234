"""Noise that stands in for rounding, in a rerun that shows what rounding alone can do to a model's outputs."""

import math
from pathlib import Path

import numpy as np

from parity.core.arrays import Array
from parity.core.budgets import Noise

_UNTIES = 1e-5
_BLOCK = 1 << 15
"""This many values and their temporaries stay in the processor's cache."""
_EXACT_BELOW = 2**20
_UNQUANTISED = 2**-6
"""Of the noise of quantisation, about what fp16 does. The floats of a quantised graph may be that narrow."""
_OF_ONE_ADDITION = 2**-23
"""Every runtime sums in fp32 at best, and its error grows with the root of the number of terms."""


class Disturbance:
    def __init__(self, noise: Noise, *seeds: int) -> None:
        self._noise, self._generator = noise, np.random.default_rng([noise.seed, *seeds])

    @np.errstate(all="ignore")
    def __call__(self, values: Array, terms: float = 1, *, convolved: bool = False) -> Array:
        """`terms` is how many numbers were summed for each of the values. `convolved` ones go into a convolution."""
        if values.dtype.kind != "f" or not values.size:
            return values
        level = abs(self._noise.level) * (_UNQUANTISED if convolved and self._noise.float_convolutions else 1)
        level = math.copysign(max(level, _OF_ONE_ADDITION * math.sqrt(terms)), self._noise.level) * math.sqrt(12)
        if self._noise.integer:
            finite = np.nan_to_num(values, posinf=0, neginf=0)
            level *= (float(finite.max()) - float(finite.min())) / 2
        result = np.array(values, order="C")
        for start in range(0, result.size, _BLOCK):
            self._disturb(result.reshape(-1)[start : start + _BLOCK], level)
        return result

    def _disturb(self, values: Array, level: float) -> None:
        shift = self._generator.random(values.shape, np.float32)
        shift -= 0.5
        shift *= level
        if self._noise.integer:
            shift *= values != 0
        else:
            # Whole numbers, halves and the like are exact in every format: labels, masks, ties that are meant.
            sixteenths = values * np.float32(16)
            shift *= (np.rint(sixteenths) != sixteenths) | (np.abs(sixteenths) >= _EXACT_BELOW)
            shift *= values
        np.copyto(shift, 0, where=~np.isfinite(shift))
        values += shift


def disturbances(noise: Noise, sample: Path) -> tuple[Disturbance, Disturbance]:
    """One for the weights, which are rounded alike for every sample, and one for this sample's values."""
    return Disturbance(noise), Disturbance(noise, 1 + int(sample.name))


def untied(values: Array, noise: Noise) -> Array:
    """Floats, with equal ones just apart."""
    if values.dtype.kind != "f":
        return values
    nudge = np.random.default_rng(0).random(values.shape) * np.abs(np.nan_to_num(values)).max(initial=1e-3)
    return np.asarray(values + noise.level * _UNTIES * nudge, values.dtype)
