"""Faults of the format: the graph is right when it computes exactly, and wrong when it rounds."""

from collections.abc import Sequence
from functools import partial

from parity.core.words import capital, quoted
from parity.diagnose.case import Case, place
from parity.diagnose.requests import OwnErrors
from parity.diagnose.results import Loss, NodeError
from parity.diagnose.stages import keep_fp32
from parity.lab import PLAIN_CPU

_FEW_UNITS = 3


def explain(case: Case) -> None:
    diagnosis, form = case.diagnosis, case.trial.graph.info.precision
    diagnosis.stage = "precision"
    diagnosis.summary = f"The graph is right in fp32, and {form} cannot hold it."
    job = OwnErrors(
        *case.on_sample(PLAIN_CPU),
        student=case.runtime(case.trusted),
        threshold=case.budget,
        closely=case.precision if case.trial.error <= case.budget else None,
        exact_teacher=True,
        fp32=case.fp32.path if case.fp32 else None,
    )
    errors = case.lab.beside_provider(job, "Measuring each node")
    case.plot(errors)

    if keep_fp32.applies(case) and not case.is_autocast:
        units = keep_fp32.smallest(errors, partial(keep_fp32.rerun_with, case))
    else:
        units = keep_fp32.smallest(errors, lambda units: bool(case.passes(case.computing_exactly(units), PLAIN_CPU)))
    if units is None:
        diagnosis.summary += " No set of layers kept in fp32 mends it, so none is blamed."
        return
    culprits = _culprits([each for each in errors if each.unit in units or _is_inside(each, units)], units)
    diagnosis.culprits = [each.culprit() for each in culprits]
    case.plot(errors)
    if culprits:
        diagnosis.summary = f"{capital(place(diagnosis.culprits))} {_loss(culprits[0].loss, form)}."
    else:
        diagnosis.summary = f"Lost digits add up: no layer is far off in {form}, and many are a little."
    if case.is_autocast and keep_fp32.applies(case):
        keep_fp32.rerun_with(case, units)
    if not diagnosis.fix:
        simulated = f"Simulated with {quoted(units, 5)} in fp32, the graph is within budget"
        diagnosis.summary += f" {simulated}: change that in your export."
    keep_fp32.name_nodes(case)


def _is_inside(error: NodeError, units: Sequence[str]) -> bool:
    return any(f"{error.module}.".startswith(f"{unit}.") for unit in units)


def _culprits(needed: Sequence[NodeError], units: Sequence[str]) -> list[NodeError]:
    """Of the nodes that the mending needs, those that make an error themselves."""
    if suspects := [each for each in needed if each.suspect and not each.inherits]:
        return suspects
    if len(units) > _FEW_UNITS:
        return []
    return [max((each for each in needed if each.unit == unit), key=lambda each: each.own) for unit in units]


def _loss(loss: Loss | None, form: str) -> str:
    if loss is None:
        return f"has lost digits in {form}, which later layers magnify"
    value, limit = f"{loss.value:,.0f}" if 1e3 <= loss.value < 1e7 else f"{loss.value:.3g}", f"{loss.limit:,.5g}"
    if loss.kind == "overflow":
        return f"overflows {form}: its values reach {value}, and the limit is {limit}"
    if loss.kind == "underflow":
        return f"underflows {form}: it works with {value}, and below {loss.limit:.2g} numbers fade to zero"
    return f"has lost digits in {form}: its values reach {value}, where {form} moves in steps of {loss.limit:.3g}"
