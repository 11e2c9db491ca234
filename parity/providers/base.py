"""The one interface that every provider implements. Importing it loads no runtime."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray
from pydantic import BaseModel

from parity.names import Precision, Provider
from parity.report.schema import Proof

Array = NDArray[Any]


class Unavailable(Exception):
    """The provider cannot run on this machine. The message names the cause and the remedy."""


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
    """A folder that outlives the run, for engines and timings. Other graphs and jobs use it at the same time."""


class ShapeRange(BaseModel):
    """The shapes that one input will be given."""

    smallest: list[int]
    example: list[int]
    largest: list[int]
    values: list[list[int]] = []
    """For a small integer input, its flattened values in each sample: TensorRT needs them if it is used as a shape."""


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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
