"""The experiments that run in workers."""

from dataclasses import dataclass
from pathlib import Path

from parity.arrays import Array
from parity.core.inputs import Inputs
from parity.core.precisions import Precision
from parity.diagnose.findings import Bisected, Located, NodeError
from parity.graph.info import Graph, TracerWarning
from parity.providers.jobs import Runtime
from parity.workers.wire import Job


@dataclass(frozen=True)
class OnSample:
    graph: Path
    inputs: Inputs
    sample: int
    teacher: Runtime
    """Computes the true tensors."""

    def feeds(self, sample: int | None = None) -> dict[str, Array]:
        """Not yet cast to the graph's types, as that may be where a value is lost."""
        from parity.graph import files
        from parity.graph.binding import Binding

        arrays = self.inputs.sample(self.sample if sample is None else sample)
        return {name: arrays[source] for name, source in Binding(files.load(self.graph), self.inputs).sources.items()}


@dataclass(frozen=True)
class OwnErrors(OnSample, Job[list[NodeError]]):
    student: Runtime
    threshold: float
    """A node whose own error is above this is a suspect."""
    closely: Precision | None = None
    """Also judge each result as an output of this precision, for faults that one norm does not show."""
    lifted: bool = False
    """The teacher computes exactly, instead of in the graph's own precision."""
    fp32: Path | None = None
    builds: int | None = None
    """The most sessions to open on the student. With a limit, accumulated errors are not measured."""

    def run(self) -> list[NodeError]:
        from parity.diagnose import own_error

        return own_error.measure(self)


@dataclass(frozen=True)
class Bisect(OnSample, Job[Bisected]):
    student: Runtime
    threshold: float
    builds: int
    seconds: float
    plot: bool

    def run(self) -> Bisected:
        from parity.diagnose import bisection

        return bisection.search(self)


@dataclass(frozen=True)
class Reproduce(OnSample, Job[None]):
    nodes: list[str]
    student: Runtime
    into: Path

    def run(self) -> None:
        from parity.diagnose import reproducer

        reproducer.write(self)


@dataclass(frozen=True)
class FindDeparture(OnSample, Job[Located]):
    """Runs beside the model: where does the graph stop computing what the reference does?"""

    tolerance: float
    example_is_right: bool
    tracer_warnings: list[TracerWarning]
    seconds: float
    reference: Path | None = None
    """For a bare ONNX file: the graph that stands in for PyTorch."""

    def run(self) -> Located:
        if self.reference:
            from parity.diagnose import two_graphs

            return two_graphs.locate(self, self.reference)
        from parity.diagnose import departure

        return departure.locate(self)


@dataclass(frozen=True)
class FindUnsteady(Job[Located]):
    """Runs beside the model: which modules give two results for one input?"""

    def run(self) -> Located:
        from parity.diagnose import unsteady

        return unsteady.locate()


@dataclass(frozen=True)
class Lift(Job[Graph]):
    graph: Path
    fp32: Path | None
    exact: list[str] | None
    """`keep_fp32` entries. None means every node."""

    def run(self) -> Graph:
        from parity.diagnose import lift
        from parity.graph import adopt, files, origins

        model, folder = files.load(self.graph), self.graph.parent
        originals = lift.original_constants(model, files.load(self.fp32), folder) if self.fp32 else {}
        chosen = origins.selected(model, self.exact or []).values()
        exact = None if self.exact is None else {name for nodes in chosen for name in nodes}
        return adopt.stored(lift.lift(model, originals, exact), folder)


@dataclass(frozen=True)
class SelectNodes(Job[list[str]]):
    graph: Path
    patterns: list[str]

    def run(self) -> list[str]:
        from parity.graph import files, origins

        chosen = origins.selected(files.load(self.graph), self.patterns).values()
        return list(dict.fromkeys(name for nodes in chosen for name in nodes))
