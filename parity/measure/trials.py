"""A graph's run on a provider, judged against the model's reference."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import overload

from parity import arrays
from parity.cache.store import Cache, key_of
from parity.compare.judge import Pair, Verdict, judge
from parity.core.precisions import PRECISIONS, Precision
from parity.core.providers import Provider
from parity.measure.graphs import Made
from parity.measure.model import Model
from parity.providers.base import Target
from parity.providers.jobs import Ran, Run, Runtime
from parity.workers.wire import Failure


@dataclass(frozen=True)
class Pairs(Sequence[Pair]):
    """Loaded one at a time. A sample that the graph could not run has nothing to compare."""

    model: Model
    folder: Path
    samples: int

    def __len__(self) -> int:
        return self.samples

    def __iter__(self) -> Iterator[Pair]:
        return (self[index] for index in range(self.samples))

    @overload
    def __getitem__(self, index: int) -> Pair: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Pair]: ...
    def __getitem__(self, index: int | slice) -> Pair | Sequence[Pair]:
        if isinstance(index, slice):
            return list(self)[index]
        index = range(self.samples)[index]
        if not (self.folder / str(index)).is_dir():
            return Pair({}, {}, {})
        result, reference = arrays.sample(self.folder, index), self.model.reference(index)
        if absent := [name for name in self.model.built.optional if name in reference and name not in result]:
            reference = {name: reference[name] for name in reference if name not in absent} or reference
        return Pair(reference, result, self.model.built.inputs.sample(index))


@dataclass(frozen=True)
class Trial:
    made: Made
    target: Target
    ran: Ran
    pairs: Pairs
    verdict: Verdict
    reused: bool

    @property
    def failed(self) -> bool:
        return self.verdict.status == "fail"

    @property
    def error(self) -> float:
        """The worst output's relative error."""
        errors = [output.rel_error for output in self.verdict.outputs if output.status != "inconclusive"]
        errors += [None for _ in self.ran.refusals]
        return max((float("inf") if error is None else error for error in errors), default=0.0)

    def discard(self) -> None:
        shutil.rmtree(self.pairs.folder, ignore_errors=True)


def target_for(model: Model, provider: Provider, precision: Precision) -> Target:
    return Target(
        provider=provider,
        precision=precision,
        options=model.spec.provider_options.get(provider, {}),
        disabled_optimizers=model.spec.disabled_optimizers,
    )


def try_out(
    model: Model,
    made: Made,
    target: Target,
    judged_as: Precision,
    *,
    keep: bool = True,
    only: int | None = None,
    log: Path | None = None,
) -> Trial:
    """Raises Unavailable, or Failure if the graph does not load or cannot run even the export example.

    `keep` is whether the run is worth a place in the cache, and `only` is one sample to run in place of all.
    """
    built = model.built
    count = built.inputs.compared(calibrated=made.graph.derived and PRECISIONS[target.precision].calibrated)
    samples, folder = list(range(count)) if only is None else [only], model.folder / "results" / uuid.uuid4().hex
    job = Run(made.path, Runtime.of(target), built.inputs, samples, built.outputs, built.optional, folder, log)
    ran, reused = _cached_run(model, job, made, model.cache) if keep and model.cache else (_run(model, job), False)
    if 0 in ran.refusals:
        raise Failure(f"The graph loads on {target.provider}, but cannot run the first sample: {ran.refusals[0]}.")
    pairs = Pairs(model, folder, count)
    verdict = judge(pairs, judged_as, model.spec.outputs, model.probes(count))
    if ran.refusals:
        index, message = next(iter(ran.refusals.items()))
        shapes = ", ".join(f"{name}{list(array.shape)}" for name, array in model.built.inputs.sample(index).items())
        reason = f"The graph runs the first sample, but not sample {index} ({shapes}): {message}."
        reason += f" {verdict.reason}" if verdict.status == "fail" else ""
        failed = sorted({*verdict.failed_samples, *ran.refusals})
        verdict = replace(verdict, status="fail", reason=reason, failed_samples=failed)
    return Trial(made, target, ran, pairs, verdict, reused)


def runtime_for(model: Model, target: Target) -> Runtime:
    """Kernel timings are shared among all the builds of a run, also where nothing outlives it."""
    timings = model.cache.engine_folder("timings") if model.cache else model.host.scratch / "timings"
    return Runtime.of(target.model_copy(update={"threads": model.host.threads_now(), "timing_cache": timings}))


def _run(model: Model, job: Run, engines: Path | None = None) -> Ran:
    target = job.runtime.target
    job = replace(job, runtime=runtime_for(model, target.model_copy(update={"engine_cache": engines})))
    return model.host.on_provider(target, job, f"The run on {target.provider}", model.limits())


def _cached_run(model: Model, job: Run, made: Made, cache: Cache) -> tuple[Ran, bool]:
    if (device := model.host.device_identity(job.runtime.target, model.limits())) is None:
        return _run(model, job), False
    engine = key_of(model.host.identity, device, made.graph.name, job.runtime, job.inputs.digest)
    key = key_of("run", engine, job.inputs.names, job.samples, job.outputs, job.optional)
    if (known := cache.peek(key, Ran)) and cache.restore(key, job.into):
        return known, True
    ran = _run(model, job, cache.engine_folder(engine))
    if not ran.refusals:
        cache.put(key, ran, job.into, (str(file.relative_to(job.into)) for file in job.into.glob("*/*")))
    return ran, False
