"""Cells with nothing to compare, as the graph could not be made or run: which other way works?"""

from parity.config.schema import EXPORTERS
from parity.core.failures import Failure
from parity.diagnose.case import PLAIN_CPU, attempt
from parity.measure.graphs import Graphs, Made
from parity.measure.model import Model
from parity.providers.base import Target
from parity.report.schema import Diagnosis


def explain(model: Model, graphs: Graphs, target: Target) -> Diagnosis | None:
    """None where the cell's reason is all that is known."""

    def passes(made: Made, where: Target) -> bool:
        trial = attempt(model, made, where, target.precision)
        return trial is not None and trial.verdict.status == "pass"

    try:
        made = graphs.of(target.precision, target.provider)
    except Failure:
        source = model.spec.source("fp32")
        has_own_export = target.precision != "fp32" and target.precision in model.spec.export
        if has_own_export or source not in EXPORTERS or graphs.if_possible(source):
            return None
        (other,) = set(EXPORTERS) - {source}
        works = (again := graphs.if_possible(other)) is not None and passes(again, PLAIN_CPU)
        result = "exports, and is right" if works else "fails too, or is wrong"
        return Diagnosis(stage="export", summary=f"With `export: {other}` it {result}.")
    if target.row.has_passes and passes(made, target.model_copy(update={"optimize": False})):
        return Diagnosis(stage="optimizer", summary="With ONNX Runtime's graph passes off, it runs and is right.")
    if target.provider != "cpu" and passes(made, PLAIN_CPU.model_copy(update={"precision": target.precision})):
        return Diagnosis(stage="provider", summary="The same graph runs on the CPU, and is right.")
    return None
