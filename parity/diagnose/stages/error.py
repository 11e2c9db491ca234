"""Cells with nothing to compare, as the graph could not be made or run: which other way works?"""

from parity.config.schema import EXPORTERS
from parity.core.report import Diagnosis
from parity.lab import PLAIN_CPU, ExportedGraph, Lab
from parity.providers.base import Target


def explain(lab: Lab) -> Diagnosis | None:
    """None where the cell's reason is all that is known."""
    target = lab.target

    def passes(graph: ExportedGraph | None, where: Target) -> bool:
        return bool(graph and (trial := lab.run(graph=graph, target=where)) and trial.passed)

    if not (graph := lab.graph()):
        source = lab.spec.source("fp32")
        has_own_export = target.precision != "fp32" and target.precision in lab.spec.export
        if has_own_export or source not in EXPORTERS or lab.fp32_graph():
            return None
        (other,) = set(EXPORTERS) - {source}
        if passes(lab.fp32_graph(other), PLAIN_CPU):
            return Diagnosis(stage="export", summary=f"Set `export: {other}`: that exporter's graph is right.")
        advice = f"Change the code that the error points to: with `export: {other}` it fails too, or is wrong."
        return Diagnosis(stage="export", summary=advice)
    if target.row.has_passes and passes(graph, target.model_copy(update={"optimize": False})):
        return Diagnosis(stage="optimizer", summary="With ONNX Runtime's graph passes off, it runs and is right.")
    if target.provider != "cpu" and passes(graph, PLAIN_CPU.model_copy(update={"precision": target.precision})):
        return Diagnosis(stage="provider", summary="The same graph runs on the CPU, and is right.")
    return None
