"""One failing cell under diagnosis, and the experiments that every stage uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from parity.core.failures import Failure
from parity.core.inputs import Inputs
from parity.core.precisions import PRECISIONS, Precision, budget
from parity.diagnose.findings import NodeError
from parity.diagnose.jobs import Lift
from parity.measure.graphs import Graphs, Made, impossible
from parity.measure.model import Model
from parity.measure.trials import Trial, runtime_for, try_out
from parity.providers.base import Target, Unavailable
from parity.providers.jobs import Runtime
from parity.report.schema import Culprit, DepthPoint, Diagnosis

PLAIN_CPU = Target(provider="cpu", optimize=False)
_MOST_POINTS = 300
_SLOW_SECONDS = 3.0


@dataclass
class Case:
    model: Model
    graphs: Graphs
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
    def fp32(self) -> Made | None:
        if impossible(self.model.spec, "fp32", is_torch=self.model.is_torch):
            return None
        return self.graphs.if_possible(self.model.spec.source("fp32") or "dynamo")

    @property
    def trusted(self) -> Target:
        """Where the graph does what its precision says, and nothing else."""
        is_half = self.trial.made.graph.precision in ("fp16", "bf16")
        return Target(provider="emulated" if is_half else "cpu", precision=self.precision, optimize=False)

    @property
    def is_slow(self) -> bool:
        """Whether each experiment on the cell's provider must count."""
        return self.trial.target.row.builds_engines or self.trial.ran.seconds_per_sample > _SLOW_SECONDS

    def attempt(self, made: Made, target: Target, only: int | None = None) -> Trial | None:
        if (key := (made.graph.name, target.model_dump_json(), only)) not in self._attempts:
            self._attempts[key] = attempt(self.model, made, target, self.precision, only)
        return self._attempts[key]

    def attempt_until_it_fails(self, made: Made, target: Target) -> Trial | None:
        """Where running is what takes the time, the worst sample goes first and alone."""
        if self.is_slow and target.provider == self.trial.target.provider and not target.row.builds_engines:
            first = self.attempt(made, target, only=_worst_sample(self.trial))
            if first is None or first.failed:
                return first
        return self.attempt(made, target)

    def passes(self, made: Made, target: Target) -> Trial | None:
        trial = self.attempt_until_it_fails(made, target)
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
        """For pieces of the graph."""
        return runtime_for(self.model, target.model_copy(update={"is_piece": True}))

    def on_sample(self, teacher: Target, trial: Trial | None = None) -> tuple[Path, Inputs, int, Runtime]:
        """The first fields of an experiment on the sample that fails worst."""
        trial = trial or self.trial
        return trial.made.path, self.model.built.inputs, _worst_sample(trial), self.runtime(teacher)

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


def _worst_sample(trial: Trial) -> int:
    failed = trial.verdict.failed_samples
    worst = [o.worst_sample for o in trial.verdict.outputs if o.status == "fail" and o.worst_sample is not None]
    return next(iter([*trial.ran.refusals, *(each for each in worst if each in failed), *failed]), 0)


def attempt(model: Model, made: Made, target: Target, judged_as: Precision, only: int | None = None) -> Trial | None:
    """An experiment on every sample, or `only` one. None if it could not be run."""
    try:
        trial = try_out(model, made, target, judged_as, keep=False, only=only)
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
