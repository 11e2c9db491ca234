"""The inputs that a model might be given, a recipe for one of them, and whether that lies inside the declared ones."""

import math
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from parity.config.schema import InputSpec
from parity.core.arrays import Array, Arrays, digest_arrays
from parity.core.inputs import Inputs
from parity.core.words import listed
from parity.model import fill
from parity.search.changes import KINDS, Given, Kind, Role

_ORDINARY = (0.1, 6.0)
"""With no `range`, the sizes that a float input's largest value may have."""


@dataclass(frozen=True)
class Change:
    kind: str
    """A key of `KINDS`."""
    inputs: tuple[str, ...]
    amount: float = 0.0

    def __str__(self) -> str:
        subject = listed(f"`{name}`" for name in self.inputs)
        words = KINDS[self.kind].words.format(self.amount)
        if self.kind == "scaled":
            words = words.format(
                *((f"{self.amount:g}", "larger") if self.amount > 1 else (f"{1 / self.amount:.5g}", "smaller"))
            )
        return f"{'each of ' * (len(self.inputs) > 1)}{subject} {words}"


@dataclass(frozen=True)
class Recipe:
    sizes: tuple[tuple[str, int], ...] = ()
    """The axes whose sizes are not the export example's."""
    changes: tuple[Change, ...] = ()
    seed: int = 0

    @property
    def resizes_values(self) -> bool:
        return any(KINDS[change.kind].resizes for change in self.changes)


@dataclass(frozen=True)
class Axis:
    role: str
    """`batch`, `side` of an image, or `length`."""
    seen: list[int]
    """In each of the user's samples."""
    declared: tuple[int, int | None] | None
    """The smallest and the largest size that the config promises. None for an axis that only its samples show."""

    @property
    def example(self) -> int:
        return self.seen[0]


@dataclass(frozen=True)
class Domain:
    role: Role
    low: float
    high: float
    drawn: InputSpec | None
    """None for the user's own values, of which any variation lies outside the declared inputs."""
    allow_nan: bool = False
    is_padding: bool = False
    """A tokeniser's mask among the user's samples: integers, with every row true from its start."""

    @property
    def is_open(self) -> bool:
        """A drawn float with no `range`."""
        return self.role == "float" and self.drawn is not None and not self.drawn.range

    def suits(self, kind: Kind) -> bool:
        lacking = {"NaN": not self.allow_nan, "ends of ranges": self.is_open, "large values": not self.is_open}
        return (
            self.role in kind.roles and not lacking.get(kind.family) and not (self.is_padding and kind.masks_the_start)
        )

    def holds(self, values: Array) -> bool:
        numbers = values[~np.isnan(values)] if self.allow_nan else values
        if self.is_open:
            peak = np.abs(numbers).max(initial=0)
            return bool(not peak or _ORDINARY[0] <= peak <= _ORDINARY[1])
        return bool(((self.low <= numbers) & (numbers <= self.high)).all())


