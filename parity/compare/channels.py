"""A small channel ruined beside a large one, such as scores beside pixel boxes. One norm cannot see it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from parity.compare.metrics import blocks, measure, ratio, widen
from parity.compare.pairs import Array, Fault
from parity.compare.reruns import Reruns, alike
from parity.core.budgets import FP32, WIDENING_CAP, WIDENING_MARGIN, Budget
from parity.words import percent

_GAP = 8.0
# Along an axis this narrow each channel may mean something else, so each is also judged alone.
_NARROW = 16
_WIDEST = 1 << 18
# Below this share of the largest channel, fp32 holds only noise from cancellation.
_NOISE = 1e-5
_MARGIN = 4.0


@dataclass
class Profile:
    """Sums and maxima for each channel of one axis."""

    count: int
    """Elements in each channel."""
    sums: Array
    """Squared reference, squared error, and elements that are not zero."""
    peaks: Array
    """Of the reference and of the error."""

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(self.count + other.count, self.sums + other.sums, np.maximum(self.peaks, other.peaks))

    def rms(self, channels: Array) -> tuple[float, float]:
        """The size of the reference and of the error in these channels."""
        size, error = np.sqrt(self.sums[:2, channels].mean(axis=1) / self.count)
        return float(size), float(error)


@dataclass(frozen=True)
class Suspect:
    """Small channels whose error is over budget."""

    samples: tuple[int, ...]
    axis: int
    channels: Array
    error: float
    finding: str
    doubtful: bool
    """They may be small by chance or by cancellation, and then carry the rounding of the large ones."""
    likely: bool
    """The call on doubtful channels when PyTorch cannot be asked."""


def profiles(result: Array, reference: Array, ceiling: float) -> dict[int, Profile]:
    """One profile for each axis, leaving out mask fills and whatever is not finite."""
    found = {
        axis: Profile(reference.size // width, np.zeros((3, width)), np.zeros((2, width)))
        for axis, width in enumerate(reference.shape)
        if 1 < width <= _WIDEST
    }
    for index in blocks(reference.shape) if found else ():
        want = widen(reference[index])
        size, error = np.abs(want), np.abs(widen(result[index]) - want)
        if not (kept := (size < ceiling) & np.isfinite(error)).all():
            size, error = np.where(kept, size, 0), np.where(kept, error, 0)
        for row, values in enumerate((size * size, error * error, np.sign(size))):
            for axis, part in _per_axis(np.add, values, found):
                found[axis].sums[row, index[axis]] += part
        for row, values in enumerate((size, error)):
            for axis, part in _per_axis(np.maximum, values, found):
                peaks = found[axis].peaks[row, index[axis]]
                np.maximum(peaks, part, out=peaks)
    return found


def _per_axis(combine: Any, values: Array, wanted: dict[int, Profile]) -> Iterator[tuple[int, Array]]:
    """Folds the leading axis away after each step, so that all axes together cost about two passes."""
    for axis in range(max(wanted) + 1):
        if axis in wanted:
            yield axis, combine.reduce(values.reshape(len(values), -1), axis=1)
        values = values[0] if len(values) == 1 else combine.reduce(values, axis=0)


def _small_groups(scales: Array) -> Iterator[Array]:
    order = np.argsort(-scales, kind="stable")
    ranked = scales[order]
    # Zeros are fine as a group, but they do not part from each other.
    groups = np.split(order, np.flatnonzero((ranked[:-1] >= _GAP * ranked[1:]) & (ranked[:-1] > 0)) + 1)
    yield from (np.sort(group) for group in groups[1:])
    if len(scales) <= _NARROW:
        yield from np.flatnonzero(scales * _GAP <= ranked[0])[:, None]
    elif len(rest := np.flatnonzero(scales * _GAP**2 <= ranked[0])) > len(scales) / 2:
        # A few channels tower over the others, with a ladder of sizes between.
        yield rest


def suspects(
    by_axis: dict[int, Profile], samples: tuple[int, ...], budget: Budget, probabilities: bool
) -> Iterator[Suspect]:
    """The most convincing group of small channels on each axis, where there is one."""
    for axis, profile in by_axis.items():
        scales = np.sqrt(profile.sums[0] / profile.count)
        if 0 < scales.max() < math.inf:
            found = (_suspect(profile, axis, group, samples, budget, probabilities) for group in _small_groups(scales))
            yield from sorted(filter(None, found), key=lambda one: (one.doubtful, not one.likely, -one.error))[:1]


def _suspect(
    profile: Profile, axis: int, channels: Array, samples: tuple[int, ...], budget: Budget, probabilities: bool
) -> Suspect | None:
    size, error = profile.rms(channels)
    peak, max_abs = profile.peaks[:, channels].max(axis=1)
    relative, peak_error = ratio(error, size), ratio(max_abs, peak)
    if relative <= budget.channel and peak_error <= max(budget.peak, 1.5 * budget.channel):
        return None
    # Sigmoid and its kin are computed to an absolute accuracy, so their tails have no relative one.
    if max_abs <= budget.step * min(1.0, profile.peaks[0].max()):
        return None
    width = profile.sums.shape[1]
    large, large_error = profile.rms(np.flatnonzero(profile.sums[0] * _GAP**2 > profile.sums[0].max()))
    smallness, filled = size / large, profile.sums[2, channels].sum()
    rounding_sized = error <= _MARGIN * max(large_error, budget.step * large)
    elements = profile.count * len(channels)
    # Zeros, as a ReLU makes them, are no evidence of a small scale.
    chance = _chance(width, len(channels), smallness * math.sqrt(elements / (filled or 1)), filled)
    if (rounding_sized and chance > 1e-3) or (
        filled < 3 and error <= _MARGIN * max(large_error, budget.resolution * large)
    ):
        return None  # Too few elements: some of any tensor's are near zero.
    faint = probabilities or smallness < _NOISE or filled < elements / 4
    # A channel that hardly depends on the input is one draw of chance, however many elements it has.
    by_chance = chance > 1e-7 or _chance(width, len(channels), smallness, len(channels)) > 0.01
    what = (
        f"off by {percent(relative)} of their size"
        if relative > budget.channel
        else f"off by up to {percent(peak_error)} of their range"
    )
    return Suspect(
        samples,
        axis,
        channels,
        max(relative, peak_error / 10),
        f"the small values at {_indices(channels)} of axis {axis} are {what if size else 'no longer zero'}",
        doubtful=(probabilities and budget.step > FP32.step) or (rounding_sized and (faint or by_chance)),
        likely=not faint and width <= _NARROW and smallness < 1 / 32 and chance < 1e-5,
    )


def _chance(width: int, channels: int, smallness: float, draws: float) -> float:
    """Roughly how likely it is that some `channels` of `width` come out this small in every draw."""
    if not draws or not smallness:
        return 1.0
    ways = math.lgamma(width + 1) - math.lgamma(channels + 1) - math.lgamma(width - channels + 1)
    return math.exp(min(ways + draws * math.log(smallness), 0.0))


def _indices(channels: Array) -> str:
    if len(channels) == 1:
        return f"index {channels[0]}"
    if channels[-1] - channels[0] == len(channels) - 1:
        return f"indices {channels[0]} to {channels[-1]}"
    return f"indices {', '.join(map(str, channels[:4]))}{' and others' if len(channels) > 4 else ''}"


def certain(suspect: Suspect, budget: Budget) -> bool:
    """Whether no rerun could clear it."""
    return not suspect.doubtful and not (budget.step == FP32.step and suspect.error <= WIDENING_CAP)


def confirm(suspect: Suspect, name: str, budget: Budget, reruns: Reruns) -> Fault | None:
    fault = Fault(suspect.samples[0], suspect.finding)
    if certain(suspect, budget):
        return fault
    if not suspect.doubtful:
        return None if _ill_conditioned(suspect, name, reruns) else fault
    noisy = _as_noisy_in_pytorch(suspect, name, budget, reruns)
    return fault if (suspect.likely if noisy is None else not noisy) else None


def _errors(suspect: Suspect, result: Array, reference: Array) -> tuple[float, float]:
    """The size of the error in the suspect's channels, and in all channels."""
    found = measure(result, reference)
    return profiles(result, reference, found.ceiling)[suspect.axis].rms(suspect.channels)[1], found.body.rms_error


