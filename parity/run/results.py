"""The cells of a run, filled in as it goes, so that an interrupted run can report what it has."""

from collections import defaultdict

from parity.config.project import Declared
from parity.core.report import Cell, Notice
from parity.report.progress import Progress
from parity.run import plan
from parity.run.plan import CellKey


class Results:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.keys: dict[str, list[CellKey]] = defaultdict(list)
        """By model, in the report's order."""
        self.cells: dict[CellKey, Cell] = {}
        self.notices: list[Notice] = []

    def expect(self, keys: list[CellKey]) -> None:
        for key in keys:
            self.keys[key.model].append(key)
        self.progress.expect(len(keys))

    def expect_stand_ins(self, declared: Declared) -> None:
        own = self.keys[declared.name]
        idle = [key for key in own if key in self.cells and self.cells[key].status in ("unavailable", "skipped")]
        self.expect([key for key in plan.stand_ins(declared, idle) if key not in own])

    def waiting(self, model: str) -> list[CellKey]:
        return [key for key in self.keys[model] if key not in self.cells]

    def finish(self, key: CellKey, cell: Cell) -> None:
        self.cells[key] = cell
        self.progress.finished(cell)
