"""One revision of one model, built in a worker that stays alive for exports and reruns."""

import contextlib
import functools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from parity import arrays
from parity.arrays import Arrays
from parity.cache.store import Cache
from parity.compare.judge import Pair, Verdict, judge
from parity.config.project import Declared
from parity.measure.host import Host
from parity.model.inputs import Inputs
from parity.model.jobs import Build, Built, Hold, Rerun, RunSamples, Tree
from parity.workers.wire import Failure, Job
from parity.workers.worker import GIB, Limits, Worker

T = TypeVar("T")
_MEMORY_PER_WEIGHT_BYTE = 6
_NUDGED_RERUNS = 3


class OutOfTime(Failure):
    pass


@dataclass(frozen=True)
class Setting:
    """What all models of one revision share."""

    host: Host
    cache: Cache | None
    tree: Tree
    strict_rules: bool = True
    live: Path | None = None


class Model:
    built: Built
    identity: str | None
    _worker: Worker

    def __init__(self, setting: Setting, declared: Declared, folder: Path, given: Inputs | None) -> None:
        self.host, self.cache, self.home = setting.host, setting.cache, setting.tree.home
        self.declared, self.spec, self.folder = declared, declared.spec, folder
        self.is_torch = bool(self.spec.factory or setting.live)
        self._deadline = float("inf")
        self._reruns: dict[tuple[float | None, int], list[Arrays] | None] = {}
        threads = max(1, self.host.cores // self.host.side_by_side)
        self._build = Build(
            declared, setting.tree, folder, threads, bool(self.cache), setting.strict_rules, given, setting.live
        )

    @classmethod
    @contextlib.contextmanager
    def open(cls, setting: Setting, declared: Declared, folder: Path, given: Inputs | None = None) -> Iterator["Model"]:
        """Raises Failure if the model cannot be built or run. The folder outlives the model."""
        model = cls(setting, declared, folder, given)
        with setting.host.model_worker(with_torch=model.is_torch or bool(declared.spec.samples)) as worker:
            worker.call(model._build, "Building the model", model.limits())
            # Exports start from a model that has seen the example alone, as the user's do. A table that grew to fit
            # the other samples would otherwise hide that the graph cannot grow it.
            with worker.fork() as model._worker:
                model.built = worker.call(RunSamples(), "Running the model", model.limits())
                model.identity = model._worker.call(Hold(model.built), "Reading the weights", model.limits())
                with setting.host.reserve(_MEMORY_PER_WEIGHT_BYTE * model.built.weight_bytes):
                    yield model

    def limits(self) -> Limits:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime("Time ran out.")
        memory = self.spec.memory_limit * GIB if self.spec.memory_limit else self.host.memory
        return Limits(min(self.spec.timeout, left), memory)

    @contextlib.contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """All jobs in the block share this time. Raises OutOfTime when it is used up."""
        self._deadline = time.monotonic() + seconds
        try:
            yield
        except Failure:
            self.limits()
            raise
        finally:
            self._deadline = float("inf")

    def in_copy(self, job: Job[T], doing: str) -> T:
        """Runs the job beside the model, which it cannot change."""
        return self._worker.once(job, doing, self.limits())

    def on_gpu(self, job: Job[T], doing: str) -> T:
        """The same, with a GPU in sight. That takes a second build, which must give the same reference."""
        folder = self.folder / "on-gpu"
        with self.host.gpu() as gpu, self.host.model_worker(with_torch=True, gpu=gpu) as worker:
            build = replace(self._build, folder=folder, identify=False, given=self.built.inputs)
            worker.call(build, doing, self.limits())
            worker.call(Hold(self.built), doing, self.limits())
            if agreement([arrays.sample(folder / "reference", 0)], [self.reference(0)]).status == "fail":
                raise Failure("Built a second time, the model gives other outputs.")
            return worker.call(job, doing, self.limits())

    def reference(self, index: int) -> Arrays:
        return arrays.sample(self.folder / "reference", index)

    @functools.cached_property
    def consistency(self) -> Verdict:
        """The first sample's second run, held against its first."""
        return agreement([arrays.sample(self.folder / "again", 0)], [self.reference(0)])

    def probes(self, count: int) -> "Probes":
        return Probes(self, count)

    def rerun(self, noise: float | None, seed: int) -> list[Arrays] | None:
        if (noise, seed) not in self._reruns:
            into, count = self.folder / f"rerun-{noise}-{seed}", self.built.inputs.count
            try:
                self.in_copy(Rerun(into, count, noise, seed), "Rerunning the model")
                self._reruns[noise, seed] = [arrays.sample(into, index) for index in range(count)]
            except Failure:
                self.limits()
                self._reruns[noise, seed] = None
        return self._reruns[noise, seed]


@dataclass(frozen=True)
class Probes:
    model: Model
    count: int

    def exact(self) -> Sequence[Arrays] | None:
        run = self.model.rerun(None, 0)
        return run and run[: self.count]

    def nudged(self, level: float) -> Sequence[Sequence[Arrays]] | None:
        runs = (self.model.rerun(level, seed) for seed in range(_NUDGED_RERUNS))
        return [run[: self.count] for run in runs if run]


def agreement(results: Sequence[Arrays], references: Sequence[Arrays]) -> Verdict:
    """Whether two runs in fp32 differ by more than rounding."""
    return judge([Pair(old, new, {}) for new, old in zip(results, references, strict=True)], "fp32", {})
