"""The one interface that every provider implements. Importing it loads no runtime."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from parity.core.arrays import Array, Arrays
from parity.core.failures import Failure
from parity.core.precisions import PRECISIONS, Format, Precision
from parity.core.providers import PROVIDERS, Provider, ProviderRow
from parity.core.report import Proof

_SHAPE_LIKE_SIZE = 64


class Unavailable(Failure):
    """The provider cannot run on this machine. The message names the cause and the remedy."""


class LacksPrecision(Unavailable):
    """The provider works, but its device would compute this precision in another."""


class Refused(Exception):
    """The provider works, but cannot load or run this graph. The message names the node where it is known."""


class Target(BaseModel):
    """Where and how to run a graph."""

    provider: Provider
    precision: Precision = "fp32"
    options: dict[str, str] = {}
    optimize: bool = True
    disabled_optimizers: list[str] = []
    threads: int = 1
    engine_cache: Path | None = None
    """A folder that outlives the run, for engines. Other graphs and jobs use it at the same time."""
    timing_cache: Path | None = None
    """The same for kernel timings, which all graphs share."""
    is_piece: bool = False
    """The graph is part of a larger one, so it is no fault if the provider leaves all of it to the CPU."""

    @property
    def row(self) -> ProviderRow:
        return PROVIDERS[self.provider]

    @property
    def format(self) -> Format:
        return PRECISIONS[self.precision].format


class ShapeRange(BaseModel):
    """The shapes that one input will be given."""

    smallest: list[int]
    example: list[int]
    largest: list[int]
    values: list[list[int]] = []
    """For a small integer input, its flattened values in each sample: TensorRT needs them if it is used as a shape."""


def shape_ranges(all_feeds: Iterable[Arrays]) -> dict[str, ShapeRange]:
    ranges: dict[str, ShapeRange] = {}
    for feeds in all_feeds:
        for name, feed in feeds.items():
            shape = list(feed.shape)
            known = ranges.setdefault(name, ShapeRange(smallest=shape, example=shape, largest=shape))
            known.smallest = list(map(min, known.smallest, shape))
            known.largest = list(map(max, known.largest, shape))
            if feed.dtype.kind in "iub" and feed.size <= _SHAPE_LIKE_SIZE:
                known.values.append([int(value) for value in feed.flat])
    return ranges


class Session(ABC):
    """One graph, loaded on one provider. The constructor raises Unavailable or Refused."""

    proof: Proof

    @abstractmethod
    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None: ...

    @abstractmethod
    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """Every output by name, in the graph's order. Feeds have the graph's own dtypes. Raises Refused."""

    def warnings(self) -> list[str]:
        """What the runs so far have shown that their outputs do not, a sentence each."""
        return []

    @abstractmethod
    def close(self) -> None: ...

    @classmethod
    @abstractmethod
    def script(cls, graph: Path, target: Target) -> str:
        """For a reproducer: Python that loads the file `model` as the cell did, and defines `run(feeds)`.

        That returns a list of the outputs. `np` and the dict `expected` are defined already.
        """

    @classmethod
    def device_identity(cls, target: Target) -> str | None:
        """Where the row says `picks_device`: all about the device that can change a result, or None if unknown."""
        return None

    @classmethod
    def applied_passes(cls, graph: Path, target: Target) -> list[str]:
        """Where the row says `has_passes`: names for `disabled_optimizers`, likeliest first."""
        return []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
