"""A cell's status and its change as one word, and the order of urgency among those."""

from enum import Enum

from parity.core.report import Cell
from parity.gate import decision


class CellState(Enum):
    """A cell's status and change as one word, from the most urgent to the least."""

    REGRESSED = "regressed"
    NEW_FAILURE = "new and failing"
    FAILING_WORSE = "failing and worse"
    FAILING = "failing"
    LOST = "no longer checked"
    OLD_FAILURE = "already failing"
    KNOWN_FAILURE = "known failure"
    UNFINISHED = "not finished"
    UNAVAILABLE = "unavailable"
    DRIFTED = "worse but within budget"
    INCONCLUSIVE = "inconclusive"
    FIXED = "fixed"
    PASS = "pass"
    SKIPPED = "skipped"


_URGENCY = {each: rank for rank, each in enumerate(CellState)}
_FAILURES: dict[str | None, CellState] = {
    "regressed": CellState.REGRESSED,
    "new": CellState.NEW_FAILURE,
    "worse": CellState.FAILING_WORSE,
    "unchanged": CellState.OLD_FAILURE,
}
_PASSES: dict[str | None, CellState] = {"worse": CellState.DRIFTED, "fixed": CellState.FIXED}


def state_of(cell: Cell) -> CellState:
    if cell.unfinished:
        return CellState.UNFINISHED
    if decision.is_known(cell):
        return CellState.KNOWN_FAILURE
    if decision.is_lost(cell):
        return CellState.LOST
    if cell.failing:
        return _FAILURES.get(cell.change, CellState.FAILING)
    return _PASSES.get(cell.change, CellState.PASS) if cell.status == "pass" else CellState(cell.status)


def by_urgency(cells: list[Cell]) -> list[Cell]:
    """Cells of one state keep the config's order."""
    return sorted(cells, key=lambda cell: _URGENCY[state_of(cell)])
