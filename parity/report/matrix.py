"""The cells as a grid of models, providers and precisions, and what each rendering says of it."""

from parity.core.providers import PROVIDERS
from parity.core.report import Cell, Report
from parity.gate.states import by_urgency
from parity.report.figures import overrun

PREDICTION = "`emulated` is a prediction: the CPU, with every tensor rounded to the precision. No GPU ran it."


def is_prediction(cell: Cell) -> bool:
    return PROVIDERS[cell.provider].predicts and cell.status != "skipped"


def pair(cell: Cell) -> str:
    """The provider and the precision. An emulated result never appears without its caveat."""
    return f"{cell.provider} · {cell.precision}{' (predicted)' if is_prediction(cell) else ''}"


def grid(report: Report) -> tuple[list[str], dict[str, list[Cell | None]]]:
    """The matrix: its columns, and each model's cells under them. A column that is skipped throughout is left out."""
    columns = list(dict.fromkeys(pair(cell) for cell in report.cells if cell.status != "skipped"))
    columns = columns or list(dict.fromkeys(map(pair, report.cells)))
    # Should a report hold a cell twice, the worse one shows.
    cells = {(cell.model, pair(cell)): cell for cell in reversed(by_urgency(report.cells))}
    models = dict.fromkeys(cell.model for cell in report.cells)
    return columns, {model: [cells.get((model, column)) for column in columns] for model in models}


def has_base(report: Report) -> bool:
    return report.base is not None or any(cell.change for cell in report.cells)


def has_prediction(report: Report) -> bool:
    return any(map(is_prediction, report.cells))


def closest_pass(report: Report) -> Cell | None:
    passes = [cell for cell in report.cells if cell.status == "pass" and cell.outputs]
    return max(passes, key=lambda cell: max(map(overrun, cell.outputs)), default=None)
