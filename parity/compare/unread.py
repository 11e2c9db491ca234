"""Takes out of a comparison what the config says nobody reads: ignored outputs, and masked positions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from parity.compare.pairs import Pair, Reruns
from parity.config.schema import OutputRule
from parity.core.arrays import Array, Arrays
from parity.core.budgets import Noise

Axes = tuple[int, ...]
"""For each axis of a mask, the output's axis that it runs along."""


class Unread:
    def __init__(self, pairs: Sequence[Pair], rules: Mapping[str, OutputRule]) -> None:
        self._pairs = pairs
        self._ignored = {name for name, rule in rules.items() if rule.ignore}
        masks = {name: rule.mask for name, rule in rules.items() if rule.mask and not rule.ignore}
        placed = {name: _place(pairs, name, mask) for name, mask in masks.items()}
        self._masks = {name: (masks[name], axes) for name, axes in placed.items() if axes is not None}
        self.warnings = [
            f"`{masks[name]}` does not fit the axes of `{name}`, so it masks nothing there."
            for name, axes in placed.items()
            if axes is None
        ]

    def pairs(self) -> Sequence[Pair]:
        return [
            Pair(self._read(pair.reference, pair), self._read(pair.result, pair), pair.inputs) for pair in self._pairs
        ]

    def reruns(self, whole: Reruns) -> Reruns:
        def rerun(sample: int, noise: Noise) -> Arrays | None:
            outputs = whole(sample, noise)
            return outputs and self._read(outputs, self._pairs[sample])

        return rerun

    def _read(self, outputs: Arrays, pair: Pair) -> Arrays:
        return _Read(outputs, pair, self._ignored, self._masks) if self._ignored or self._masks else outputs


@dataclass(frozen=True, eq=False)
class _Read(Mapping[str, Array]):
    """Masked positions are zero, so shapes and indices stay as the user knows them."""

    outputs: Arrays
    pair: Pair
    ignored: set[str]
    masks: Mapping[str, tuple[str, Axes]]

    def __getitem__(self, name: str) -> Array:
        if name in self.ignored:
            raise KeyError(name)
        values = self.outputs[name]
        if name not in self.masks or values.shape != np.shape(self.pair.reference.get(name, ())):
            return values
        mask, axes = self.masks[name]
        others = tuple(axis for axis in range(values.ndim) if axis not in axes)
        return np.where(np.expand_dims(self.pair.inputs[mask] != 0, others), values, np.zeros((), values.dtype))

    def __contains__(self, name: object) -> bool:
        return name in self.outputs and name not in self.ignored

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.outputs if name not in self.ignored)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _place(pairs: Sequence[Pair], name: str, mask: str) -> Axes | None:
    """The first axes of the output, in order, that have the mask's sizes in every sample."""
    having = [pair for pair in pairs if name in pair.reference]
    if not all(mask in pair.inputs for pair in having):
        return None
    shapes = [(pair.inputs[mask].shape, pair.reference[name].shape) for pair in having]
    ranks = {(len(small), len(large)) for small, large in shapes}
    for axes in combinations(range(len(shapes[0][1])), len(shapes[0][0])) if len(ranks) == 1 else ():
        if all(size in (1, large[axis]) for small, large in shapes for size, axis in zip(small, axes, strict=True)):
            return axes
    return None
