"""What the search and diagnosis may do with a cell: run it, changed so, on these inputs. See `run.cell_lab`."""

import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from parity.compare.pairs import Pair, Verdict
from parity.config.schema import ModelSpec
from parity.core.arrays import Arrays
from parity.core.budgets import Noise
from parity.core.inputs import Inputs
from parity.graph.info import GraphInfo
from parity.providers.base import Target
from parity.providers.run_graph import RunResult
from parity.providers.runtime import Runtime
from parity.workers.wire import Job

T = TypeVar("T")
PLAIN_CPU = Target(provider="cpu", optimize=False)


@dataclass(frozen=True)
class ExportedGraph:
    info: GraphInfo
    path: Path
    reused: tuple[str, ...] = ()
    """The steps that came from the cache."""


@dataclass(frozen=True)
class Trial:
    """One graph's run on one provider, judged against the reference."""

    graph: ExportedGraph
    target: Target
    run: RunResult
    inputs: Inputs
    """The lab's, or the steps of the loop that failed."""
    folder: Path
    pairs: list[Pair]
    verdict: Verdict
    reused: bool

    @property
    def failed(self) -> bool:
        return self.verdict.status == "fail"

    @property
    def passed(self) -> bool:
        return self.verdict.status == "pass"

    @property
    def error(self) -> float:
        """The worst output's relative error."""
        errors = [output.whole_error for output in self.verdict.outputs if output.status != "inconclusive"]
        errors += [None for _ in self.run.refusals]
        return max((float("inf") if error is None else error for error in errors), default=0.0)

    @property
    def share_of_budget(self) -> float:
        """How much it uses of what it is allowed, in the figure that decides."""
        if (metric := self.verdict.metric) and metric.decides:
            return max(metric.drop, 0.0) / metric.max_drop if metric.max_drop else float(metric.drop > 0) * 2
        return max(((each.rel_error or 0.0) / each.budget for each in self.verdict.outputs if each.budget), default=0.0)

    @property
    def worst_sample(self) -> int:
        failed = self.verdict.failed_samples
        worst = [output.worst_sample for output in self.verdict.outputs if output.status == "fail"]
        return next(iter([*self.run.refusals, *(each for each in worst if each in failed), *failed]), 0)

    def discard(self) -> None:
        """Frees the disk of its outputs. `pairs` cannot be read afterwards."""
        shutil.rmtree(self.folder, ignore_errors=True)


class Lab(Protocol):
    """Inside `within`, any method raises OutOfTime once the time is used up."""

    spec: ModelSpec
    """With the cell's overrides in it."""
    target: Target
    inputs: Inputs
    is_torch: bool
    is_steady: bool
    """Whether the reference gives the same result twice."""
    is_decided_by_metric: bool
    """Whether the config has the user's metric take the place of the numeric budget."""
    draws: bool
    """Whether its samples are all drawn, so that there can be any number more."""

    def run(
        self,
        *,
        graph: ExportedGraph | None = None,
        keep_fp32: Sequence[str] | None = None,
        target: Target | None = None,
        only: Sequence[int] | None = None,
    ) -> Trial | None:
        """The cell with what is given in place of its own, on every sample or `only` some. None if it cannot be run."""

    def on(self, inputs: Inputs) -> "Lab":
        """The same cell on other samples."""

    def more_samples(self, samples: Iterable[Arrays], *, after_all: bool = False) -> tuple[Inputs, list[int | None]]:
        """A set with these behind the export example, or `after_all` of the cell's samples, and the index of each.

        One that could not be the user's, as the reference refuses it, has none.
        """

    def new_samples(self) -> list[Arrays]:
        """A few like its own that it does not have: drawn afresh, or else variations on the user's."""

    def outputs(self, samples: Sequence[int]) -> AbstractContextManager[tuple[dict[int, Pair], Collection[int]]]:
        """Runs the cell without judging it: each sample's pair, and those that it refused. Raises Failure."""

    def rerun(self, sample: int, noise: Noise) -> Arrays | None:
        """Of the reference, with noise in place of rounding."""

    def graph(self) -> ExportedGraph | None:
        """The cell's own, unless it cannot be made."""

    def fp32_graph(self, exporter: str | None = None, *, optimize: bool = True) -> ExportedGraph | None:
        """By default, as the config has it exported."""

    def reference_graph(self) -> ExportedGraph | None:
        """What stands in for PyTorch where there is none."""

    def runtime(self, target: Target) -> Runtime:
        """For a job that opens sessions of its own."""

    def beside_model(self, job: Job[T], doing: str) -> T:
        """Runs the job in a copy of the worker that holds the model. Raises Failure."""

    def beside_provider(self, job: Job[T], doing: str, target: Target = PLAIN_CPU) -> T:
        """Runs the job in a worker that can use this provider. Raises Failure."""

    def within(self, seconds: float) -> AbstractContextManager[None]: ...

    def seconds_left(self) -> float: ...
