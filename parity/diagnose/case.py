"""One failing cell under diagnosis, and the experiments that every stage uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from parity.compare.budgets import budget
from parity.diagnose.findings import NodeError
from parity.diagnose.jobs import Lift
from parity.measure.graphs import Graphs, Made, impossible
from parity.measure.model import Model
from parity.measure.trials import Trial, try_out
from parity.model.inputs import Inputs
from parity.names import Precision
from parity.providers.base import Target, Unavailable
from parity.report.schema import Culprit, DepthPoint, Diagnosis
from parity.running.jobs import Runtime
from parity.workers.wire import Failure

PLAIN_CPU = Target(provider="cpu", optimize=False)
_MOST_POINTS = 300


@dataclass
class Case:
    model: Model
    graphs: Graphs
    trial: Trial
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    """Filled in as things are established, so that running out of time loses none of them."""

    @property
    def precision(self) -> Precision:
        return self.trial.target.precision

    @property
    def budget(self) -> float:
        return budget(self.precision).relative

    @cached_property
    def fp32(self) -> Made | None:
        if impossible(self.model.spec, "fp32", is_torch=self.model.is_torch):
            return None
        return self.graphs.if_possible(self.model.spec.source("fp32") or "dynamo")

    @property
    def trusted(self) -> Target:
        """Where the graph does what its precision says, and nothing else."""
        is_half = self.trial.made.graph.precision in ("fp16", "bf16")
        return Target(provider="emulated" if is_half else "cpu", precision=self.precision, optimize=False)

    def attempt(self, made: Made, target: Target) -> Trial | None:
        return attempt(self.model, made, target, self.precision)

    def passes(self, made: Made, target: Target) -> Trial | None:
        trial = self.attempt(made, target)
        return trial if trial and trial.verdict.status == "pass" else None

    def is_cured_by(self, target: Target) -> bool:
        """Whether the same graph passes there, and by more than the noise around a budget."""
        other = self.passes(self.trial.made, target)
        return other is not None and (self.trial.error <= self.budget or self.trial.error > 2 * other.error)

    def lifted(self, exact: Sequence[str] | None = None) -> Made:
        """The cell's graph, emulated, with these `keep_fp32` entries or else all nodes computing exactly."""
        job = Lift(self.trial.made.path, self.fp32.path if self.fp32 else None, None if exact is None else list(exact))
        graph = self.model.host.on_cpu(job, "Rewriting the graph", self.model.limits())
        return Made(graph, self.graphs.folder / graph.name)

    def runtime(self, target: Target) -> Runtime:
        return Runtime.of(target.model_copy(update={"threads": self.model.host.threads_now()}))

    def on_sample(self, teacher: Target, trial: Trial | None = None) -> tuple[Path, Inputs, int, Runtime]:
        """The first fields of an experiment on the sample that fails worst."""
        trial = trial or self.trial
        failed = trial.verdict.failed_samples
        worst = [o.worst_sample for o in trial.verdict.outputs if o.status == "fail" and o.worst_sample is not None]
        sample = next(iter([*trial.ran.refusals, *(each for each in worst if each in failed), *failed]), 0)
        return trial.made.path, self.model.built.inputs, sample, self.runtime(teacher)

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
                if each.is_float or each.node in blamed
            ]
        )

    def show(self, points: Sequence[DepthPoint]) -> None:
        """Of a long graph, keeps the culprits and the worst point of each stretch."""
        stride = len(points) // _MOST_POINTS + 1
        self.diagnosis.depth = []
        for stretch in (points[start : start + stride] for start in range(0, len(points), stride)):
            worst = max(stretch, key=lambda point: float("inf") if point.own is None else point.own)
            self.diagnosis.depth += [point for point in stretch if point.culprit] or [worst]


def attempt(model: Model, made: Made, target: Target, judged_as: Precision) -> Trial | None:
    """An experiment on every sample. None if it could not be run."""
    try:
        trial = try_out(model, made, target, judged_as, keep=False)
    except (Failure, Unavailable):
        model.limits()
        return None
    trial.discard()
    return trial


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
