"""The ways to look at the difference between two float arrays. One norm dilutes what a person would see at once."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from parity.compare.metrics import Gap, Measurement, blocks, flat_blocks, ratio, widen
from parity.core.arrays import Array
from parity.core.budgets import Budget
from parity.core.report import View
from parity.core.words import percent

_ENOUGH = 8
"""Fewer values than this have no scale of their own."""
_FEWEST = 4
"""The values of a box. In fewer, a rerun can miss by chance what rounding does."""
_SMALL = 16
_WIDEST = 1 << 18
_VISIBLE = 0.02
"""The share of the largest value from which a person sees one wrong value, such as a corner of a box."""
_STANDS_OUT = 10


@dataclass(frozen=True)
class Parts:
    """One view's figures, for each of the parts into which it cuts the output."""

    view: View
    errors: Array
    scales: Array
    limit: float
    count: int
    """Values in each part."""
    phrase: Callable[[int, float], str]
    """For a part and its relative error."""

    @property
    def over(self) -> Array:
        return np.asarray(self.errors > self.limit * self.scales)

    def worst(self, among: Array) -> tuple[int, float]:
        at = int(np.where(among, self.errors / self.scales.clip(min=1e-300), -1).argmax())
        return at, ratio(float(self.errors[at]), float(self.scales[at]))


def _one(view: View, error: float, scale: float, limit: float, count: int, phrase: Callable[[float], str]) -> Parts:
    return Parts(view, np.array([error]), np.array([scale]), limit, count, lambda _, size: phrase(size))


def of_the_whole(found: Measurement, budget: Budget) -> list[Parts]:
    return [*_whole(found.body, budget, ""), *_whole(found.fills, budget, "among the largest values, ")]


def _whole(gap: Gap, budget: Budget, opening: str) -> Iterator[Parts]:
    def overall(size: float) -> str:
        if not gap.peak:
            return f"values reach {gap.max_abs:.3g} where PyTorch returns only zeros"
        return (
            f"{opening}values are off by {percent(size)} of their size"
            if gap.result_peak
            else "ONNX returns only zeros"
        )

    def wildest(_: float) -> str:
        subject = "one value is off by" if gap.max_abs > 0.9 * gap.error else "a few values are off by up to"
        return f"{opening}{subject} {gap.max_abs:.3g}, where PyTorch's largest is {gap.peak:.3g}"

    yield _one("whole", gap.rms_error, gap.rms, budget.relative, gap.count, overall)
    yield _one("peak", gap.max_abs, gap.peak, budget.peak, 1, wildest)


