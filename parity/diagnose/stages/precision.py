"""Faults of the format: the graph is right when it computes exactly, and wrong when it rounds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from parity.core.precisions import budget
from parity.core.report import VIEWS
from parity.core.words import capital, counted, percent
from parity.diagnose.case import Case, place
from parity.diagnose.requests import OwnErrors, Sensitivities
from parity.diagnose.results import Loss, NodeError
from parity.diagnose.stages import keep_fp32
from parity.diagnose.stages.mending import mend
from parity.lab import PLAIN_CPU

_FEW_UNITS = 3
_SAMPLES_MEASURED = 4
_OF_THE_WORST = 0.5
"""A quantised layer is named if it does this much of the harm that the worst does."""
_NO_SET = " No set of layers kept in fp32 mends it, so none is blamed."


def explain(case: Case) -> None:
    form = case.trial.graph.info.precision
    case.diagnosis.stage = "precision"
    case.diagnosis.summary = f"The graph is right in fp32, and {form} cannot hold it."
    (_explain_integers if budget(form).integer else _explain_floats)(case, form)


def _explain_floats(case: Case, form: str) -> None:
    diagnosis = case.diagnosis
    job = OwnErrors(
        *case.on_sample(PLAIN_CPU),
        student=case.runtime(case.trusted),
        threshold=case.budget,
        closely=case.precision if case.trial.error <= case.budget else None,
        exact_teacher=True,
        fp32=case.originals.path if case.originals else None,
    )
    errors = case.lab.beside_provider(job, "Measuring each node")
    case.plot(errors)
    measured = {job.sample}

    def choose(attempt: keep_fp32.Attempt) -> list[str] | None:
        """A sample that still fails with the suspects kept may have suspects of its own."""
        while len(measured) < _SAMPLES_MEASURED and (units := keep_fp32.of_suspects(errors)):
            left = attempt(units)
            if not left or not left.failed or left.inputs.is_loop or left.worst_sample in measured:
                break
            measured.add(left.worst_sample)
            again = replace(job, inputs=left.inputs, sample=left.worst_sample)
            others = case.lab.beside_provider(again, "Measuring each node")
            errors[:] = [_worse(*both) for both in zip(errors, others, strict=True)]
        return keep_fp32.around_suspects(errors, attempt)

    if not (mending := mend(case, choose)):
        diagnosis.summary += _NO_SET
        return
    units = mending.units
    culprits = _culprits([each for each in errors if each.unit in units or _is_inside(each, units)], units)
    diagnosis.culprits = [each.culprit() for each in culprits]
    case.plot(errors)
    if culprits:
        diagnosis.summary = f"{capital(place(diagnosis.culprits))} {_loss(culprits[0].loss, form)}."
    else:
        diagnosis.summary = f"Lost digits add up: no layer is far off in {form}, and many are a little."
    diagnosis.summary += mending.remark


def _worse(first: NodeError, second: NodeError) -> NodeError:
    return replace(second if second.suspect and not first.suspect else first, peak=max(first.peak, second.peak))


def _explain_integers(case: Case, form: str) -> None:
    diagnosis, trial = case.diagnosis, case.trial
    others = [] if trial.inputs.is_loop else case.choosing_samples or range(len(trial.pairs))
    job = Sensitivities(
        *case.on_sample(PLAIN_CPU),
        fp32=case.originals.path if case.originals else None,
        precision=case.precision,
        samples=list(dict.fromkeys([trial.worst_sample, *others]))[:_SAMPLES_MEASURED],
        error=min(trial.share_of_budget, 1e3),
        views=[each.kind for each in trial.verdict.findings if each.kind in VIEWS],
        seconds=case.lab.seconds_left() / 5,
    )
    layers = case.lab.beside_provider(job, "Quantising each layer alone")
    if not (mending := mend(case, partial(keep_fp32.by_effect, layers, trial.share_of_budget))):
        diagnosis.summary += _NO_SET
        return
    needed = sorted((each.node for each in layers if each.node.unit in mending.units), key=lambda each: -each.own)
    culprits = [each for each in needed if each.own >= _OF_THE_WORST * needed[0].own]
    diagnosis.culprits = [each.culprit() for each in culprits]
    share = sum(each.own**2 for each in culprits) / (sum(each.node.own**2 for each in layers) or 1)
    if len(culprits) > _FEW_UNITS or (0 < share < 0.5):
        diagnosis.summary = (
            f"Lost digits add up over {counted(len(layers), 'layer')} in {form}. "
            f"{percent(share)} of the error comes from {place(diagnosis.culprits)}."
        )
    else:
        diagnosis.summary = f"{capital(place(diagnosis.culprits))} {_loss(culprits[0].loss, form)}."
    diagnosis.summary += mending.remark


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
