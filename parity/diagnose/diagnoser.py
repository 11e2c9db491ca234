"""The stage of a fault, found by taking the stages away one at a time."""

import math
from pathlib import Path

from parity.core.failures import OutOfTime
from parity.core.precisions import budget
from parity.core.report import Diagnosis
from parity.core.sources import one_line
from parity.diagnose.case import Case
from parity.diagnose.stages import error, export, precision, runtime
from parity.lab import PLAIN_CPU, Lab, Trial


class Diagnoser:
    """For one failing cell. Those of a model that fail before any runtime share one diagnosis, through `shared`."""

    def __init__(self, lab: Lab, out: Path | None, reproducer: str, shared: dict[str, Diagnosis]) -> None:
        self._lab, self._shared = lab, shared
        self._out, self._reproducer = out and out.absolute(), reproducer
        self.error: Exception | None = None
        """What cut the diagnosis short, other than time."""

    def explain(self, trial: Trial | None) -> Diagnosis | None:
        """With no trial, the cell is an `error`. Never raises: what was established by then is kept."""
        case, seconds = trial and Case(self._lab, trial), self._lab.spec.diagnosis_timeout
        try:
            with self._lab.within(seconds):
                if not case:
                    return error.explain(self._lab)
                self._explain(case)
                return case.diagnosis
        except OutOfTime:
            why = f"The diagnosis stopped after {seconds:g} s; raise `diagnosis_timeout` to go further."
        except Exception as cause:
            self.error, why = cause, f"The diagnosis could not go further: {one_line(str(cause))}."
        if not case:
            return None
        case.diagnosis.summary = f"{case.diagnosis.summary or 'No cause was established.'} {why}"
        return case.diagnosis

    def _explain(self, case: Case) -> None:
        target, graph = case.trial.target, case.trial.graph
        if not self._lab.is_steady:
            if self._is_first(case, "reference"):
                export.explain_reference(case)
            return
        plain = case.fp32 and case.attempt(case.fp32, PLAIN_CPU)
        if plain and plain.failed:
            if self._is_first(case, plain.graph.info.name + self._lab.inputs.digest):
                export.explain_export(case, plain, self._lab.spec.source("fp32"))
            return
        unoptimised = target.model_copy(update={"optimize": False})
        if target.row.has_passes and case.is_cured_by(unoptimised):
            runtime.explain_optimizer(case, unoptimised)
        elif target.format == "tf32" and case.passes(graph, target.model_copy(update={"precision": "fp32"})):
            runtime.explain_tf32(case)
        elif target.provider != case.trusted.provider and not case.attempt(graph, case.trusted):
            case.diagnosis.summary = "No cause could be established: the graph does not run on the CPU, to compare."
        elif target.provider != case.trusted.provider and case.is_cured_by(case.trusted):
            runtime.explain_provider(case, self._out, self._reproducer)
        elif own := self._wrong_even_if_exact(case):
            export.explain_export(case, own, None)
        elif graph.info.precision != "fp32":
            self._explain_precision(case)
        else:
            where = "with the graph passes off" if target.provider == case.trusted.provider else "on the CPU"
            case.diagnosis.summary = f"No cause could be established: {where} the error is about the same, yet passes."

    def _explain_precision(self, case: Case) -> None:
        """The cause lies in the graph, so another provider's cell may have its fix already."""
        known = self._shared.setdefault(case.trial.graph.info.name + self._lab.inputs.digest, case.diagnosis)
        fix = known.fix
        if fix and fix.verified and (trial := self._lab.run(keep_fp32=fix.keep_fp32)) and trial.passed:
            fix = fix.model_copy(update={"rel_error": trial.error, "select": None})
            case.diagnosis = known.model_copy(update={"fix": fix})
        else:
            precision.explain(case)

    def _wrong_even_if_exact(self, case: Case) -> Trial | None:
        """A user's own graph for this precision may be wrong whatever it computes in, say for holding other weights."""
        graph = case.trial.graph
        if budget(graph.info.precision).integer or (case.fp32 and graph.path == case.fp32.path):
            return None
        if graph.info.derived and not case.is_autocast:
            return None
        exact = case.attempt(case.computing_exactly(), PLAIN_CPU)
        # NaN that remains comes from a constant that was rounded away before the export.
        has_nan = exact and math.isinf(exact.error) and not exact.run.refusals and graph.info.precision != "fp32"
        return exact if exact and exact.failed and not has_nan else None

    def _is_first(self, case: Case, cause: str) -> bool:
        """Otherwise the case takes the diagnosis that this cause already has."""
        known = self._shared.setdefault(cause, case.diagnosis)
        is_first, case.diagnosis = known is case.diagnosis, known
        return is_first
