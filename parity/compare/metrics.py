"""How far one array is from another, measured block by block so that memory stays small."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parity.core.arrays import Array

BLOCK = 1 << 16
_PICKS = 1 << 16

# Mask fills (-1e4, -1e9, finfo.min) are values past one of these levels and far above all the others.
_FILL_LEVELS = (9e3, 1e8, 1e30)
_FILL_GAP = 50.0
# What the two usual fp16 converters clip a constant to.
_FP16_MAX = 65504.0
_CLIPS = (-_FP16_MAX, -1e4)

Index = tuple[slice, ...]


@dataclass
class Gap:
    """The difference between two arrays over the elements that are finite on both sides."""

    count: int = 0
    norm: float = 0.0
    error: float = 0.0
    max_abs: float = 0.0
    total: float = 0.0
    low: float = math.inf
    high: float = -math.inf
    result_peak: float = 0.0

    @property
    def peak(self) -> float:
        return max(-self.low, self.high, 0.0)

    @property
    def rms(self) -> float:
        return self.norm / math.sqrt(self.count or 1)

    @property
    def rms_error(self) -> float:
        return self.error / math.sqrt(self.count or 1)

    @property
    def std(self) -> float:
        mean = self.total / (self.count or 1)
        return self.rms * math.sqrt(max(1 - (mean / self.rms) ** 2, 0.0)) if self.rms else 0.0

    @property
    def relative(self) -> float:
        return ratio(self.error, self.norm)

    @property
    def peak_error(self) -> float:
        return ratio(self.max_abs, self.peak)

    @property
    def probabilities(self) -> bool:
        return self.low >= 0 and self.high <= 1 + 1e-6

    def add(self, result: Array, reference: Array) -> None:
        """Takes in two flat, finite float64 arrays."""
        if not reference.size:
            return
        difference = np.abs(result - reference)
        self.total += float(reference.sum())
        low, high, max_abs = float(reference.min()), float(reference.max()), float(difference.max())
        self.count += reference.size
        self.norm = math.hypot(self.norm, _norm(reference, max(-low, high)))
        self.error = math.hypot(self.error, _norm(difference, max_abs))
        self.low, self.high, self.max_abs = min(self.low, low), max(self.high, high), max(self.max_abs, max_abs)
        self.result_peak = max(self.result_peak, float(result.max()), -float(result.min()))


@dataclass
class Measurement:
    """One sample of one output. Mask fills are kept apart, or they would set the scale and hide every error."""

    body: Gap
    fills: Gap
    ceiling: float = math.inf
    """Magnitudes from here up are fills."""
    clipped: int = 0
    """Fills that were clipped to fp16's range and still mask. They are in neither gap."""
    new_nan: int = 0
    new_inf: int = 0
    lost: int = 0
    """NaN or infinite in the reference, and finite in the result."""
    shared: int = 0
    """The same NaN or infinity on both sides."""
    shared_nan: int = 0

    @property
    def broken(self) -> bool:
        return bool(self.new_nan or self.new_inf or self.lost)

    @property
    def relative(self) -> float:
        return math.inf if self.broken else self.finite_relative

    @property
    def finite_relative(self) -> float:
        return max(self.body.relative, self.fills.relative)

    @property
    def peak_error(self) -> float:
        return max(self.body.peak_error, self.fills.peak_error)

    @property
    def max_abs(self) -> float:
        return max(self.body.max_abs, self.fills.max_abs)


def ratio(error: float, scale: float) -> float:
    """An error over its scale. Against a reference of zeros, any error counts as the whole."""
    if not error:
        return 0.0
    if math.isinf(error):
        return math.inf
    return error / scale if scale else 1.0


def _norm(values: Array, peak: float) -> float:
    if peak == 0 or math.isinf(peak):
        return peak
    if not 1e-140 < peak < 1e140:
        return peak * _norm(values / peak, 1.0)
    # Not `dot`, which wakes every BLAS thread for each block.
    return math.sqrt(np.einsum("i,i", values, values))


