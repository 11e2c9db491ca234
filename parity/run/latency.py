"""Latency, where `limits` asks for it. Graphs wait until every model is done, so that no other worker is busy."""

import os
import shutil
import statistics
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path

from parity.core.failures import Failure
from parity.core.inputs import Inputs
from parity.core.providers import PROVIDERS
from parity.core.report import Cell, Notice
from parity.gate.limits import latency_notice
from parity.providers.timing import Timed, TimeInTurn
from parity.run.cell_lab import CellLab
from parity.run.host import Host
from parity.run.plan import CellKey
from parity.run.results import Results
from parity.workers.worker import Limits


@dataclass
class _Waiting:
    graphs: list[Timed]
    """The pull request's, and then the base's."""
    inputs: Inputs
    limit: float
    limits: Limits


@dataclass
class Stopwatch:
    host: Host
    _waiting: dict[CellKey, _Waiting] = field(default_factory=dict)

    def add_head(self, lab: CellLab) -> None:
        if lab.spec.limits.latency is None or PROVIDERS[lab.key.provider].predicts or not (timed := self._kept(lab)):
            return
        inputs = lab.model.built.inputs
        shutil.copytree(inputs.folder / "0", timed.graph.parent / "inputs" / "0", copy_function=os.link)
        example = inputs.other(timed.graph.parent, 1)
        self._waiting[lab.key] = _Waiting([timed], example, lab.spec.limits.latency, lab.model.limits())

    def add_base(self, lab: CellLab) -> None:
        if lab.key in self._waiting and (timed := self._kept(lab)):
            self._waiting[lab.key].graphs.append(timed)

    def time_all(self, results: Results) -> None:
        for key, waiting in self._waiting.items():
            results.progress.step(key.model, f"timing {key.provider} · {key.precision}")
            results.notices += self._time(results.cells[key], waiting)

    def _time(self, cell: Cell, waiting: _Waiting) -> list[Notice]:
        job, target = TimeInTurn(waiting.graphs, waiting.inputs), waiting.graphs[0].runtime.target
        try:
            now, *before = self.host.on_provider(target, job, "Timing the graphs", waiting.limits)
        except Failure as failure:
            text = f"The latency of `{cell.model}` on {cell.provider} in {cell.precision} was not measured"
            both = ", as both revisions must run this one's first sample" * (len(waiting.graphs) > 1)
            return [Notice(kind="base-unmeasured", model=cell.model, text=f"{text}{both}: {failure}")]
        cell.latency_ms = statistics.median(now)
        if not (before and cell.base):
            return []
        cell.base.latency_ms = statistics.median(before[0])
        return list(filter(None, [latency_notice(cell, now, before[0], waiting.limit)]))

    def _kept(self, lab: CellLab) -> Timed | None:
        """Outside the model's folder, which goes when the model is done."""
        if not (graph := lab.graph()):
            return None
        (folder := self.host.scratch / "timing" / uuid.uuid4().hex).mkdir(parents=True)
        for name in (graph.info.name, *graph.info.data):
            (folder / name).hardlink_to(graph.path.with_name(name))
        return timed(lab, folder / graph.info.name)


def timed(lab: CellLab, graph: Path) -> Timed:
    """On one thread, which is steadier than several."""
    runtime = lab.runtime(lab.target)
    return Timed(graph, replace(runtime, target=runtime.target.model_copy(update={"threads": 1})))
