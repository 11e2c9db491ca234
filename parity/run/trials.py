"""A graph's run on a provider, judged against the model's reference."""

import uuid
from dataclasses import replace
from pathlib import Path

from parity.cache.store import Cache, key_of
from parity.compare.judge import judge
from parity.compare.pairs import Pair
from parity.config.output_rules import rule_for
from parity.config.schema import OutputRule
from parity.core import arrays
from parity.core.precisions import PRECISIONS, Precision
from parity.core.report import Finding
from parity.core.words import quoted
from parity.lab import ExportedGraph, Trial
from parity.providers.base import Target
from parity.providers.run_graph import Run, RunResult
from parity.providers.runtime import Runtime
from parity.run.model import Model


def run_and_judge(
    model: Model,
    graph: ExportedGraph,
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
    count = built.inputs.compared(calibrated=graph.info.derived and PRECISIONS[target.precision].calibrated)
    samples, folder = list(range(count)) if only is None else [only], model.folder / "results" / uuid.uuid4().hex
    job = Run(graph.path, Runtime.of(target), built.inputs, samples, built.outputs, built.optional, folder, log)
    run, reused = _cached_run(model, job, graph, model.cache) if keep and model.cache else (_run(model, job), False)
    pairs = [_pair(model, folder, index) for index in range(count)]
    verdict = judge(pairs, judged_as, rules_for(model, pairs), model.rerun)
    if run.refusals:
        index, message = next(iter(run.refusals.items()))
        shapes = ", ".join(f"{name}{list(array.shape)}" for name, array in model.built.inputs.sample(index).items())
        reason = f"The graph runs the first sample, but not sample {index} ({shapes}): {message}."
        reason += f" {verdict.reason}" if verdict.status == "fail" else ""
        failed = sorted({*verdict.failed_samples, *run.refusals})
        findings = [Finding(kind="refused", sizes=dict.fromkeys(run.refusals, 1.0)), *verdict.findings]
        verdict = replace(verdict, status="fail", reason=reason, failed_samples=failed, findings=findings)
    if left_out := [name for name in built.outputs if pairs[0].result and name not in pairs[0].reference]:
        warning = f"The graph leaves out {quoted(left_out)}, which PyTorch returns. That was not compared."
        verdict = replace(verdict, warnings=[*verdict.warnings, warning])
    return Trial(graph, target, run, folder, pairs, verdict, reused)


def rules_for(model: Model, pairs: list[Pair]) -> dict[str, OutputRule]:
    """Each output's own rule, with the cell's overrides in it."""
    names = dict.fromkeys(name for pair in pairs for name in pair.reference)
    return {name: rule_for(name, *model.spec.output_rules) for name in names}


def _pair(model: Model, folder: Path, index: int) -> Pair:
    """Its arrays stay on disk. A sample that the graph could not run has nothing to compare."""
    if not (folder / str(index)).is_dir():
        return Pair({}, {}, {})
    result, reference = arrays.sample(folder, index), model.reference(index)
    absent = [name for name in model.built.optional if name not in result]
    return Pair(reference.without(absent) or reference, result, model.built.inputs.sample(index))


def runtime_for(model: Model, target: Target) -> Runtime:
    """Kernel timings are shared among all the builds of a run, also where nothing outlives it."""
    timings = model.cache.engine_folder("timings") if model.cache else model.host.scratch / "timings"
    return Runtime.of(target.model_copy(update={"threads": model.host.threads_now(), "timing_cache": timings}))


def _run(model: Model, job: Run, engines: Path | None = None) -> RunResult:
    target = job.runtime.target
    job = replace(job, runtime=runtime_for(model, target.model_copy(update={"engine_cache": engines})))
    return model.host.on_provider(target, job, f"The run on {target.provider}", model.limits())


def _cached_run(model: Model, job: Run, graph: ExportedGraph, cache: Cache) -> tuple[RunResult, bool]:
    if (device := model.host.device_identity(job.runtime.target, model.limits())) is None:
        return _run(model, job), False
    engine = key_of(model.host.identity, device, graph.info.name, job.runtime, job.inputs.digest)
    key = key_of("run", engine, job.inputs.names, job.samples, job.outputs, job.optional)
    if (known := cache.peek(key, RunResult)) and cache.restore(key, job.into):
        return known, True
    run = _run(model, job, cache.engine_folder(engine))
    if not run.refusals:
        cache.put(key, run, job.into, (str(file.relative_to(job.into)) for file in job.into.glob("*/*")))
    return run, False
