"""A whole run: every model side by side, each through its steps, into one report."""

import contextlib
import os
import platform
import shutil
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

from parity.baseline.changes import with_change
from parity.baseline.commits import repository_root
from parity.baseline.packages import clean_commit
from parity.cache import store
from parity.cache.records import Record, Records
from parity.config.project import Declared
from parity.core.failures import Failure
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS
from parity.diagnose.diagnoser import Diagnoser
from parity.errors import MachineError
from parity.measure.graphs import Graphs
from parity.measure.host import Host, processor
from parity.measure.model import Model, Setting
from parity.measure.trials import Trial, target_for
from parity.model.jobs import Tree
from parity.pipeline import cells, plan
from parity.pipeline.base import Base, BaseRequest, HeadRun
from parity.pipeline.plan import Options, Slot
from parity.providers import installed
from parity.providers.nvidia import gpus
from parity.report.schema import UNFINISHED, Cell, Diagnosis, Environment, Notice, Report
from parity.report.terminal import Progress

INTERRUPTED = "The run was interrupted."


def run(models: Mapping[str, Declared], options: Options, base: BaseRequest | None = None) -> Report:
    """The cells, notices and environment. The caller adds what the gate needs, and then has it decide the verdict."""
    started = time.monotonic()
    with Progress() as progress:
        results = _Results(progress, {name: [] for name in models}, {}, [])
        for declared in models.values():
            results.expect(plan.slots(declared))
            for slot in results.slots[declared.name]:
                if cell := plan.foregone(slot, declared, options):
                    results.finish(slot, cell)
            results.expect_stand_ins(declared)
        stopped = _measure_all(models, options, base, results)
    everything = [slot for each in results.slots.values() for slot in each]
    found = [results.cells.get(slot) or slot.cell("error", f"{UNFINISHED} {stopped}") for slot in everything]
    if base:
        found = [cell if cell.change else with_change(cell, None, measured=False) for cell in found]
    found = [cells.with_known_failure(cell, models[cell.model]) for cell in found]
    found, dropped = plan.without_broken_defaults(found, models)
    order = {name: index for index, name in enumerate(models)}
    return Report(
        verdict="fail",
        cells=found,
        notices=sorted(results.notices, key=lambda notice: order.get(notice.model or "", -1))
        + dropped
        + plan.mended(found),
        incomplete=[stopped] if stopped else [],
        environment=Environment(
            versions=installed.versions(),
            gpus=[gpu.name for gpu in gpus.visible()],
            platform=f"{platform.system()}, {processor()}",
        ),
        seconds=round(time.monotonic() - started, 1),
    )


@dataclass(frozen=True)
class _Results:
    """Filled as the run goes, so that an interrupted run can report what it has."""

    progress: Progress
    slots: dict[str, list[Slot]]
    cells: dict[Slot, Cell]
    notices: list[Notice]

    def expect(self, slots: list[Slot]) -> None:
        for slot in slots:
            self.slots[slot.model].append(slot)
        self.progress.expect(len(slots))

    def expect_stand_ins(self, declared: Declared) -> None:
        own = self.slots[declared.name]
        idle = [slot for slot in own if slot in self.cells and self.cells[slot].status in ("unavailable", "skipped")]
        self.expect([slot for slot in plan.stand_ins(declared, idle) if slot not in own])

    def waiting(self, model: str) -> list[Slot]:
        return [slot for slot in self.slots[model] if slot not in self.cells]

    def finish(self, slot: Slot, cell: Cell) -> None:
        self.cells[slot] = cell
        self.progress.finished(cell)


def _measure_all(
    models: Mapping[str, Declared], options: Options, request: BaseRequest | None, results: _Results
) -> str | None:
    """Returns what stopped the run early, if anything did."""
    waiting = [slot for name in models for slot in results.waiting(name)]
    specs = [models[name].spec for name in {slot.model for slot in waiting}]
    try:
        with contextlib.ExitStack() as stack:
            made = stack.enter_context(tempfile.TemporaryDirectory(prefix="onnx-parity-", ignore_cleanup_errors=True))
            scratch = Path(made).resolve()
            cache = store.Cache.of(options.cache_folder, os.environ) if options.cache_folder else None
            host = Host(
                scratch,
                models=len(specs),
                revisions=2 if request else 1,
                needs_torch=bool(options.live) or any(spec.factory or spec.samples for spec in specs),
                needs_gpu=any(
                    PROVIDERS[slot.provider].nvidia or PRECISIONS[slot.precision].autocast for slot in waiting
                ),
            )
            stack.enter_context(host)
            base = Base(request, scratch / "base", list(models), cache) if request else None
            stack.callback(lambda: results.notices.extend(base.notices if base else []))
            checker = _Checker(host, cache, options, base, results)
            pool = ThreadPoolExecutor(max(1, host.side_by_side))
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(host.cancel)
            jobs = [pool.submit(checker.check, declared) for declared in models.values()]
            for job in wait(jobs, return_when=FIRST_EXCEPTION).done:
                job.result()
            if cache:
                cache.trim()
    except KeyboardInterrupt:
        return INTERRUPTED
    except MachineError as error:
        return str(error)
    except OSError as error:
        return f"{error.filename or tempfile.gettempdir()}: {error.strerror}. Free some space there, or set TMPDIR."
    except Exception as error:
        return cells.own_fault(error)
    return None


