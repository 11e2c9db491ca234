"""The base revision's side of a run: its config, and each model measured on its own code and inputs."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from parity.baseline.git import BaseUnavailable
from parity.baseline.packages import changed_package_files
from parity.baseline.tree import write_tree
from parity.baseline.untracked import link_untracked
from parity.cache.records import Record, Records
from parity.cache.store import Cache
from parity.compare.judge import agreement
from parity.config.load import find_config, load_project, select
from parity.config.paths import named_files
from parity.config.project import Declared, Project
from parity.config.schema import Limits
from parity.core import arrays
from parity.core.arrays import Arrays
from parity.core.failures import Failure
from parity.core.inputs import Inputs
from parity.core.report import Cell, Notice
from parity.core.words import counted, figure, quoted
from parity.errors import UsageError
from parity.gate.changes import under_other_packages, with_change
from parity.gate.limits import file_notices
from parity.gate.notices import config_notices
from parity.model.requests import Tree
from parity.run import plan
from parity.run.cell import measure_only
from parity.run.cell_lab import CellLab
from parity.run.cell_search import with_inputs_of_the_head
from parity.run.model import Model, RevisionContext
from parity.run.plan import CellKey, Options


@dataclass(frozen=True)
class BaseRequest:
    checkout: Path
    commit: str | None
    problem: str | None
    """Why there is no commit."""
    head: Project
    """As written, before any flag narrowed it."""
    providers: Sequence[str] | None = None
    precisions: Sequence[str] | None = None


@dataclass(frozen=True)
class HeadRun:
    """What the base needs of the pull request's model, once that has been built."""

    inputs: Inputs
    is_steady: bool
    failing_inputs: dict[CellKey, list[Arrays]] = field(default_factory=dict)
    """What its search found."""
    on_measured: Callable[[CellLab], None] = lambda _: None
    """Is given each of the base's cells that ran, while its graph is still there."""


