"""What the stages ask of the probes, in workers."""

from dataclasses import dataclass
from pathlib import Path

from parity.core.arrays import Array
from parity.core.inputs import Inputs
from parity.core.precisions import Precision
from parity.diagnose.results import Bisected, Blame, NodeError, Selection, Sensitivity
from parity.graph.info import GraphInfo, TracerWarning
from parity.providers.runtime import Runtime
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
    exact_teacher: bool = False
    """It computes exactly, instead of in the graph's own precision."""
    fp32: Path | None = None
    builds: int | None = None
    """The most sessions to open on the student. With a limit, accumulated errors are not measured."""

    handler = "parity.diagnose.probes.own_error:measure"


@dataclass(frozen=True)
class Sensitivities(OnSample, Job[list[Sensitivity]]):
    fp32: Path | None
    precision: Precision
    samples: list[int]
    error: float
    """The cell's, in budgets."""
    views: list[str]
    """Those in which the cell fails."""
    seconds: float

    handler = "parity.diagnose.probes.sensitivity:measure_layers"


@dataclass(frozen=True)
class Bisect(OnSample, Job[Bisected]):
    student: Runtime
    threshold: float
    builds: int
    seconds: float
    plot: bool

    handler = "parity.diagnose.probes.bisection:search"


@dataclass(frozen=True)
class Reproduce(OnSample, Job[None]):
    nodes: list[str]
    student: Runtime
    into: Path

    handler = "parity.diagnose.probes.reproducer:write"


@dataclass(frozen=True)
class FindDivergence(OnSample, Job[Blame]):
    """Runs beside the model: where does the graph stop computing what PyTorch does?"""

    tolerance: float
    example_is_right: bool
    tracer_warnings: list[TracerWarning]
    seconds: float

    handler = "parity.diagnose.probes.divergence:first_divergence"


@dataclass(frozen=True)
class CompareGraphs(OnSample, Job[Blame]):
    """The same for a bare ONNX file."""

    tolerance: float
    reference: Path

    handler = "parity.diagnose.probes.two_graphs:first_divergence"


@dataclass(frozen=True)
class FindUnsteady(Job[Blame]):
    """Runs beside the model: which modules give two results for one input?"""

    handler = "parity.diagnose.probes.unsteady:locate"


@dataclass(frozen=True)
class MakeExact(Job[GraphInfo]):
    graph: Path
    fp32: Path | None
    exact: list[str] | None
    """`keep_fp32` entries. None means every node."""

    handler = "parity.diagnose.probes.exact:write"


@dataclass(frozen=True)
class Select(Job[Selection]):
    """The config's `keep_fp32` with these entries behind it, as few globs."""

    graph: Path
    given: list[str]
    added: list[str]

    def run(self) -> Selection:
        from parity.graph import files, selection

        model = files.load(self.graph)
        entries = list(dict.fromkeys([*self.given, *selection.shortened(model, self.added)]))
        nodes = dict.fromkeys(name for each in selection.selected(model, entries).values() for name in each)
        weights = selection.weights(model)
        left, total = sum(size for name, size in weights.items() if name not in nodes), sum(weights.values())
        return Selection(entries, list(nodes), left / total if total else None, 1 - len(nodes) / len(weights))
