"""Faults of the runtime: of a graph pass, or of a provider's kernels."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from parity.core.failures import Failure
from parity.core.report import Fix
from parity.core.words import capital, counted, few, figure
from parity.diagnose.case import Case, place
from parity.diagnose.requests import Bisect, OwnErrors, Reproduce
from parity.diagnose.results import Bisected, NodeError
from parity.diagnose.stages import keep_fp32
from parity.diagnose.stages.mending import by_converting
from parity.diagnose.stages.subsets import SubsetSearch
from parity.lab import Trial
from parity.providers.base import Target
from parity.providers.runtime import ListPasses, Runtime

# An engine can take minutes to build, so each experiment gets only a few.
_OWN_ERROR_BUILDS = _BISECTION_BUILDS = 6
_SLOW_TRIALS = 3
_SESSION_BUILDS = 400
_PASS_LEVELS = 3
_FP32_NOISE = 1e-4
_NO_NODE = "No node could be singled out."
_UNSEARCHED = "Part of the graph was not searched, as an experiment did not run or would have taken too long."


def explain_optimizer(case: Case, unoptimised: Target) -> None:
    diagnosis, lab, target = case.diagnosis, case.lab, case.trial.target
    diagnosis.stage = "optimizer"
    diagnosis.summary = "The graph is right with ONNX Runtime's graph passes off."

    def works(passes: list[str]) -> bool:
        disabled = [*target.disabled_optimizers, *passes]
        trial = case.passes(case.trial.graph, target.model_copy(update={"disabled_optimizers": disabled}))
        if trial and (not diagnosis.fix or len(disabled) <= len(diagnosis.fix.disabled_optimizers)):
            diagnosis.fix = Fix(disabled_optimizers=disabled, verified=True, rel_error=trial.error)
        return trial is not None

    # With one fusion off, a later pass may do the same thing, and only then shows itself.
    candidates: list[str] = []
    for _ in range(_PASS_LEVELS):
        without = target.model_copy(update={"disabled_optimizers": [*target.disabled_optimizers, *candidates]})
        job, search = ListPasses(case.trial.graph.path, Runtime.of(without)), SubsetSearch(works, _trials(case))
        applied = lab.beside_provider(job, "Listing the passes", target)
        if not (new := [name for name in applied if name not in candidates]):
            break
        candidates += new
        search.minimise(candidates, guess=1)
        if search.best:
            break
    named = " and ".join(f"`{name}`" for name in search.best or [])
    cause = f"ONNX Runtime's {named} pass" if named else "One of ONNX Runtime's graph passes"
    diagnosis.summary = f"{cause} changes the result. The graph is right with the passes off."
    if _bisect(case, unoptimised).groups:
        diagnosis.summary = (
            f"{cause} rewrites the nodes up to {place(diagnosis.culprits)} wrongly. Without it they are right."
        )


def explain_provider(case: Case, out: Path | None, folder: str) -> None:
    diagnosis, target = case.diagnosis, case.trial.target
    trusted = "under emulation on the CPU" if case.trusted.provider == "emulated" else "on the CPU"
    diagnosis.stage = "provider"
    diagnosis.summary = f"The same graph is right {trusted}, and wrong on {target.provider}. {_NO_NODE}"
    errors = own_errors(case)
    if faulty := suspects(errors):
        diagnosis.culprits = [each.culprit() for each in faulty]
        case.plot(errors)
        nodes = faulty[:1]
        said = f"{capital(place(diagnosis.culprits))} {nodes[0].symptom} on {target.provider}, given the right inputs"
    elif (found := _bisect(case, case.trusted)).groups:
        nodes, faulty = found.groups[0].nodes, [node for group in found.groups for node in group.nodes]
        ops = few((node.op for node in nodes), 8)
        said = (
            f"The nodes up to {place(diagnosis.culprits)} go wrong on {target.provider} when they run together ({ops})"
        )
        said += "" if found.complete else ", perhaps with fewer of them, as the search was cut short"
    else:
        case.plot(errors)
        diagnosis.summary += _unmeasured(errors, target) + ("" if found.complete else f" {_UNSEARCHED}")
        return
    diagnosis.summary = f"{said}. The same graph is right {trusted}.{_unmeasured(errors, target)}"
    if out:
        job = Reproduce(*case.on_sample(case.trusted), [each.node for each in nodes], Runtime.of(target), out / folder)
        with contextlib.suppress(Failure):  # The fix matters more.
            case.lab.beside_provider(job, "Writing the reproducer")
            diagnosis.reproducer = folder
    if case.trial.graph.info.derived:
        for each in errors:
            each.suspect = any(each.node == other.node for other in faulty)
        _mend(case, errors)


def _mend(case: Case, errors: Sequence[NodeError]) -> None:
    tried: list[Trial | None] = []

    def choose(attempt: keep_fp32.Attempt) -> list[str] | None:
        def noting(units: list[str]) -> Trial | None:
            tried.append(attempt(units))
            return tried[-1]

        return keep_fp32.around_suspects(errors, noting, _trials(case))

    mending = by_converting(case, choose)
    if tried and (alone := tried[0]) and alone.failed and alone.error < case.trial.error / 2:
        left = figure(alone.error)
        case.diagnosis.summary += (
            f" With only the culprits in fp32 the error falls to {left}, and the cell still fails."
        )
    case.diagnosis.summary += mending.remark if mending else ""


def explain_tf32(case: Case) -> None:
    diagnosis = case.diagnosis
    diagnosis.stage = "precision"
    diagnosis.summary = (
        "Lost digits: TF32 keeps 10 bits of each factor, and this model needs more. With it off, it passes."
    )
    errors = own_errors(case)
    diagnosis.culprits = [each.culprit() for each in suspects(errors)]
    case.plot(errors)


def own_errors(case: Case) -> list[NodeError]:
    """Of each node on the cell's provider, against the same node and inputs on the trusted one."""
    target, lab = case.trial.target, case.lab
    job = OwnErrors(
        *case.on_sample(case.trusted),
        student=case.runtime(target),
        threshold=max(case.budget / 5, _FP32_NOISE),
        closely=case.precision if case.trial.error <= case.budget else None,
        builds=_builds(case, _OWN_ERROR_BUILDS),
    )
    return lab.beside_provider(job, "Measuring each node", target)


