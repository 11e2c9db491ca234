"""`fix`: one cell from its verdict, through its diagnosis, to a file that has been checked as it was written."""

import os
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from parity.baseline.commits import repository_root
from parity.cache.store import Cache
from parity.config.project import Declared
from parity.config.schema import Override
from parity.core.failures import Failure
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS
from parity.core.report import Cell, Fix
from parity.diagnose.diagnoser import Diagnoser
from parity.graph.ship import Ship
from parity.lab import ExportedGraph
from parity.model.requests import Tree
from parity.providers.timing import TimeInTurn
from parity.run.attachments import Attachments
from parity.run.cell import cell_of, measure_only
from parity.run.cell_lab import CellLab
from parity.run.cell_search import ModelSearch
from parity.run.latency import timed
from parity.run.matrix import host_for
from parity.run.model import Model, RevisionContext
from parity.run.plan import CellKey, Options

_ROUNDS = 3
"""The search may find a second fault once the first is mended."""


@dataclass
class Mended:
    before: Cell
    """As the config has it, with its diagnosis."""
    after: Cell
    """With the fix, if there is one. Where it passes and a file was asked for, of that file."""
    fix: Fix | None = None
    fp32: Cell | None = None
    timed_on: str | None = None
    notes: list[str] = field(default_factory=list)


def mend(declared: Declared, key: CellKey, options: Options, file: Path | None, step: Callable[[str], None]) -> Mended:
    """`file` is in a folder of its own, which may hold other files afterwards."""
    cache = Cache.of(options.cache_folder, os.environ) if options.cache_folder else None
    with host_for({declared.name: declared}, [key], options) as host:
        tree = Tree(repository_root(declared.root) or declared.root)
        context = RevisionContext(host, cache, tree, "outputs" not in declared.inherited)
        step("building")
        try:
            with Model.open(context, declared, host.scratch / "model" / "head") as model:
                mended, lab = _mended(model, key, options, step)
                if mended.after.status == "pass" and file:
                    step("checking the file")
                    mended.after = _written(lab, mended.after, file)
                if mended.after.status == "pass":
                    step("timing")
                    _set_beside_fp32(mended, CellLab(model, key), lab)
        except Failure as failure:
            return Mended(key.error(failure), key.error(failure))
    if cache:
        cache.trim()
    return mended


def _mended(model: Model, key: CellKey, options: Options, step: Callable[[str], None]) -> tuple[Mended, CellLab]:
    search, lab = ModelSearch(model, Attachments(None)), CellLab(model, key)
    step("measuring")
    measured = search.measure(lab, searching=options.search)
    mended = Mended(measured.cell, measured.cell)
    for _ in range(_ROUNDS):
        if not measured.cell.failing:
            break
        step("diagnosing")
        measured.cell.diagnosis = diagnosis = Diagnoser(measured.lab, None, "", {}).explain(measured.trial)
        if not (diagnosis and diagnosis.fix and diagnosis.fix.verified):
            break
        mended.fix = _joined(mended.fix, diagnosis.fix)
        step("measuring with the fix")
        lab = CellLab(model.with_declaration(_with_fix(model.declared, mended.fix)), key)
        measured = search.measure(lab, searching=options.search)
        mended.after = measured.cell
    return mended, lab


def _joined(earlier: Fix | None, later: Fix) -> Fix:
    """A list is the whole new value of its key, so the later one holds the earlier."""
    given = {key: value for key, value in later if value}
    return earlier.model_copy(update=given) if earlier else later


def _with_fix(declared: Declared, fix: Fix) -> Declared:
    override = Override.model_validate({"select": ["*"], **fix.settings})
    spec = declared.spec.model_copy(update={"overrides": [*declared.spec.overrides, override]})
    return declared.model_copy(update={"spec": spec})


def _written(lab: CellLab, cell: Cell, file: Path) -> Cell:
    graph = lab.graphs.of(lab.key.precision, lab.key.provider)
    lab.beside_provider(Ship(graph.path, file, whole=True), "Writing the graph")
    size = sum(each.stat().st_size for each in file.parent.iterdir())
    trial = lab.run_graph(ExportedGraph(replace(graph.info, size_bytes=size), file))
    checked = cell_of(lab, trial)
    return checked.model_copy(update={"warnings": list(dict.fromkeys([*cell.warnings, *checked.warnings]))})


def _set_beside_fp32(mended: Mended, before: CellLab, after: CellLab) -> None:
    """Emulation's speed is no one's, so such a graph is timed on the CPU."""
    key, model = before.key, before.model
    provider = "cpu" if PROVIDERS[key.provider].predicts else key.provider
    rows = [(mended.after, after)] + [(mended.before, before)] * bool(mended.fix and mended.before.proof)
    if PRECISIONS[key.precision].format != "fp32" and before.fp32_graph():
        lab = CellLab(model, CellKey(key.model, provider, "fp32"))
        mended.fp32 = measure_only(lab)
        rows += [(mended.fp32, lab)] * bool(mended.fp32.proof)
    graphs = []
    for _, lab in rows:
        lab.target = lab.target.model_copy(update={"provider": provider})
        graphs.append(timed(lab, lab.graphs.of(lab.key.precision, lab.key.provider).path))
    try:
        times = after.beside_provider(TimeInTurn(graphs, model.inputs), "Timing the graphs", after.target)
    except Failure as failure:
        mended.notes.append(f"The latency was not measured. {failure}")
        return
    mended.timed_on = provider
    for (cell, _), own in zip(rows, times, strict=True):
        cell.latency_ms = statistics.median(own)