class Base:
    def __init__(self, request: BaseRequest, folder: Path, selected: Sequence[str], cache: Cache | None) -> None:
        self._request = request
        self._other_packages: list[str] = []
        """The files that declare packages, and that the pull request changed."""
        self.tree = Tree(folder, request.checkout)
        self.notices: list[Notice] = []
        self._project: Project | None = None
        self._problem = request.problem
        self._withheld: list[str] = []
        self._lent: list[str] | None = None
        """Where the base has no config and is given the pull request's: the files that came with it."""
        try:
            if request.commit:
                self._project = self._read(request.commit)
        except BaseUnavailable as error:
            self._problem = str(error)
        except UsageError as error:
            self._problem = f"Its config cannot be read: {self._plain(str(error))}"
        root = self._project.root.relative_to(folder).as_posix() if self._project else ""
        self._records = (
            Records(cache, request.commit, root) if cache and request.commit and self._lent is None else None
        )
        if self._problem:
            self.notices.append(Notice(kind="base-unmeasured", text=f"The base could not be measured. {self._problem}"))
        elif self._project and self._lent is None:
            self.notices += config_notices(request.head, self._project, selected=selected)

    def compare(
        self, context: RevisionContext, cells: Mapping[CellKey, Cell], head: HeadRun | None, folder: Path
    ) -> list[Cell]:
        """One model's cells, each with its change."""
        compared = self._compared(context, cells, head, folder)
        own = self._request.head.models[compared[0].model]
        unchecked = [
            f"{cell.provider}/{cell.precision}"
            for cell in compared
            if cell.size_bytes and cell.change != "new" and not (cell.base and cell.base.size_bytes)
            if own.spec_for(cell.provider, cell.precision).limits != Limits()
        ]
        if unchecked:
            text = f"`{own.name}` was not held to its `limits` in {quoted(unchecked)}, as the base gave no graph."
            self.notices.append(Notice(kind="loosened", model=own.name, text=text))
        return compared

    def _compared(
        self, context: RevisionContext, cells: Mapping[CellKey, Cell], head: HeadRun | None, folder: Path
    ) -> list[Cell]:
        name = next(iter(cells)).model
        if self._problem or not self._project or name not in self._project.models:
            return [with_change(cell, None, measured=not self._problem) for cell in cells.values()]
        try:
            request = self._request
            declared = select(self._project, models=[name], providers=request.providers, precisions=request.precisions)
            before, inputs = self._measure(context, declared.models[name], cells, head, folder)
        except (Failure, UsageError) as error:
            if self._lent is not None:
                return [with_change(cell, None, measured=True) for cell in cells.values()]
            text = f"`{name}` could not be measured on the base: {self._plain(str(error))}"
            if lacking := next((path for path in self._withheld if Path(path).stem in str(error)), None):
                text += f" Git does not track `{lacking}`, so it may be this revision's, and the base was not given it."
            self.notices.append(Notice(kind="base-unmeasured", model=name, text=text))
            return [with_change(cell, None, measured=False) for cell in cells.values()]
        digest, own = head.inputs.digest if head else None, self._request.head.models[name]
        if self._lent is not None:
            before = {key: cell for key, cell in before.items() if self._predates_the_config(cells[key], cell)}
            if any(cell.failing for cell in before.values()):
                text = f"The base has no config, so `{name}` was measured there with this one."
                self.notices.append(Notice(kind="other", model=name, text=text))
        records = {key: self._record(Record(before[key], inputs)) for key in cells if key in before}
        self.notices += file_notices(
            (cells[key], record.cell, own.spec_for(key.provider, key.precision).limits)
            for key, (record, _) in records.items()
        )
        return [
            self._with_change(cell, *records[key], digest) if key in records else with_change(cell, None, measured=True)
            for key, cell in cells.items()
        ]

    def _predates_the_config(self, head: Cell, base: Cell) -> bool:
        """A file that came with the config may hold a whole new model, so a fault must be shown to lie elsewhere."""
        if not (self._lent and base.failing):
            return base.status in ("pass", "fail") or base.failure == head.failure
        sources = [each.source or "" for each in head.diagnosis.culprits] if head.diagnosis else []
        return bool(sources) and all(each and each.rpartition(":")[0] not in self._lent for each in sources)

    def _record(self, measured: Record) -> tuple[Record, bool]:
        """The base's cell, and whether it ran with the base's own packages."""
        if not self._other_packages:
            if self._records:
                self._records.keep(measured)
            return measured, True
        record = self._records.find(measured.cell) if self._records else None
        return record or measured, bool(record)

    def _with_change(self, cell: Cell, base: Record, has_own_packages: bool, inputs: str | None) -> Cell:
        cell = with_change(cell, base.cell, measured=True, same_inputs=base.inputs == inputs)
        return cell if has_own_packages else under_other_packages(cell, self._other_packages)

    def _read(self, commit: str) -> Project:
        checkout, head, home = self._request.checkout, self._request.head, self.tree.home
        write_tree(checkout, commit, home)
        self._other_packages = changed_package_files(checkout, commit)
        self._withheld = link_untracked(checkout, home)
        same = home / head.file.relative_to(checkout)
        file = same if same.is_file() else find_config(home / head.root.relative_to(checkout)) or find_config(home)
        if not file:
            self._lent = _lend_config(head, checkout, home)
        return load_project(file or same)

    def _measure(
        self,
        context: RevisionContext,
        declared: Declared,
        cells: Mapping[CellKey, Cell],
        head: HeadRun | None,
        folder: Path,
    ) -> tuple[dict[CellKey, Cell], str | None]:
        """The cells, and the digest of their inputs."""
        planned = plan.keys(declared)
        shared = [key for key in (*planned, *plan.stand_ins(declared, idle=planned)) if key in cells]
        before = {key: cell for key in shared if (cell := plan.decided_without_running(key, declared, Options()))}
        if len(before) == len(shared):
            return before, None
        with Model.open(context, declared, folder) as model:
            if head:
                self._compare_references(model, head)
            for key in (key for key in shared if key not in before):
                lab, found = CellLab(model, key), head.failing_inputs.get(key, []) if head else []
                before[key] = with_inputs_of_the_head(measure_only(lab), lab, found)
                before[key].reason = self._plain(before[key].reason)
                if head and before[key].proof:
                    head.on_measured(lab)
        return before, model.built.inputs.digest

    def _compare_references(self, model: Model, head: HeadRun) -> None:
        name, inputs = model.declared.name, model.built.inputs
        if head.inputs.count < inputs.count and not any(each.model == name for each in self.notices):
            text = f"`{name}` is checked on {counted(head.inputs.count, 'sample')}, where the base had {inputs.count}."
            self.notices.append(Notice(kind="loosened", model=name, text=text))
        had, has = model.built.outputs, list(head.inputs.reference(0))
        if len(has) < len(had):
            text = f"`{name}` no longer returns {quoted(each for each in had if each not in has)}."
            self.notices.append(Notice(kind="reference-changed", model=name, text=text))
            return
        shared = range(min(head.inputs.count, inputs.count))
        indexes = [
            at
            for at in shared
            if arrays.digest_arrays([inputs.sample(at)]) == arrays.digest_arrays([head.inputs.sample(at)])
        ]
        if not indexes or not head.is_steady or not model.is_steady:
            return
        now = [head.inputs.reference(index) for index in indexes]
        before = [model.reference(index) for index in indexes]
        verdict = agreement(now, before)
        if verdict.status == "fail" or list(now[0]) != list(before[0]):
            errors = [output.whole_error for output in verdict.outputs if output.status == "fail"]
            size = max(filter(None, errors)) if errors and all(errors) else None
            how = f"by {figure(size)}, relative to the base's" if size else "in its names, shapes or finiteness"
            whose = "PyTorch's own output" if model.is_torch else "The reference output"
            text = f"{whose} for `{model.declared.name}` changed {how}, on the same inputs."
            self.notices.append(Notice(kind="reference-changed", model=model.declared.name, text=text))

    def _plain(self, text: str) -> str:
        """Without the temporary folder that holds the base."""
        return text.replace(f"{self.tree.home}/", "").replace(str(self.tree.home), "the base's root")


def _lend_config(head: Project, checkout: Path, home: Path) -> list[str]:
    """With the new files that only say how to build and feed a model. What is shipped or writes it is never lent."""
    named = (
        file
        for declared in head.models.values()
        for key, name in named_files(declared.spec)
        if key.partition(".")[0] in ("factory", "samples", "calibration", "carry", "metric", "inputs")
        for file in ([declared.root / name] if name.endswith(".py") else declared.root.glob(name.lstrip("/")))
    )
    lent = []
    for file in (head.file, *named):
        name = os.path.relpath(file, checkout)
        copy = home / name
        if file.is_file() and not os.path.lexists(copy) and copy.resolve().is_relative_to(home.resolve()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
            lent += [name] * name.endswith(".py")
    return lent
