"""What the workers' experiments report."""

from dataclasses import dataclass, field
from typing import Literal

from parity.core.report import Culprit, DepthPoint


@dataclass(frozen=True)
class Loss:
    """How a format failed a value."""

    kind: Literal["overflow", "underflow", "lost digits"]
    value: float
    limit: float
    """The largest or smallest number that it holds, or for lost digits its step at that value."""


@dataclass
class NodeError:
    node: str
    op: str
    module: str | None
    source: str | None
    unit: str
    """The `keep_fp32` entry that covers it."""
    weights: int = 0
    peak: float = 0.0
    """Its largest true result."""
    own: float = 0.0
    """Its error when it is given the true inputs."""
    accumulated: float = 0.0
    measured: bool = True
    """False if it could not be run on the true inputs, which says nothing for or against it."""
    suspect: bool = False
    inherits: bool = False
    """A suspect only because it reads a value that an earlier suspect could not hold either."""
    is_float: bool = False
    symptom: str = ""
    """Of a suspect, as a phrase: "returns NaN"."""
    loss: Loss | None = None

    def culprit(self) -> Culprit:
        return Culprit(module=self.module, node=self.node, op=self.op, source=self.source, own_error=self.own)


@dataclass(frozen=True)
class Sensitivity:
    """Of one layer of a quantised graph."""

    node: NodeError
    effect: float
    """The outputs' error, in budgets, if only this layer is quantised."""
    weights: int


@dataclass(frozen=True)
class Selection:
    entries: list[str]
    nodes: list[str]
    weights_left: float | None
    nodes_left: float


@dataclass(frozen=True)
class Group:
    """Nodes that go wrong only when they run together."""

    nodes: list[NodeError]
    error: float


@dataclass(frozen=True)
class Bisected:
    groups: list[Group]
    complete: bool
    """False if part of the graph went unsearched: an experiment did not run, or the builds or the time ran out."""
    depth: list[DepthPoint]


@dataclass(frozen=True)
class Blame:
    """Where a graph departs from the model, or the model from itself."""

    culprits: list[Culprit] = field(default_factory=list)
    remark: str = ""
    """A sentence about the first culprit, or about there being none."""
    depth: list[DepthPoint] = field(default_factory=list)
