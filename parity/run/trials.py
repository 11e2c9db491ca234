"""A graph's run on a provider, judged against the model's reference."""

import functools
import shutil
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from parity.cache.store import Cache, key_of
from parity.compare.judge import judge
from parity.compare.pairs import Pair, Verdict
from parity.config.output_rules import rule_for
from parity.config.schema import OutputRule
from parity.core import arrays
from parity.core.arrays import Arrays
from parity.core.budgets import Noise
from parity.core.inputs import CHOSEN, Inputs
from parity.core.precisions import PRECISIONS, Precision
from parity.core.report import VIEWS, Finding
from parity.core.words import counted, quoted
from parity.lab import ExportedGraph, Trial
from parity.providers.base import Target
from parity.providers.run_graph import Run, RunResult
from parity.providers.runtime import Runtime
from parity.run.loops import run_loop
from parity.run.metric import scored
from parity.run.model import Model


def run_and_judge(
    model: Model,
    graph: ExportedGraph,
    target: Target,
    judged_as: Precision,
    *,
    keep: bool = True,
    only: Sequence[int] | None = None,
    log: Path | None = None,
) -> Trial:
    """Raises Unavailable, or Failure if the graph does not load or cannot run even the export example.

    `keep` is whether the run is worth a place in the cache, and `only` is the samples to run in place of all.
    """
    inputs, count = model.inputs, compared_samples(model, graph, target)
    job = job_for(model, graph, target, list(range(count) if only is None else only), log)
    run, reused = run_graph(model, job, graph, keep=keep)
    pairs = [pair_of(model, inputs, job.into, index) for index in range(count)]
    verdict = _judged(model, graph, inputs, pairs, run.refusals, judged_as)
    if left_out := [name for name in model.built.outputs if pairs[0].result and name not in pairs[0].reference]:
        warning = f"The graph leaves out {quoted(left_out)}, which PyTorch returns. That was not compared."
        verdict = replace(verdict, warnings=[*verdict.warnings, warning])
    trial = Trial(graph, target, run, inputs, job.into, pairs, verdict, reused)
    metric = model.spec.metric if only is None else None
    may_pass = not trial.failed or (metric and all(each.kind in VIEWS for each in verdict.findings))
    if only is None and may_pass:
        trial = _with_loops(model, trial, job, judged_as)
    if metric:
        job = replace(job, runtime=runtime_for(model, target), log=None)
        trial = replace(trial, verdict=scored(model, metric, job, trial.verdict, judged_as))
    return trial


def compared_samples(model: Model, graph: ExportedGraph, target: Target) -> int:
    calibrated = graph.info.derived and PRECISIONS[target.precision].calibrated
    return model.inputs.compared(calibrated=calibrated and model.inputs is model.built.inputs)


def rerun(model: Model, graph: ExportedGraph, inputs: Inputs, sample: int, noise: Noise) -> Arrays | None:
    """Noise in a layer that the graph leaves in floats would excuse far more than its rounding can do."""
    return model.rerun(inputs, sample, replace(noise, float_convolutions=graph.info.float_convolutions))


def _judged(
    model: Model,
    graph: ExportedGraph,
    inputs: Inputs,
    pairs: list[Pair],
    refusals: Mapping[int, str],
    precision: Precision,
) -> Verdict:
    unit = "step" if inputs.is_loop else "sample"
    verdict = judge(pairs, precision, rules_for(model, pairs), functools.partial(rerun, model, graph, inputs), unit)
    if not refusals:
        return verdict
    index, message = next(iter(refusals.items()))
    shapes = ", ".join(f"{name}{list(array.shape)}" for name, array in inputs.sample(index).items())
    reason = f"The graph runs the first {unit}, but not {unit} {index} ({shapes}): {message}."
    reason += f" {verdict.reason}" if verdict.status == "fail" else ""
    failed = sorted({*verdict.failed_samples, *refusals})
    findings = [Finding(kind="refused", sizes=dict.fromkeys(refusals, 1.0)), *verdict.findings]
    return replace(verdict, status="fail", reason=reason, failed_samples=failed, findings=findings)


