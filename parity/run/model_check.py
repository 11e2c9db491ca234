"""One model through its steps: build, measure each cell, diagnose those that fail, and compare with the base."""

import shutil
import time
from dataclasses import dataclass, replace

from parity.baseline.commits import repository_root
from parity.baseline.packages import clean_commit
from parity.cache.records import Record, Records
from parity.cache.store import Cache
from parity.compare.pictures import picture
from parity.config.project import Declared
from parity.core.arrays import Arrays
from parity.core.failures import Failure
from parity.core.providers import PROVIDERS
from parity.core.report import Cell, Diagnosis
from parity.diagnose.diagnoser import Diagnoser
from parity.diagnose.stages import unread
from parity.lab import Trial
from parity.model.requests import Tree
from parity.run.attachments import Attachments, file_name, stem
from parity.run.base import Base, HeadRun
from parity.run.cell import hidden_by_the_cpu
from parity.run.cell_lab import CellLab
from parity.run.cell_search import Measured, ModelSearch
from parity.run.host import Host
from parity.run.latency import Stopwatch
from parity.run.model import Model, RevisionContext
from parity.run.plan import CellKey, Options
from parity.run.results import Results
from parity.run.trials import rules_for


@dataclass(frozen=True)
class ModelCheck:
    """Its fields are shared by the threads of all models."""

    host: Host
    cache: Cache | None
    options: Options
    base: Base | None
    results: Results
    attachments: Attachments
    stopwatch: Stopwatch

    def check(self, declared: Declared) -> None:
        name, folder = declared.name, self.host.scratch / f"model-{file_name(declared.name)}"
        tree = Tree(repository_root(declared.root) or declared.root)
        context = RevisionContext(self.host, self.cache, tree, "outputs" not in declared.inherited, self.options.live)
        head = None
        try:
            if self.results.waiting(name):
                self.results.progress.step(name, "building")
                with Model.open(context, declared, folder / "head") as model:
                    head = HeadRun(model.built.inputs, model.is_steady, on_measured=self.stopwatch.add_base)
                    head.failing_inputs.update(self._check_cells(model))
        except Failure as failure:
            for key in self.results.waiting(name):
                self.results.finish(key, self.attachments.error_cell(key, failure))
        self._keep_records(declared, head)
        if self.base:
            self.results.progress.step(name, "measuring the base")
            shutil.rmtree(folder / "head" / "graphs", ignore_errors=True)
            cells = {key: self.results.cells[key] for key in self.results.keys[name]}
            context = replace(context, tree=self.base.tree, strict_rules=False)
            self.results.cells.update(zip(cells, self.base.compare(context, cells, head, folder / "base"), strict=True))
        shutil.rmtree(folder, ignore_errors=True)

    def _check_cells(self, model: Model) -> dict[CellKey, list[Arrays]]:
        """Returns the inputs on which the search has failed each cell."""
        name, search, measured = model.declared.name, ModelSearch(model, self.attachments), []
        while key := next(iter(self.results.waiting(name)), None):
            self.results.progress.step(name, f"{key.provider} · {key.precision}")
            measured.append(self._measure(CellLab(model, key), search))
        for each in measured:
            each.cell.warnings += hidden_by_the_cpu(model, each.lab.key, self.results.cells)
        shared: dict[str, Diagnosis] = {}
        for each in measured if self.options.diagnose else ():
            # Trying again what timed out would only take as long again.
            if (cell := each.cell).failing and not (cell.failure and cell.failure.kind in ("timeout", "options")):
                self.results.progress.step(name, f"diagnosing {cell.provider} · {cell.precision}")
                self._diagnose(each.lab, cell, each.trial, shared)
                if cell.diagnosis and each.advice:
                    # A copy, as cells may share the diagnosis and not the advice.
                    summary = f"{each.advice} {cell.diagnosis.summary}"
                    cell.diagnosis = cell.diagnosis.model_copy(update={"summary": summary})
        return {each.lab.key: each.failing_inputs for each in measured}

    def _measure(self, lab: CellLab, search: ModelSearch) -> Measured:
        key, attachments, started = lab.key, self.attachments, time.monotonic()
        log = lab.model.folder / f"{stem(key)}.log" if PROVIDERS[key.provider].builds_engines else None
        measured = search.measure(lab, log, searching=self.options.search)
        cell, trial = measured.cell, measured.trial
        cell.seconds = round(time.monotonic() - started, 2)
        self.results.finish(key, cell)
        self.results.expect_stand_ins(lab.model.declared)
        with attachments.optional(cell, "The build's log"):
            cell.log = attachments.log(key, log) if log else None
        if trial:
            self.stopwatch.add_head(lab)
            with attachments.optional(cell, "The picture"):
                rules = rules_for(lab.model, trial.pairs)
                cell.picture = picture(trial.pairs, trial.verdict, rules) if lab.spec.pictures else None
            with attachments.optional(cell, "The kept graph"):
                cell.graph = attachments.graph(lab, trial.graph) if self.options.keep_graphs else None
            with attachments.optional(cell, "Part of the diagnosis"):
                measured = replace(measured, advice=unread.advice(lab, trial) if self.options.diagnose else None)
            trial.discard()
        return measured

    def _diagnose(self, lab: CellLab, cell: Cell, trial: Trial | None, shared: dict[str, Diagnosis]) -> None:
        diagnoser = Diagnoser(lab, self.options.out, f"reproducers/{stem(cell)}", shared)
        cell.diagnosis = diagnoser.explain(trial)
        if diagnoser.error:
            cell.traceback = cell.traceback or self.attachments.traceback(stem(cell), diagnoser.error)
        if cell.diagnosis and cell.diagnosis.fix:
            cell.diagnosis.fix.select = lab.model.declared.scope_of_a_fix(cell.provider, cell.precision)

    def _keep_records(self, declared: Declared, head: HeadRun | None) -> None:
        checkout = repository_root(declared.root)
        if self.cache and checkout and declared.places and (commit := clean_commit(checkout)):
            records = Records(self.cache, commit, declared.root.relative_to(checkout).as_posix())
            for key in self.results.keys[declared.name]:
                records.keep(Record(self.results.cells[key], head.inputs.digest if head else None))