def suspects(errors: Sequence[NodeError]) -> list[NodeError]:
    """Integer results can differ by the order of ties, so they count only if no other result is wrong."""
    found = [each for each in errors if each.suspect]
    return [each for each in found if each.is_float] or found


def _bisect(case: Case, teacher: Target) -> Bisected:
    """Blames, in each group of nodes, the last node of each module."""
    target, lab = case.trial.target, case.lab
    job = Bisect(
        *case.on_sample(teacher),
        student=case.runtime(target),
        threshold=min(case.budget, max(case.trial.error / 2, case.budget / 100)),
        builds=_builds(case, _BISECTION_BUILDS) or _SESSION_BUILDS,
        seconds=lab.seconds_left() / 2,
        plot=not target.row.builds_engines,
    )
    found = lab.beside_provider(job, "Bisecting the graph", target)
    for group in found.groups:
        for node in reversed({node.module: node for node in group.nodes}.values()):
            case.diagnosis.culprits.append(node.culprit().model_copy(update={"own_error": _finite(group.error)}))
    case.show(found.depth)
    return found


def _builds(case: Case, limit: int) -> int | None:
    return limit if case.trial.target.row.builds_engines else None


def _trials(case: Case) -> int | None:
    return _SLOW_TRIALS if case.is_slow else None


def _unmeasured(errors: Sequence[NodeError], target: Target) -> str:
    if not (ops := [each.op for each in errors if not each.measured]):
        return ""
    return f" Not cleared: {counted(len(ops), 'node')} that {target.provider} did not run alone ({few(ops, 4)})."


def _finite(error: float) -> float | None:
    return error if error < float("inf") else None