@dataclass(frozen=True)
class _Checker:
    host: Host
    cache: store.Cache | None
    options: Options
    base: Base | None
    results: _Results

    def check(self, declared: Declared) -> None:
        folder = self.host.scratch / f"model-{cells.file_name(declared.name)}"
        tree = Tree(repository_root(declared.root) or declared.root)
        setting = Setting(self.host, self.cache, tree, "outputs" not in declared.inherited, self.options.live)
        slots = self.results.slots[declared.name]
        head = None
        try:
            if self.results.waiting(declared.name):
                self.results.progress.step(declared.name, "building")
                with Model.open(setting, declared, folder / "head") as model:
                    head = HeadRun(model.built.inputs, model.folder, model.consistency.status != "fail")
                    self._measure_head(model)
        except Failure as failure:
            for slot in self.results.waiting(declared.name):
                self.results.finish(slot, slot.error(failure))
        self._keep_records(declared, head)
        if self.base:
            self.results.progress.step(declared.name, "measuring the base")
            shutil.rmtree(folder / "head" / "graphs", ignore_errors=True)
            measured = {slot: self.results.cells[slot] for slot in slots}
            setting = replace(setting, tree=self.base.tree, strict_rules=False)
            self.results.cells.update(
                zip(slots, self.base.compare(setting, measured, head, folder / "base"), strict=True)
            )
        shutil.rmtree(folder, ignore_errors=True)

    def _keep_records(self, declared: Declared, head: HeadRun | None) -> None:
        checkout = repository_root(declared.root)
        if self.cache and checkout and declared.places and (commit := clean_commit(checkout)):
            records = Records(self.cache, commit, declared.root.relative_to(checkout).as_posix())
            for slot in self.results.slots[declared.name]:
                records.keep(Record(self.results.cells[slot], head.inputs.digest if head else None))

    def _measure_head(self, model: Model) -> None:
        graphs, name, failing = Graphs(model), model.declared.name, []
        while slot := next(iter(self.results.waiting(name)), None):
            self.results.progress.step(name, f"{slot.provider} · {slot.precision}")
            cell, trial = self._measure_cell(*cells.for_cell(model, graphs, slot), slot)
            # Trying again what timed out would only take as long again.
            if (
                cell.failing
                and self.options.diagnose
                and not (cell.failure and cell.failure.kind in ("timeout", "options"))
            ):
                failing.append((slot, cell, trial))
        for slot in self.results.slots[name]:
            self.results.cells[slot].warnings += cells.hidden_by_the_cpu(model, graphs, slot, self.results.cells)
        shared: dict[str, Diagnosis] = {}
        for slot, cell, trial in failing:
            self.results.progress.step(name, f"diagnosing {cell.provider} · {cell.precision}")
            view, own = cells.for_cell(model, graphs, slot)
            diagnoser = Diagnoser(view, own, self.options.out, f"reproducers/{cells.file_name(name)}", shared)
            target = target_for(view, cell.provider, cell.precision)
            cell.diagnosis = diagnoser.explain(trial) if trial else diagnoser.explain_error(target)
            overridden = {key for each in view.spec.overrides for key in each.model_fields_set}
            if cell.diagnosis and cell.diagnosis.fix and overridden & {"keep_fp32", "disabled_optimizers"}:
                cell.diagnosis.fix.select = f"{name}/{cell.provider}/{cell.precision}"

    def _measure_cell(self, model: Model, graphs: Graphs, slot: Slot) -> tuple[Cell, Trial | None]:
        out, builds = self.options.out, PROVIDERS[slot.provider].builds_engines
        log = model.folder / f"{slot.provider}-{slot.precision}.log" if builds else None
        cell, trial = cells.measure(model, graphs, slot, log)
        self.results.finish(slot, cell)
        self.results.expect_stand_ins(model.declared)
        if log and out:
            cell.log = cells.keep_log(slot, log, out)
        if trial:
            cell.picture = cells.picture_of(model, trial)
            if self.options.keep_graphs and out:
                cell.graph = cells.keep_graph(model, slot, trial, out)
            trial.discard()
        return cell, trial