def _observed(suspect: Suspect, name: str, reruns: Reruns) -> Array:
    pairs = (reruns.pairs[sample] for sample in suspect.samples)
    return np.asarray(np.max([_errors(suspect, pair.result[name], pair.reference[name]) for pair in pairs], axis=0))


def _ill_conditioned(suspect: Suspect, name: str, reruns: Reruns) -> bool:
    own = [_errors(suspect, *both)[0] for sample in suspect.samples if (both := reruns.exact_output(sample, name))]
    return bool(own and _observed(suspect, name, reruns)[0] <= WIDENING_MARGIN * max(own))


def _as_noisy_in_pytorch(suspect: Suspect, name: str, budget: Budget, reruns: Reruns) -> bool | None:
    """Whether noise moves these channels as much in PyTorch, for the same movement of the whole output."""
    moved: list[tuple[float, float]] = []
    for sample in suspect.samples:
        if runs := next(reruns.nudged(sample, budget), None):
            reference = reruns.pairs[sample].reference[name]
            moved += [_errors(suspect, run, reference) for run in alike(runs, name, reference)]
    if not moved:
        return None
    (small, whole), (seen_small, seen_whole) = np.max(moved, axis=0), _observed(suspect, name, reruns)
    # Only int8 rounds more coarsely than the nudge. Elsewhere a larger error of the whole is no excuse.
    coarser = min(max(ratio(seen_whole, whole), 1.0), _GAP)
    return bool(seen_small <= _MARGIN * small * coarser)
