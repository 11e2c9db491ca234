"""The stage of a fault, found by taking the stages away one at a time."""

import contextlib
import math
from pathlib import Path

from parity.diagnose import error_stage, export_stage, precision_stage, runtime_stage
from parity.diagnose.case import PLAIN_CPU, Case
from parity.measure.graphs import Graphs
from parity.measure.model import Model, OutOfTime
from parity.measure.trials import Trial
from parity.providers.base import Target
from parity.report.schema import Diagnosis
from parity.sources import one_line


class Diagnoser:
    """For one failing cell. Those of a model that fail before any runtime share one diagnosis, through `shared`."""

    def __init__(
        self, model: Model, graphs: Graphs, out: Path | None, reproducers: str, shared: dict[str, Diagnosis]
    ) -> None:
        self._model, self._graphs = model, graphs
        self._out, self._reproducers = out and out.absolute(), reproducers
        self._shared = shared

    def explain(self, trial: Trial) -> Diagnosis:
        """Never raises for a failed experiment: what was established by then is kept."""
        case, seconds = Case(self._model, self._graphs, trial), self._model.spec.diagnosis_timeout
        try:
            with self._model.within(seconds):
                self._explain(case)
        except OutOfTime:
            _add(case.diagnosis, f"The diagnosis stopped after {seconds:g} s; raise `diagnosis_timeout` to go further.")
        except Exception as error:
            _add(case.diagnosis, f"The diagnosis could not go further: {one_line(str(error))}.")
        return case.diagnosis

    def explain_error(self, target: Target) -> Diagnosis | None:
        with contextlib.suppress(Exception), self._model.within(self._model.spec.diagnosis_timeout):
            return error_stage.explain(self._model, self._graphs, target)
        return None

    def _explain(self, case: Case) -> None:
        target, made = case.trial.target, case.trial.made
        if self._model.consistency.status == "fail":
            if self._is_first(case, "reference"):
                export_stage.explain_reference(case)
            return
        plain = case.fp32 and case.attempt(case.fp32, PLAIN_CPU)
        if plain and plain.failed:
            if self._is_first(case, plain.made.graph.name):
                export_stage.explain_export(case, plain, self._model.spec.source("fp32"))
            return
        unoptimised = target.model_copy(update={"optimize": False})
        if target.row.has_passes and case.is_cured_by(unoptimised):
            runtime_stage.explain_optimizer(case, unoptimised)
        elif target.format == "tf32" and case.passes(made, target.model_copy(update={"precision": "fp32"})):
            runtime_stage.explain_tf32(case)
        elif target.provider != case.trusted.provider and not case.attempt(made, case.trusted):
            case.diagnosis.summary = "No cause could be established: the graph does not run on the CPU, to compare."
        elif target.provider != case.trusted.provider and case.is_cured_by(case.trusted):
            folder = f"{self._reproducers}-{target.provider}-{target.precision}"
            runtime_stage.explain_provider(case, self._out, folder)
        elif own := self._wrong_even_if_exact(case):
            export_stage.explain_export(case, own, None)
        elif made.graph.precision != "fp32":
            precision_stage.explain(case)
        else:
            where = "with the graph passes off" if target.provider == case.trusted.provider else "on the CPU"
            case.diagnosis.summary = f"No cause could be established: {where} the error is about the same, yet passes."

    def _wrong_even_if_exact(self, case: Case) -> Trial | None:
        """A user's own graph for this precision may be wrong whatever it computes in, say for holding other weights."""
        made = case.trial.made
        if made.graph.precision == "int8" or (case.fp32 and made.path == case.fp32.path):
            return None
        if made.graph.derived and not case.is_autocast:
            return None
        exact = case.attempt(case.lifted(), PLAIN_CPU)
        # NaN that remains comes from a constant that was rounded away before the export.
        has_nan = exact and math.isinf(exact.error) and not exact.ran.refusals and made.graph.precision != "fp32"
        return exact if exact and exact.failed and not has_nan else None

    def _is_first(self, case: Case, cause: str) -> bool:
        """Otherwise the case takes the diagnosis that this cause already has."""
        known = self._shared.setdefault(cause, case.diagnosis)
        is_first, case.diagnosis = known is case.diagnosis, known
        return is_first


def _add(diagnosis: Diagnosis, sentence: str) -> None:
    diagnosis.summary = f"{diagnosis.summary or 'No cause was established.'} {sentence}"