@dataclass(frozen=True)
class Space:
    inputs: Inputs
    axes: dict[str, Axis]
    domains: dict[str, Domain]
    """Of the inputs whose values may be changed."""
    seed: int

    @classmethod
    def of(cls, inputs: Inputs, specs: Mapping[str, InputSpec], dims: Mapping[str, list[int]], seed: int) -> "Space":
        samples, axes = [inputs.sample(index) for index in range(inputs.count)], dict[str, Axis]()
        for name, labels in inputs.axes.items():
            for at, label in labels.items():
                seen = [sample[name].shape[at] for sample in samples if at < sample[name].ndim]
                role = "batch" if not at and samples[0][name].ndim > 1 else "length"
                role = "side" if at > 1 and samples[0][name].ndim > 3 and sum(each > 1 for each in labels) > 1 else role
                promised = (min(dims[label]), max(dims[label])) if label in dims else (1, None)
                is_named = name in specs and label in (specs[name].shape or []) and not specs[name].file
                if label not in axes or not is_named:
                    axes[label] = Axis(role, seen, promised if is_named else None)
        names = [
            name for name in inputs.names if name not in inputs.constants and samples[0][name].dtype.kind in "fiub"
        ]
        return cls(inputs, axes, {name: _domain(specs.get(name), (s[name] for s in samples)) for name in names}, seed)

    def sizes(self, recipe: Recipe) -> dict[str, int]:
        return {label: axis.example for label, axis in self.axes.items()} | dict(recipe.sizes)

    def resized(self, recipe: Recipe, sizes: Mapping[str, int]) -> Recipe:
        merged = self.sizes(recipe) | dict(sizes)
        return replace(recipe, sizes=tuple(each for each in merged.items() if each[1] != self.axes[each[0]].example))

    def growth(self, recipe: Recipe) -> tuple[float, float]:
        """Beside the example, at most: of the work, and of the largest tensor, which attention makes quadratic."""
        sizes, found = self.sizes(recipe), []
        for labels in filter(None, self.inputs.axes.values()):
            ratios = [(sizes[each] / max(self.axes[each].example, 1), self.axes[each].role) for each in labels.values()]
            squared = (ratio**2 if ratio > 1 and role != "batch" else ratio for ratio, role in ratios)
            found.append((math.prod(ratio for ratio, _ in ratios), math.prod(squared)))
        return max((work for work, _ in found), default=1.0), max((most for _, most in found), default=1.0)

    def arrays(self, recipe: Recipe) -> dict[str, Array]:
        sizes, made = self.sizes(recipe), {}
        for name, values in self.inputs.sample(0).items():
            shape = [sizes.get(self.inputs.axes[name].get(at, ""), size) for at, size in enumerate(values.shape)]
            random = np.random.default_rng([self.seed, recipe.seed, zlib.crc32(name.encode())])
            domain = self.domains.get(name)
            values = fill.drawn(domain.drawn, shape, random) if domain and domain.drawn else fill.tiled(values, shape)
            for change in (each for each in recipe.changes if name in each.inputs and values.size):
                values = _changed(values, change, self.domains[name], random)
            made[name] = values
        return made

    def is_declared(self, recipe: Recipe) -> bool:
        for label, size in recipe.sizes:
            promised = self.axes[label].declared
            if not promised or not promised[0] <= size <= (promised[1] or size):
                return False
        changed = {name for change in recipe.changes for name in change.inputs}
        arrays = self.arrays(recipe) if changed else {}
        return all(self.domains[name].drawn and self.domains[name].holds(arrays[name]) for name in changed)


def _domain(spec: InputSpec | None, samples: Iterable[Array]) -> Domain:
    arrays, drawn = list(samples), spec if spec and not spec.file else None
    is_float, allow_nan = arrays[0].dtype.kind == "f", bool(spec and spec.allow_nan)
    if drawn and is_float:
        low, high = np.array(drawn.range or (1 - _ORDINARY[1], _ORDINARY[1] - 1), arrays[0].dtype)
        return Domain("float", float(low), float(np.nextafter(high, low) if drawn.range else high), drawn, allow_nan)
    if drawn:
        first, past = map(math.ceil, drawn.range or (0, 2))
        return Domain("mask" if (first, past) == (0, 2) else "integer", first, past - 1, drawn)
    finite = [each[np.isfinite(each)] for each in arrays]
    ends = [float(end) for each in finite if each.size for end in (each.min(), each.max())] or [0.0]
    if all(((each == 0) | (each == 1)).all() for each in arrays) and (max(ends) or not is_float):
        is_padding = all(each.dtype.kind == "i" and each.ndim == 2 and each[:, :1].all() for each in arrays)
        return Domain("mask", 0, 1, None, is_padding=is_padding)
    return Domain("float" if is_float else "integer", min(ends), max(ends), None, allow_nan)


@np.errstate(all="ignore")
def _changed(values: Array, change: Change, domain: Domain, random: np.random.Generator) -> Array:
    kind, is_bounded = KINDS[change.kind], domain.role != "float" or bool(domain.drawn and domain.drawn.range)
    low, high = domain.low, domain.high
    new = np.broadcast_to(kind.apply(Given(values, low, high, change.amount, random)), values.shape)
    return np.array(np.clip(new, low, high) if is_bounded and not kind.resizes else new).astype(values.dtype)


def digest(arrays: Arrays) -> int:
    """Stands for an input in a finding's `sizes`, the same on any revision."""
    return int(digest_arrays([arrays])[:12], 16)