def _with_loops(model: Model, single: Trial, job: Run, precision: Precision) -> Trial:
    """The first loop that fails, up to its first wrong step. If none does, the single calls with the loops' figures."""
    job, verdict = replace(job, runtime=runtime_for(model, single.target), log=None), single.verdict
    for number, loop in enumerate(model.built.loops if model.inputs is model.built.inputs else (), 1):
        folder, refusals = run_loop(model, job, loop)
        pairs = [pair_of(model, loop, folder, step) for step in range(min(refusals, default=loop.count))]
        whole = _judged(model, single.graph, loop, pairs, refusals, precision)
        if whole.status == "fail":
            step = whole.failed_samples[0]
            refused = refusals if step in refusals else {}
            until = _judged(model, single.graph, loop, pairs[: step + 1], refused, precision)
            until = until if until.status == "fail" else whole
            reason = f"Fed its own outputs, the graph first goes wrong at step {step}. {until.reason}"
            # The gate sees how far the whole loop goes wrong, and does not take a loop for a sample.
            findings = [
                each.model_copy(update={"sizes": {-number: max(each.sizes.values())}}) for each in whole.findings
            ]
            outputs = [
                each.model_copy(update={"finding": each.finding and f"at step {step}, {each.finding}"})
                for each in until.outputs
            ]
            single.discard()
            run, verdict = (
                replace(single.run, refusals=refusals),
                replace(until, reason=reason, findings=findings, outputs=outputs),
            )
            return replace(single, run=run, inputs=loop, folder=folder, pairs=pairs, verdict=verdict)
        shutil.rmtree(folder, ignore_errors=True)
        if whole.status == "pass" and not single.failed and (number == 1 or _error(whole) > _error(verdict)):
            reason = f"Fed its own outputs, it holds for {counted(loop.count, 'step')}. {whole.reason}"
            outputs = [output.model_copy(update={"worst_sample": number - 1}) for output in whole.outputs]
            verdict = replace(whole, reason=reason, outputs=outputs, warnings=single.verdict.warnings)
    return replace(single, verdict=verdict)


def _error(verdict: Verdict) -> float:
    return max((output.whole_error or 0.0 for output in verdict.outputs), default=0.0)


def rules_for(model: Model, pairs: Sequence[Pair]) -> dict[str, OutputRule]:
    """Each output's own rule, with the cell's overrides in it. What a loop chose from the outputs has no task."""
    names = dict.fromkeys(name for pair in pairs for name in pair.reference)
    rules = {name: rule_for(name, *model.spec.output_rules) for name in names}
    return rules | {name: rules[name].model_copy(update={"task": None}) for name in names if name.startswith(CHOSEN)}


def pair_of(model: Model, inputs: Inputs, folder: Path, index: int) -> Pair:
    """Its arrays stay on disk. A sample that the graph could not run has nothing to compare."""
    if not (folder / str(index)).is_dir():
        return Pair({}, {}, {})
    result, reference = arrays.sample(folder, index), inputs.reference(index)
    absent = {name for name in model.built.optional if name not in result}
    absent -= set(_ignored(model) if absent else ())
    return Pair(reference.without(absent) or reference, result, inputs.sample(index))


def job_for(model: Model, graph: ExportedGraph, target: Target, samples: list[int], log: Path | None = None) -> Run:
    built, folder = model.built, model.folder / "results" / uuid.uuid4().hex
    optional = built.optional + _ignored(model)
    return Run(graph.path, Runtime.of(target), model.inputs, samples, built.outputs, optional, folder, log)


def _ignored(model: Model) -> list[str]:
    return [name for name in model.built.outputs if rule_for(name, *model.spec.output_rules).ignore]


def run_graph(model: Model, job: Run, graph: ExportedGraph, *, keep: bool) -> tuple[RunResult, bool]:
    """Also returns whether it came from the cache."""
    return _cached_run(model, job, graph, model.cache) if keep and model.cache else (_run(model, job), False)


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
