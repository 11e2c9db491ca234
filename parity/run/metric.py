"""A graph scored by the user's metric. The function runs in the model's worker, and the graph in the provider's."""

import shutil
import time
import uuid
from dataclasses import replace

from parity.compare.metric import with_score
from parity.compare.pairs import Verdict
from parity.config.schema import Metric
from parity.core.arrays import StoredArrays
from parity.core.failures import Failure, TimedOut
from parity.core.precisions import Precision
from parity.core.report import VIEWS, Finding, Score
from parity.core.words import scores
from parity.model.requests import ContinueMetric, ScoreReference
from parity.providers.run_graph import OpenSession, Run, RunStep
from parity.run.model import Model


class _Refused(Exception):
    """The graph does not run a sample of the metric's."""


def scored(model: Model, metric: Metric, job: Run, verdict: Verdict, precision: Precision) -> Verdict:
    """Raises Failure if the function does. A graph with the wrong structure is not scored."""
    if any(each.kind not in VIEWS for each in verdict.findings):
        return verdict
    reference, blind = _of_reference(model, metric.function)
    decides = metric.max_drop is not None and precision != "fp32"
    if decides and blind is not None and reference - blind <= (metric.max_drop or 0):
        with_noise, right = scores(blind, reference)
        warning = (
            f"`{metric.function}` scores {with_noise} with noise for outputs, and {right} with the right ones. "
            "Any graph would pass that, so the numeric budget decides. The score must be higher for a better model."
        )
        decides, verdict = False, replace(verdict, warnings=[*verdict.warnings, warning])
    try:
        value = _of_graph(model, metric.function, job)
    except _Refused as refusal:
        findings = [*verdict.findings, Finding(kind="refused", sizes={-1: 1.0})]
        return replace(verdict, status="fail", reason=str(refusal), findings=findings)
    score = Score(function=metric.function, reference=reference, value=value, max_drop=metric.max_drop, decides=decides)
    return with_score(verdict, score)


def _of_reference(model: Model, function: str) -> tuple[float, float | None]:
    if function not in model.scores:
        model.scores[function] = model.in_copy(ScoreReference(function), "The metric")
    score, blind = model.scores[function]
    if score is None:
        raise Failure(model.declared.at("metric", f"the metric `{function}` gives no finite score for the reference."))
    return score, blind


def _of_graph(model: Model, function: str, job: Run) -> float | None:
    folder, target = model.folder / "results" / uuid.uuid4().hex, job.runtime.target
    step, doing = ContinueMetric(function, folder / "inputs", folder / "outputs"), f"The metric on {target.provider}"
    deadline = time.monotonic() + model.spec.timeout
    try:
        with model.host.provider_worker(target) as provider, model.copy() as scorer:
            provider.call(OpenSession(job), doing, model.limits())
            while not (result := scorer.call(step, doing, model.limits())):
                if refusal := provider.call(RunStep(step.inputs, step.outputs), doing, model.limits()):
                    shapes = ", ".join(f"{name}{list(each.shape)}" for name, each in StoredArrays(step.inputs).items())
                    raise _Refused(
                        f"The graph cannot run a sample that `{function}` gives it ({shapes}): {refusal}. "
                        "Only axes that have names, or vary among the samples, are dynamic."
                    )
                if time.monotonic() > deadline:
                    raise TimedOut(f"{doing} timed out after {model.spec.timeout:.3g} s. Raise `timeout`.")
            return result.value
    finally:
        shutil.rmtree(folder, ignore_errors=True)