def blocks(shape: tuple[int, ...], whole: int | None = None) -> Iterator[Index]:
    """Slices that cover an array in pieces of about BLOCK elements. The axis `whole` is never cut."""
    if 0 in shape:
        return
    sizes, room = list(shape), BLOCK if whole is None else max(BLOCK // shape[whole], 1)
    for axis in reversed(range(len(shape))):
        if axis != whole:
            sizes[axis] = min(shape[axis], room)
            room = max(room // shape[axis], 1)
    for corner in np.ndindex(*(-(-length // size) for length, size in zip(shape, sizes, strict=True))):
        yield tuple(slice(at * size, (at + 1) * size) for at, size in zip(corner, sizes, strict=True))


def widen(values: Array) -> Array:
    return np.asarray(values, dtype=np.float64)


def spread_over(values: Array) -> Array:
    """All of a small array, and as many elements from all over a large one. The same for arrays of one shape."""
    if values.size <= _PICKS:
        return values.reshape(-1)
    return np.asarray(values.flat[np.random.default_rng(0).integers(values.size, size=_PICKS)])


def flat_blocks(*arrays: Array) -> Iterator[tuple[Array, ...]]:
    for index in blocks(arrays[0].shape):
        yield tuple(widen(array[index]).reshape(-1) for array in arrays)


@np.errstate(all="ignore")
def measure(result: Array, reference: Array) -> Measurement:
    """Compares two arrays of one shape."""
    whole = _measure(result, reference, math.inf)
    if whole.body.peak < _FILL_LEVELS[0] or reference.dtype.kind != "f":
        return whole
    ceiling = _fill_level(reference, whole.body.peak)
    return whole if ceiling is None else _measure(result, reference, ceiling)


def _measure(result: Array, reference: Array, ceiling: float) -> Measurement:
    found = Measurement(Gap(), Gap(), ceiling)
    for got, want in flat_blocks(result, reference):
        finite = np.isfinite(got) & np.isfinite(want)
        if not finite.all():
            _count_non_finite(found, got[~finite], want[~finite])
            got, want = got[finite], want[finite]
        if ceiling < math.inf:
            fill = np.abs(want) >= ceiling
            at_clip = np.any([np.abs(got - clip) < -0.01 * clip for clip in _CLIPS], axis=0)
            clipped = fill & at_clip & (want < -1.05 * _FP16_MAX)
            found.clipped += int(clipped.sum())
            found.fills.add(got[fill & ~clipped], want[fill & ~clipped])
            got, want = got[~fill], want[~fill]
        found.body.add(got, want)
    return found


def _count_non_finite(found: Measurement, got: Array, want: Array) -> None:
    both_nan = np.isnan(got) & np.isnan(want)
    same = both_nan | (got == want)
    found.shared += int(same.sum())
    found.shared_nan += int(both_nan.sum())
    found.new_nan += int((np.isnan(got) & ~same).sum())
    found.new_inf += int((np.isinf(got) & ~same).sum())
    found.lost += int(np.isfinite(got).sum())


def _fill_level(reference: Array, peak: float) -> float | None:
    for level in (level for level in _FILL_LEVELS if level <= peak):
        below, above, others = 0.0, math.inf, 0
        for (values,) in flat_blocks(reference):
            size = np.abs(values[np.isfinite(values)])
            small = size < level
            below = max(below, size.max(where=small, initial=0.0))
            above = min(above, size.min(where=~small, initial=math.inf))
            others += int(small.sum())
        # Large values beside zeros, or beside one small value, may be ordinary data.
        telling = others > 0 if above >= _FILL_LEVELS[1] else others >= 3 and below > 0
        if telling and above >= _FILL_GAP * below:
            return level
    return None


def relative_error(result: Array, reference: Array) -> float:
    """‖result − reference‖ / ‖reference‖, with mask fills apart. Infinite for another shape, or a new NaN or inf."""
    return measure(result, reference).relative if result.shape == reference.shape else math.inf


def count_outside(result: Array, reference: Array, rtol: float, atol: float) -> int:
    """How many elements `numpy.allclose` objects to."""
    close = (np.isclose(got, want, rtol, atol, equal_nan=True) for got, want in flat_blocks(result, reference))
    return sum(int((~block).sum()) for block in close)


def count_differing(result: Array, reference: Array) -> int:
    """Exact, also for integers too large for a float."""
    return sum(int(np.count_nonzero(result[index] != reference[index])) for index in blocks(reference.shape))


def whole_numbers(values: Array) -> bool:
    return values.dtype.kind != "f" or all((np.rint(block) == block).all() for (block,) in flat_blocks(values))
