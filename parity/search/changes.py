"""The table of ways to change an input's values, and what each is called."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from parity.core.arrays import Array

Role = Literal["float", "integer", "mask"]


@dataclass(frozen=True)
class Given:
    """What a change works on."""

    values: Array
    low: float
    high: float
    """The ends of what the input holds, both included."""
    amount: float
    random: np.random.Generator

    def where(self, share: float, whole_axis: int | None = None) -> Array:
        """Some places, at least one. With an axis, whole vectors along it."""
        ndim = self.values.ndim
        shape = [1 if whole_axis in (axis, axis - ndim) else size for axis, size in enumerate(self.values.shape)]
        draws = np.asarray(self.random.random(shape))
        return np.broadcast_to(draws <= draws.min(initial=1.0).clip(min=share), self.values.shape)

    def put(self, value: Any, where: Array) -> Array:
        return np.where(where, value, self.values)

    def along(self, axis: int) -> Array:
        """Each place's index along an axis."""
        return np.indices(self.values.shape, sparse=True)[axis] if self.values.ndim else np.array(0)

    def choice(self, *values: Any) -> Array:
        return np.asarray(self.random.choice(values, self.values.shape))

    def lengths(self) -> Array:
        """One for each row, from 1 up."""
        *rows, length = self.values.shape or (1,)
        return self.random.integers(1, max(length, 2), (*rows, 1)[: self.values.ndim])

    def one(self) -> Any:
        return self.values.flat[self.random.integers(self.values.size)]

    def whole(self, stretch: float) -> Array:
        return np.clip(np.round(self.values * stretch), math.ceil(self.low), math.floor(self.high))


@dataclass(frozen=True)
class Kind:
    words: str
    """Completes "`x` …". `{}` is the amount."""
    family: str
    """For saying what a search covered."""
    roles: tuple[Role, ...]
    apply: Callable[[Given], Any]
    resizes: bool = False
    """It changes the values' magnitude, which any narrow format has a limit for."""
    masks_the_start: bool = False


_FLOAT: tuple[Role, ...] = ("float",)
_INTEGER: tuple[Role, ...] = ("integer",)
_NUMBER: tuple[Role, ...] = ("float", "integer")
_MASK: tuple[Role, ...] = ("mask",)

# The likeliest to show a fault come first, as a costly model is given only a few.
KINDS = {
    "zeros": Kind("is all zeros", "zeros", _NUMBER, lambda g: 0),
    "none": Kind("is all false", "masks", _MASK, lambda g: 0, masks_the_start=True),
    "nan": Kind("holds NaN", "NaN", _FLOAT, lambda g: g.put(np.nan, g.where(0.02))),
    "halves": Kind("holds exact halves", "halves", _FLOAT, lambda g: g.whole(1.5) + np.where(g.values < 0, 0.5, -0.5)),
    "high": Kind("is at the top of its range", "ends of ranges", _NUMBER, lambda g: g.high),
    "low": Kind("is at the bottom of its range", "ends of ranges", _NUMBER, lambda g: g.low),
    "ones": Kind("is all ones", "whole numbers", _FLOAT, lambda g: 1),
    "all": Kind("is all true", "masks", _MASK, lambda g: 1),
    "zero-rows": Kind("has whole rows of zeros", "zeros", _FLOAT, lambda g: g.put(0, g.where(0.3, -1))),
    "whole": Kind("holds whole numbers", "whole numbers", _FLOAT, lambda g: g.whole(1.5)),
    "small": Kind("holds small integers", "small integers", _INTEGER, lambda g: max(g.low, 0) + g.choice(0, 1, 2)),
    "ties": Kind("repeats its values", "ties", _NUMBER, lambda g: g.choice(g.one(), g.one(), g.one())),
    "first-none": Kind(
        "has a first item that is all false", "masks", _MASK, lambda g: g.put(0, g.along(0) == 0), masks_the_start=True
    ),
    "padded": Kind("is padded at the end", "masks", _MASK, lambda g: g.along(-1) < g.lengths()),
    "left-padded": Kind(
        "is padded at the start", "masks", _MASK, lambda g: g.along(-1) >= g.lengths(), masks_the_start=True
    ),
    "one-true": Kind("is true in one place only", "masks", _MASK, lambda g: g.where(0), masks_the_start=True),
    "negative": Kind("is all negative", "signs", _FLOAT, lambda g: -np.abs(g.values)),
    "positive": Kind("is all positive", "signs", _FLOAT, lambda g: np.abs(g.values)),
    "some-zeros": Kind("holds exact zeros", "zeros", _NUMBER, lambda g: g.put(0, g.where(0.4))),
    "zero-item": Kind("has a first item of zeros", "zeros", _FLOAT, lambda g: g.put(0, g.along(0) == 0)),
    "zero-pixels": Kind("has zeros all along axis 1", "zeros", _FLOAT, lambda g: g.put(0, g.where(0.3, 1))),
    "ends": Kind("holds both ends of its range", "ends of ranges", _NUMBER, lambda g: g.choice(g.low, g.high)),
    "constant": Kind("holds one value throughout", "ties", _NUMBER, lambda g: g.one()),
    "same-rows": Kind(
        "repeats its rows", "ties", _FLOAT, lambda g: g.values[..., :1, :] if g.values.ndim > 1 else g.values
    ),
    "ascending": Kind("is sorted", "order", _NUMBER, lambda g: np.sort(g.values, axis=None).reshape(g.values.shape)),
    "wide": Kind(
        "is as large as ordinary values get",
        "large values",
        _FLOAT,
        lambda g: g.values * (g.high / np.abs(g.values).max()),
        resizes=True,
    ),
    "nan-rows": Kind("has whole rows of NaN", "NaN", _FLOAT, lambda g: g.put(np.nan, g.where(0.2, -1))),
    "all-nan": Kind("is all NaN", "NaN", _FLOAT, lambda g: np.nan),
    "planted": Kind("holds the value {:g}", "constants", _NUMBER, lambda g: g.put(g.amount, g.where(0.1))),
    "scaled": Kind("is {{}} times {{}}", "magnitudes", _FLOAT, lambda g: g.values * g.amount, resizes=True),
    "shifted": Kind("is shifted by {:g}", "magnitudes", _FLOAT, lambda g: g.values + g.amount, resizes=True),
}
