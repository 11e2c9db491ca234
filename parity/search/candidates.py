"""The inputs that are worth trying on any model, the likeliest to show a fault first."""

import itertools
import random
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from parity.search.changes import KINDS
from parity.search.space import Change, Recipe, Space

T = TypeVar("T")
HEADROOM = 4.0
"""A narrow format that overflows on inputs up to this many times larger than the user's gets a warning."""
_SCALES = (100, 0.01, 10, 1e-4, 1000)
_SHIFTS = (100, -100)
_SMALL = (2, 3, 5, 7, 4, 8)
_LONG = (513, 129, 65, 33, 257, 1025, 2049, 4097)
_IMAGES = ((224, 224), (256, 320), (32, 32), (299, 299), (128, 96), (7, 7), (1, 1), (512, 512), (480, 640))
_NEEDS_AN_AMOUNT = ("planted", "scaled", "shifted")


def in_turn(*lists: Iterable[T]) -> Iterator[T]:
    return (each for row in itertools.zip_longest(*lists) for each in row if each is not None)


def of_sizes(space: Space, start: Recipe) -> Iterator[Recipe]:
    sides = [label for label, axis in space.axes.items() if axis.role == "side"][-2:]
    now = space.sizes(start)
    near = [
        [now[label] + more for label, more in zip(sides, each, strict=False)] for each in ((1, 3), (32, 64), (0, 1))
    ]
    images = [dict(zip(sides, each, strict=False)) for each in (*near, *_IMAGES)] if sides else []
    alone = [[{label: size} for size in _ladder(space, label)] for label in space.axes]
    return (lightened(space, start, sizes) for sizes in in_turn(images, *alone))


def _ladder(space: Space, label: str) -> Iterator[int]:
    axis = space.axes[label]
    size, largest = axis.example, (axis.declared[1] if axis.declared else None) or 1
    if axis.role == "batch":
        return iter((1, 3, 8, 17, 65, largest - 1, 1025))
    near = (size + 1, 2 * size, size - 1, size + 2, size + 4, largest - 1, (size + largest) // 2 | 1)
    return in_turn((1, *_SMALL), near, _LONG if axis.role == "length" else ())


def lightened(space: Space, start: Recipe, sizes: Mapping[str, int]) -> Recipe:
    """With these sizes and, if they are large, the smallest batch that the user has."""
    recipe = space.resized(start, {label: max(size, 1) for label, size in sizes.items()})
    batches = {
        label: min(axis.seen) for label, axis in space.axes.items() if axis.role == "batch" and label not in sizes
    }
    return space.resized(recipe, batches) if space.growth(recipe)[0] > 4 else recipe


def of_values(space: Space, start: Recipe) -> Iterator[Recipe]:
    changes = (change for kind in KINDS if kind not in _NEEDS_AN_AMOUNT for change in changes_of(space, kind))
    return (Recipe(start.sizes, (change,)) for change in changes)


def of_magnitudes(space: Space, start: Recipe) -> Iterator[Recipe]:
    amounts = [("scaled", each) for each in (HEADROOM, *_SCALES)] + [("shifted", each) for each in _SHIFTS]
    rows = [changes_of(space, kind, amount) for kind, amount in amounts]
    return (Recipe(start.sizes, (change,)) for change in in_turn(*rows))


def changes_of(space: Space, kind: str, amount: float = 0) -> list[Change]:
    """On all the inputs that it suits at once, and then on each alone."""
    names = [name for name, domain in space.domains.items() if domain.suits(KINDS[kind])]
    groups = dict.fromkeys([tuple(names), *((name,) for name in names[:4])])
    return [Change(kind, group, amount) for group in groups if group]


def at_random(space: Space) -> Iterator[Recipe]:
    """Sizes and changes together, without end."""
    draw = random.Random(space.seed)
    changes = [change for kind in KINDS if kind not in _NEEDS_AN_AMOUNT for change in changes_of(space, kind)]
    for seed in itertools.count(1):
        sizes = {}
        for label, axis in space.axes.items():
            least, most = axis.declared or (1, None)
            most = most or max(2 * max(axis.seen), 16)
            sizes[label] = draw.choice([axis.example, least, draw.randint(least, most), draw.randint(least, most)])
        chosen = draw.sample(changes, min(len(changes), draw.choice([0, 1, 1, 2])))
        yield space.resized(Recipe(changes=tuple(chosen), seed=seed), sizes)
