"""What the search asks of the model's worker."""

from dataclasses import dataclass
from pathlib import Path

from parity.cache.footprint import Footprint
from parity.search.space import Recipe, Space
from parity.workers.wire import Job

WORK = 6e8
"""For all the inputs of one model together, in the units of `model.branches`: about a second on one core."""
_LARGEST_TENSOR = 1 << 26


@dataclass(frozen=True)
class Cost:
    """Of the export example."""

    work: float
    overhead: float
    largest: int

    def of(self, space: Space, recipe: Recipe) -> float:
        return self.overhead + self.work * space.growth(recipe)[0]

    def allows(self, space: Space, recipe: Recipe, share: float = 1.0) -> bool:
        """Whether one input stays within this share of the work, or is not much larger than the example."""
        work, memory = space.growth(recipe)
        is_small = self.of(space, recipe) <= share * WORK and self.largest * memory <= _LARGEST_TENSOR
        return is_small or (work <= 1.6 and memory <= 2.6)


@dataclass(frozen=True)
class Explored:
    recipes: list[Recipe]
    """Of samples 1 and up. Sample 0 is the export example."""
    cost: Cost
    unreached: list[str]
    """The `file:line` of each branch in the user's code whose other side no input took."""
    footprint: Footprint


@dataclass(frozen=True)
class Explore(Job[Explored]):
    """Chooses inputs, and writes those that the reference takes, with its outputs, under the folder."""

    space: Space
    count: int | None
    """With none, as many as the model's cost allows."""
    folder: Path

    handler = "parity.search.explore:explore"
