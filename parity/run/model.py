"""One revision of one model, built in a worker that stays alive for exports and reruns."""

import contextlib
import functools
import shutil
import time
import uuid
from collections.abc import Iterator
from copy import copy as shallow_copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from parity.cache.footprint import Footprint, measure
from parity.cache.store import Cache, key_of
from parity.compare.judge import agreement
from parity.config.project import Declared
from parity.config.schema import ModelSpec
from parity.core import arrays
from parity.core.arrays import Arrays
from parity.core.budgets import Noise
from parity.core.failures import Failure, NeedsGpu, OutOfTime
from parity.core.inputs import Inputs
from parity.lab import ExportedGraph
from parity.model.requests import AdoptSamples, Build, BuildOnGpu, BuiltModel, Rerun, RunSamples, Tree
from parity.providers.nvidia import gpus
from parity.run.host import Host
from parity.workers.wire import Job
from parity.workers.worker import GIB, Limits, Worker

T = TypeVar("T")
_MEMORY_PER_WEIGHT_BYTE = 6


@dataclass(frozen=True)
class RevisionContext:
    """What all models of one revision share."""

    host: Host
    cache: Cache | None
    tree: Tree
    strict_rules: bool = True
    live: Path | None = None


class Model:
    built: BuiltModel
    inputs: Inputs
    """The samples that are run: the user's, unless this is a view on others."""
    identity: str | None
    _worker: Worker

    def __init__(self, context: RevisionContext, declared: Declared, folder: Path) -> None:
        self.host, self.cache, self.home = context.host, context.cache, context.tree.home
        self.declared, self.folder = declared, folder
        self.spec = declared.spec.model_copy(update={"overrides": []})
        self.is_torch = bool(self.spec.factory or context.live)
        self.graphs: dict[str, ExportedGraph | Failure] = {}
        """Each export and conversion so far, by what went into it, and the limits that it ran under."""
        self.graph_limits: dict[str, Limits] = {}
        self.scores: dict[str, tuple[float | None, float | None]] = {}
        """Of the reference, by each metric so far."""
        self._deadline = float("inf")
        self._reruns: dict[tuple[Path, Noise], Path | None] = {}
        self._digests: Footprint = {}
        threads = max(1, self.host.cores // self.host.side_by_side)
        self._build = Build(
            declared, context.tree, folder, threads, bool(self.cache), context.strict_rules, live=context.live
        )

    @classmethod
    @contextlib.contextmanager
    def open(cls, context: RevisionContext, declared: Declared, folder: Path) -> Iterator["Model"]:
        """Raises Failure if the model cannot be built or run. The folder outlives the model."""
        model, failure = cls(context, declared, folder), NeedsGpu()
        for build in model._ways_to_build():
            model._build = build
            with contextlib.ExitStack() as workers:
                try:
                    model._start(workers)
                except NeedsGpu as error:
                    failure = error
                    shutil.rmtree(folder, ignore_errors=True)
                    continue
                with context.host.reserve(_MEMORY_PER_WEIGHT_BYTE * model.built.weight_bytes):
                    yield model
                return
        raise model.explained(failure)

    def _ways_to_build(self) -> Iterator[Build]:
        """The later ones are for code that asks for CUDA. Few need it to be real."""
        plain = self._build
        yield plain
        if self.host.gpus:
            yield replace(plain, cuda="redirected")
        if self.host.gpus and self.spec.factory:
            packed = self.folder.with_suffix(".pickle")
            packed.parent.mkdir(parents=True, exist_ok=True)
            with self._gpu_worker() as worker:
                worker.call(BuildOnGpu(replace(plain, cuda="real"), packed), "Building the model", self.limits())
            yield replace(plain, cuda="redirected", live=packed, identify=False)

    def _start(self, workers: contextlib.ExitStack) -> None:
        worker = workers.enter_context(self.host.model_worker(with_torch=self.is_torch or bool(self.spec.samples)))
        worker.call(self._build, "Building the model", self.limits())
        # Exports start from a model that has seen the example alone, as the user's do. A table that grew to fit
        # the other samples would otherwise hide that the graph cannot grow it.
        self._worker = workers.enter_context(worker.fork())
        self.built = worker.call(RunSamples(), "Running the model", self.limits())
        self.inputs = self.built.inputs
        self.identity = self._worker.call(AdoptSamples(self.built), "Reading the weights", self.limits())

    def with_settings(self, spec: ModelSpec) -> "Model":
        """The same built model, with the settings of one cell."""
        view = shallow_copy(self)
        view.spec = spec
        return view

    def with_declaration(self, declared: Declared) -> "Model":
        """It may differ only in what has no part in building the model."""
        view = shallow_copy(self)
        view.declared = declared
        return view

    def with_inputs(self, inputs: Inputs) -> "Model":
        view = shallow_copy(self)
        view.inputs = inputs
        return view

    def is_current(self, footprint: Footprint) -> bool:
        """Whether the files and variables that a cached step depended on are still the same."""
        self._digests.update(measure(footprint.keys() - self._digests.keys(), self.home))
        return all(self._digests[key] == digest for key, digest in footprint.items())

    @property
    def asks_for_cuda(self) -> bool:
        return self._build.cuda != "hidden"

    def explained(self, failure: NeedsGpu) -> NeedsGpu:
        if self.host.gpus:
            return failure
        cause = f" {gpus.the_driver().problem}" if gpus.is_there() else ""
        return NeedsGpu(
            f"{failure} This code asks for CUDA, and this machine has no GPU that can be used.{cause} Run the check on "
            "a GPU runner, or choose the device with `torch.cuda.is_available()`."
        )

    @contextlib.contextmanager
    def _gpu_worker(self) -> Iterator[Worker]:
        with self.host.gpu(self.host.gpus) as gpu, self.host.model_worker(with_torch=True, gpu=gpu) as worker:
            yield worker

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

    @contextlib.contextmanager
    def unless_it_fails(self) -> Iterator[None]:
        """Swallows a Failure in the block, but for one that comes of running out of time."""
        try:
            yield
        except Failure:
            self.limits()

    def in_copy(self, job: Job[T], doing: str) -> T:
        """Runs the job beside the model, which it cannot change."""
        return self._worker.once(job, doing, self.limits())

    def copy(self) -> Worker:
        """For several jobs in a row."""
        return self._worker.fork()

    def on_gpu(self, job: Job[T], doing: str) -> T:
        """The same, with a GPU in sight. That takes a second build, which must give the same reference."""
        folder = self.folder / "on-gpu"
        with self._gpu_worker() as worker:
            build = replace(self._build, folder=folder, identify=False, given=self.built.inputs, cuda="redirected")
            worker.call(build, doing, self.limits())
            worker.call(AdoptSamples(self.built), doing, self.limits())
            if agreement([arrays.sample(folder / "reference", 0)], [self.reference(0)]).status == "fail":
                raise Failure("Built a second time, the model gives other outputs.")
            return worker.call(job, doing, self.limits())

    def reference(self, index: int) -> arrays.StoredArrays:
        return arrays.sample(self.folder / "reference", index)

    @functools.cached_property
    def is_steady(self) -> bool:
        """Whether the first sample's second run agrees with its first."""
        return agreement([arrays.sample(self.folder / "again", 0)], [self.reference(0)]).status != "fail"

    def rerun(self, inputs: Inputs, sample: int, noise: Noise) -> Arrays | None:
        """Run once, whichever cell or experiment asks. A model that does not repeat itself is evidence of nothing."""
        if not self.is_steady:
            return None
        key = inputs.folder if inputs.is_loop else (inputs.folder / str(sample)).resolve(), noise
        if key not in self._reruns:
            self._reruns[key] = self._rerun(inputs, sample, noise)
        return arrays.sample(folder, sample) if (folder := self._reruns[key]) else None

    def _rerun(self, inputs: Inputs, sample: int, noise: Noise) -> Path | None:
        into, cache = (
            self.folder / "reruns" / uuid.uuid4().hex,
            self.cache if self.identity and not inputs.is_loop else None,
        )
        seen = arrays.digest_arrays([inputs.sample(sample), inputs.reference(sample)]) if cache else None
        key = key_of("rerun", self.host.identity, self.identity, seen, sample, noise)
        if cache and cache.restore(key, into):
            return into
        with self.unless_it_fails():
            self.in_copy(Rerun(into, inputs, sample, noise), "Rerunning the model")
            if cache:
                cache.put(key, None, into, (str(file.relative_to(into)) for file in into.glob("*/*")))
            return into
        return None
