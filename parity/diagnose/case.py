"""One failing cell under diagnosis, and the experiments that every stage uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from parity.core.inputs import Inputs
from parity.core.precisions import PRECISIONS, Precision, budget
from parity.core.report import Culprit, DepthPoint, Diagnosis
from parity.diagnose.requests import MakeExact
from parity.diagnose.results import NodeError
from parity.lab import ExportedGraph, Lab, Trial
from parity.providers.base import Target
from parity.providers.runtime import Runtime

_MOST_POINTS = 300
_SLOW_SECONDS = 3.0
_ENOUGH_TO_SPARE = 4


@dataclass
class Case:
    lab: Lab
    trial: Trial
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    """Filled in as things are established, so that running out of time loses none of them."""
    _attempts: dict[tuple[str, str, int | None], Trial | None] = field(default_factory=dict)

    @property
    def precision(self) -> Precision:
        return self.trial.target.precision

    @property
    def budget(self) -> float:
        return budget(self.precision).relative

    @property
    def is_autocast(self) -> bool:
        return PRECISIONS[self.precision].autocast

    @cached_property
    def fp32(self) -> ExportedGraph | None:
        return self.lab.fp32_graph()

    @cached_property
    def originals(self) -> ExportedGraph | None:
        """The graph that holds the weights before they were rounded."""
        found = self.fp32 or self.lab.reference_graph()
        return found if found and found.info.precision == "fp32" else None

    @property
    def rests_on_samples(self) -> bool:
        """Whether single calls decide the cell, rather than a loop or the user's metric."""
        metric = self.trial.verdict.metric
        return not (self.lab.spec.carry or (metric and metric.decides))

    @cached_property
    def choosing_samples(self) -> list[int] | None:
        """Those on which a fix is chosen, where the others are to verify it. Drawn samples need not be spared."""
        count, worst = len(self.trial.pairs), self.trial.worst_sample
        if not self.rests_on_samples or count < 2:
            return None
        if self.is_slow:
            return [worst]
        return sorted({worst, *range(0, count, 2)}) if count >= _ENOUGH_TO_SPARE and not self.lab.draws else None

    @property
    def trusted(self) -> Target:
        """Where the graph does what its precision says, and nothing else."""
        is_half = self.trial.graph.info.precision in ("fp16", "bf16")
        return Target(provider="emulated" if is_half else "cpu", precision=self.precision, optimize=False)

    @property
    def is_slow(self) -> bool:
        """Whether each experiment on the cell's provider must count."""
        return self.trial.target.row.builds_engines or self.trial.run.seconds_per_sample > _SLOW_SECONDS

    def attempt(self, graph: ExportedGraph, target: Target, only: int | None = None) -> Trial | None:
        if (key := (graph.info.name, target.model_dump_json(), only)) not in self._attempts:
            self._attempts[key] = self.lab.run(graph=graph, target=target, only=None if only is None else [only])
        return self._attempts[key]

    def passes(self, graph: ExportedGraph, target: Target) -> Trial | None:
        """Where running is what takes the time, the worst sample goes first and alone."""
        is_own = target.provider == self.trial.target.provider
        if self.is_slow and is_own and self.rests_on_samples and not target.row.builds_engines:
            first = self.attempt(graph, target, self.trial.worst_sample)
            if first is None or first.failed:
                return None
        trial = self.attempt(graph, target)
        return trial if trial and trial.passed else None

    def is_cured_by(self, target: Target) -> bool:
        """Whether the same graph passes there, and by more than the noise around a budget."""
        other = self.passes(self.trial.graph, target)
        return other is not None and (self.trial.error <= self.budget or self.trial.error > 2 * other.error)

    def computing_exactly(self, exact: Sequence[str] | None = None) -> ExportedGraph:
        """The cell's graph, emulated, with these `keep_fp32` entries or else all nodes computing exactly."""
        originals = self.originals.path if self.originals else None
        job = MakeExact(self.trial.graph.path, originals, None if exact is None else list(exact))
        info = self.lab.beside_provider(job, "Rewriting the graph")
        return ExportedGraph(info, self.trial.graph.path.with_name(info.name))

    def runtime(self, target: Target) -> Runtime:
        """For pieces of the graph."""
        return self.lab.runtime(target.model_copy(update={"is_piece": True}))

    def on_sample(self, teacher: Target, trial: Trial | None = None) -> tuple[Path, Inputs, int, Runtime]:
        """The first fields of an experiment on the sample that fails worst."""
        trial = trial or self.trial
        return trial.graph.path, trial.inputs, trial.worst_sample, self.runtime(teacher)

    def plot(self, errors: Sequence[NodeError]) -> None:
        blamed = {culprit.node for culprit in self.diagnosis.culprits}
        self.show(
            [
                DepthPoint(
                    node=each.node,
                    op=each.op,
                    module=each.module,
                    own=each.own,
                    accumulated=each.accumulated,
                    culprit=each.node in blamed,
                )
                for each in errors
                if (each.is_float and each.measured) or each.node in blamed
            ]
        )

    def show(self, points: Sequence[DepthPoint]) -> None:
        """Of a long graph, keeps the culprits and the worst point of each stretch."""
        stride = len(points) // _MOST_POINTS + 1
        self.diagnosis.depth = []
        for stretch in (points[start : start + stride] for start in range(0, len(points), stride)):
            worst = max(stretch, key=lambda point: float("inf") if point.own is None else point.own)
            self.diagnosis.depth += [point for point in stretch if point.culprit] or [worst]


def place(culprits: Sequence[Culprit]) -> str:
    """The first culprit as a phrase: `Mul` in `norm` (`net.py:12`)."""
    first = culprits[0]
    if first.module is None:
        where = f"node `{first.node}`"
    else:
        where = f"`{first.module}`" if first.module else "the model's own `forward`"
    phrase = f"`{first.op}` in {where}" if first.op else where
    others = len(culprits) - 1
    notes = [f"`{first.source}`"] if first.source else []
    notes += [f"and {others} more place{'s' if others > 1 else ''}"] if others else []
    return f"{phrase} ({'; '.join(notes)})" if notes else phrase
