"""One cell of a built model: its settings, its graph, and runs of it as it is or changed."""

import contextlib
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from parity.compare.pairs import Pair
from parity.core.arrays import Arrays, digest_arrays
from parity.core.budgets import Noise
from parity.core.inputs import Inputs
from parity.lab import PLAIN_CPU, ExportedGraph, Trial
from parity.model import fill
from parity.model.calls import save_like
from parity.model.requests import RunMore
from parity.providers.base import Target
from parity.providers.runtime import Runtime
from parity.run.graphs import Graphs
from parity.run.model import Model
from parity.run.plan import CellKey, impossible
from parity.run.trials import compared_samples, job_for, pair_of, rerun, run_and_judge, run_graph, runtime_for
from parity.workers.wire import Job

T = TypeVar("T")
_NEW_SAMPLES = 4
_NEW_STREAM = 1 << 40
"""Keeps their seeds apart from those of the samples and the search."""


class CellLab:
    """Implements `parity.lab.Lab`."""

    def __init__(self, model: Model, key: CellKey, *, settings_of: CellKey | None = None) -> None:
        self.key, self.spec = key, model.declared.spec_for((settings_of or key).provider, key.precision)
        self.inputs, self.is_torch, self.is_steady = model.inputs, model.is_torch, model.is_steady
        self.model = model.with_settings(self.spec)
        self.graphs = Graphs(self.model)
        metric, specs = self.spec.metric, model.built.specs
        self.is_decided_by_metric = bool(metric and metric.max_drop is not None and key.precision != "fp32")
        self.draws = bool(specs) and not any(each.file for each in specs.values())
        self.target = Target(
            provider=key.provider,
            precision=key.precision,
            options=self.spec.provider_options.get(key.provider, {}),
            disabled_optimizers=self.spec.disabled_optimizers,
        )

    def run_as_declared(self, log: Path | None = None) -> Trial:
        """Raises Failure. The caller discards the trial."""
        graph = self.graphs.of(self.key.precision, self.key.provider)
        return run_and_judge(self.model, graph, self.target, self.key.precision, log=log)

    def run_graph(self, graph: ExportedGraph) -> Trial:
        """Another file in the cell's place, with nothing taken from the cache. Raises Failure."""
        return run_and_judge(self.model, graph, self.target, self.key.precision, keep=False)

    def run(
        self,
        *,
        graph: ExportedGraph | None = None,
        keep_fp32: Sequence[str] | None = None,
        target: Target | None = None,
        only: Sequence[int] | None = None,
    ) -> Trial | None:
        precision, provider = self.key.precision, self.key.provider
        with self.model.unless_it_fails(), contextlib.ExitStack() as stack:
            if keep_fp32 is not None:
                graph = stack.enter_context(self.graphs.scratch(precision, provider, keep_fp32))
            graph = graph or self.graphs.of(precision, provider)
            trial = run_and_judge(self.model, graph, target or self.target, precision, keep=False, only=only)
            trial.discard()
            return trial
        return None

    def on(self, inputs: Inputs) -> "CellLab":
        return CellLab(self.model.with_inputs(inputs), self.key)

    def more_samples(self, samples: Iterable[Arrays], *, after_all: bool = False) -> tuple[Inputs, list[int | None]]:
        graph = self.graphs.of(self.key.precision, self.key.provider)
        first = compared_samples(self.model, graph, self.target) if after_all else 1
        inputs, indexes = self.inputs.linked(self.model.folder / "sets" / uuid.uuid4().hex, first), list[int | None]()
        for index, sample in enumerate(samples, first):
            fits = set(sample) == set(inputs.names)
            if fits:
                save_like(
                    inputs.folder / "0", inputs.folder / str(index), {name: sample[name] for name in inputs.names}
                )
            indexes.append(index if fits else None)
        taken = self.model.in_copy(RunMore(inputs, list(filter(None, indexes))), "Running the model")
        count = first + len(indexes)
        digest = digest_arrays(map(inputs.sample, (*range(first), *taken)))
        return replace(inputs, count=count, digest=digest), [index if index in taken else None for index in indexes]

    def new_samples(self) -> list[Arrays]:
        count, specs, made = self.inputs.count, self.model.built.specs, list[Arrays]()
        for index in range(count - _NEW_SAMPLES, count):
            like, seed = self.inputs.sample(index % count), [self.spec.seed, _NEW_STREAM, count, count - index]
            random = np.random.default_rng(seed)
            drawn = {
                name: fill.drawn(each, like[name].shape, random)
                for name, each in specs.items()
                if not each.file and name in like
            }
            near = None if self.draws else fill.nearby(like, int(random.integers(2**32)))
            made += [{**like, **(near or {}), **drawn}] if near or drawn else []
        known = {digest_arrays([self.inputs.sample(index)]) for index in range(count)}
        return [each for digest, each in {digest_arrays([each]): each for each in made}.items() if digest not in known]

    @contextlib.contextmanager
    def outputs(self, samples: Sequence[int]) -> Iterator[tuple[dict[int, Pair], Collection[int]]]:
        graph = self.graphs.of(self.key.precision, self.key.provider)
        job = job_for(self.model, graph, self.target, list(samples))
        try:
            run, _ = run_graph(self.model, job, graph, keep=False)
            yield {index: pair_of(self.model, self.inputs, job.into, index) for index in samples}, run.refusals
        finally:
            shutil.rmtree(job.into, ignore_errors=True)

    def rerun(self, sample: int, noise: Noise) -> Arrays | None:
        graph = self.graph()
        return rerun(self.model, graph, self.inputs, sample, noise) if graph else None

    def graph(self) -> ExportedGraph | None:
        with self.model.unless_it_fails():
            return self.graphs.of(self.key.precision, self.key.provider)
        return None

    def fp32_graph(self, exporter: str | None = None, *, optimize: bool = True) -> ExportedGraph | None:
        if not impossible(self.spec, "fp32", is_torch=self.is_torch):
            with self.model.unless_it_fails():
                return self.graphs.exported(exporter or self.spec.source("fp32") or "dynamo", "fp32", optimize=optimize)
        return None

    def reference_graph(self) -> ExportedGraph | None:
        return None if self.is_torch else self.graphs.exported(self.spec.reference or self.spec.export["fp32"], "fp32")

    def runtime(self, target: Target) -> Runtime:
        return runtime_for(self.model, target)

    def beside_model(self, job: Job[T], doing: str) -> T:
        return self.model.in_copy(job, doing)

    def beside_provider(self, job: Job[T], doing: str, target: Target = PLAIN_CPU) -> T:
        return self.model.host.on_provider(target, job, doing, self.model.limits())

    def within(self, seconds: float) -> contextlib.AbstractContextManager[None]:
        return self.model.within(seconds)

    def seconds_left(self) -> float:
        return self.model.limits().seconds