def of_the_parts(result: Array, reference: Array, found: Measurement, budget: Budget) -> list[Parts]:
    """Which parts there are, and their scales, depend on the reference alone."""
    body = found.body
    parts = list(_small_values(result, reference, found, budget))
    profiles = _profiles(result, reference, found.ceiling)
    for axis, profile in profiles.items():
        if (count := reference.size // reference.shape[axis]) >= _ENOUGH:
            parts += _slices(axis, profile, count, body, budget)
    if not budget.integer:  # Calibration clips the few largest values, which no rerun shows.
        parts += _outliers(body, profiles)
    if body.low < body.high:
        phrase = "the error is {} of the values' spread around their mean".format
        parts.append(_one("spread", body.rms_error, body.std, budget.part, body.count, lambda e: phrase(percent(e))))
    return parts


def _outliers(body: Gap, profiles: dict[int, Array]) -> Iterator[Parts]:
    """Rounding spreads its error over the output. One that sits in a few values needs evidence, even within budget.

    It needs it in each slice that holds them, or one unsteady row would vouch for all the others.
    """
    limit = max(_VISIBLE, _STANDS_OUT * ratio(body.rms_error, body.peak))
    phrase = f"a few values are off by up to {body.max_abs:.3g}, and the rest by far less"
    yield _one("outlier", body.max_abs, body.peak, limit, 1, lambda _: phrase)

    def saying(axis: int) -> Callable[[int, float], str]:
        return lambda at, size: f"a few values at index {at} of axis {axis} are off by up to {size * body.peak:.3g}"

    for axis, (*_, max_abs) in profiles.items():
        yield Parts("outlier", max_abs, np.full_like(max_abs, body.peak), limit, 1, saying(axis))


def _small_values(result: Array, reference: Array, found: Measurement, budget: Budget) -> Iterator[Parts]:
    """Those that the whole cannot see, wherever they stand: logits beside a fill of -100, a score beside its box."""
    cut, gap = found.body.peak / _SMALL, Gap()
    large = large_count = 0.0
    for got, want in flat_blocks(result, reference):
        size = np.where(np.isfinite(got) & (np.abs(want) < found.ceiling), np.abs(want), 0)
        small = (size > 0) & (size <= cut)
        gap.add(got[small], want[small])
        large += np.square(size[size > cut] / cut).sum()
        large_count += np.count_nonzero(size > cut)
    if gap.count and _SMALL * gap.rms <= cut * math.sqrt(large / (large_count or 1)):
        phrase = f"the values under {cut:.3g} are off by {{}} of their size".format
        yield _one("small-values", gap.rms_error, gap.rms, budget.part, gap.count, lambda e: phrase(percent(e)))


def _slices(axis: int, profile: Array, count: int, body: Gap, budget: Budget) -> Iterator[Parts]:
    total, squares, squared_error, filled, peak, max_abs = profile
    error, rms = np.sqrt(squared_error / count), np.sqrt(squares / count)
    std = np.sqrt((squares / count - (total / count) ** 2).clip(min=0))
    # Zeros, as a ReLU or padding makes them, are no evidence of a small scale, and a constant has no spread.
    own = filled >= _ENOUGH
    rms, peak = np.where(own, rms, np.fmax(rms, body.rms)), np.where(own, peak, body.peak)
    std = np.where(own & (std > budget.step * rms), std, rms)

    def saying(words: str) -> Callable[[int, float], str]:
        return lambda at, size: f"the values at index {at} of axis {axis} are off by {words.format(percent(size))}"

    yield Parts("slice", error, rms, budget.part, count, saying("{} of their size"))
    yield Parts("peak", max_abs, peak, budget.peak, 1, saying("up to {} of their largest"))
    yield Parts("spread", error, std, budget.part, count, saying("{} of their spread"))


def _profiles(result: Array, reference: Array, ceiling: float) -> dict[int, Array]:
    """Sums and maxima for each index of each axis, leaving out mask fills and whatever is not finite."""
    found = {
        axis: np.zeros((6, width))
        for axis, width in enumerate(reference.shape)
        if 1 < width <= min(_WIDEST, reference.size // _FEWEST)
    }
    for index in blocks(reference.shape) if found else ():
        want = widen(reference[index])
        error = np.abs(widen(result[index]) - want)
        if not (kept := (np.abs(want) < ceiling) & np.isfinite(error)).all():
            want, error = np.where(kept, want, 0), np.where(kept, error, 0)
        size = np.abs(want)
        sums = (want, size * size, error * error, np.sign(size))
        for row, values in enumerate((*sums, size, error)):
            combine = np.add if row < len(sums) else np.maximum
            for axis, part in _per_axis(combine, values, found):
                so_far = found[axis][row, index[axis]]
                combine(so_far, part, out=so_far)
    return found


def _per_axis(combine: Any, values: Array, wanted: dict[int, Array]) -> Iterator[tuple[int, Array]]:
    """Folds the leading axis away after each step, so that all axes together cost about two passes."""
    for axis in range(max(wanted) + 1):
        if axis in wanted:
            yield axis, combine.reduce(values.reshape(len(values), -1), axis=1)
        values = values[0] if len(values) == 1 else combine.reduce(values, axis=0)
