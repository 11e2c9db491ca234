"""The report in a terminal or a CI log."""

import sys
from typing import IO

from rich.console import Console
from rich.text import Text
from tabulate import tabulate

from parity.core.report import Cell, Report
from parity.core.words import counted
from parity.gate.decision import reconciled
from parity.gate.states import CellState, by_urgency, state_of
from parity.report import remarks
from parity.report.causes import Cause, causes
from parity.report.depth import text_plot
from parity.report.escape import log_text, one_line
from parity.report.figures import cell_figures, finding
from parity.report.headline import Tone, byline, headline, tone
from parity.report.matrix import PREDICTION, has_base, has_prediction, pair

Line = tuple[str, str]
"""Text and its style."""

_COLOURS: dict[Tone, str] = {"good": "green", "caution": "yellow", "bad": "red"}
_MOST_PASSES = 40
_MOST_SEARCHES = 6
_BLANK = ("", "")


def show(report: Report) -> None:
    console = Console(file=sys.stdout, soft_wrap=True)
    for line in _lines(report):
        print_line(console, *line)


def plain(report: Report) -> str:
    return _joined(_lines(report))


def explain(cell: Cell, report: Report) -> str:
    """One cell's diagnosis as plain text."""
    return _joined(_explanation(Cause([cell], report)))


def _joined(lines: list[Line]) -> str:
    return "\n".join(log_text(text) for text, _ in lines)


def print_line(console: Console, text: str, style: str = "") -> None:
    console.print(Text(encodable(log_text(text), console.file), style=style))


def encodable(text: str, stream: IO[str]) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, errors="replace").decode(encoding)


def _lines(report: Report) -> list[Line]:
    report = reconciled(report)
    verdict = headline(report)
    paragraphs = [
        [(str(verdict), f"bold {_COLOURS[verdict.tone]}"), (one_line(byline(report)), "dim")],
        [(f"Not checked: {one_line(text)}", "red") for text in remarks.gaps(report)],
        [(f"Past a limit: {one_line(text)}", "red") for text in remarks.passed_limits(report)],
        _table(report),
        _plain_table(*remarks.score_table(report.cells)),
        _plain_table(*remarks.file_table(report)) if any(cell.latency_ms for cell in report.cells) else [],
        [(f"Notice: {one_line(text)}", "yellow") for text in remarks.notices(report)],
        *map(_explanation, causes(report.cells, report)),
        [(f"Warning: {one_line(text)}", "yellow") for text in remarks.warnings(report)],
        [(f"Searched {one_line(text)}", "dim") for text in remarks.coverage(report)[:_MOST_SEARCHES]],
        [(one_line(remarks.untouched(report)), "dim")] if report.untouched else [],
        [(PREDICTION, "dim")] if has_prediction(report) else [],
    ]
    return [line for paragraph in paragraphs if paragraph for line in [_BLANK, *paragraph]][1:]


def _table(report: Report) -> list[Line]:
    """The comment's table, followed by the passes while they are few enough to read."""
    cells = by_urgency([cell for cell in report.cells if cell.status != "skipped"] or report.cells)
    passes = sum(state_of(cell) == CellState.PASS for cell in cells)
    if passes > _MOST_PASSES:
        cells = [cell for cell in cells if state_of(cell) != CellState.PASS]
    rest = [(f"{counted(passes, 'passing cell')} not listed: see report.html.", "dim")] if passes > _MOST_PASSES else []
    if not cells:
        return rest
    rows = [["", "Model", "Cell", "Base", "Error", "Budget", "Finding"], *map(_row, cells)]
    rows = rows if has_base(report) else [row[:3] + row[4:] for row in rows]
    align = ["left"] * 3 + ["right"] * (len(rows[0]) - 4) + ["left"]
    text = tabulate(rows, tablefmt="plain", disable_numparse=True, colalign=align)
    styles = ["bold", *("" if state_of(cell) == CellState.PASS else _COLOURS[tone(cell, report)] for cell in cells)]
    return [*zip(text.split("\n"), styles, strict=True), *rest]


def _plain_table(header: list[str], rows: list[list[str]]) -> list[Line]:
    cells = [[one_line(text, 60) for text in row] for row in rows]
    lines = tabulate(cells, header, tablefmt="plain", disable_numparse=True).splitlines() if rows else []
    return [(line, "" if at else "bold") for at, line in enumerate(lines)]


def _row(cell: Cell) -> list[str]:
    figures = cell_figures(cell)
    words = one_line(finding(cell), 120 if cell.failing else 300)
    return [
        state_of(cell).value,
        one_line(cell.model, 60),
        pair(cell),
        figures.base,
        figures.error,
        figures.budget,
        words,
    ]


def _explanation(cause: Cause) -> list[Line]:
    stage = f", {cause.stage}" if cause.stage else ""
    body = [
        (one_line(cause.summary, 4000), ""),
        *((f"- {one_line(culprit)}", "") for culprit in cause.culprits),
        *((line, "dim") for line in text_plot(cause.diagnosis.depth).splitlines()),
        (f"Fix: {one_line(cause.fix_advice)}" if cause.snippet else "", ""),
        *((f"  {line}", "cyan") for line in cause.snippet.splitlines()),
        (f"Or run: {cause.fix_command}" if cause.fix_command else "", ""),
        (f"Reproduce: {cause.command}" if cause.command else "", ""),
        *((f"{purpose}: {one_line(path)} in the report's folder.", "") for purpose, path in cause.files),
    ]
    title = (f"{one_line(cause.model, 120)} · {cause.pairs}{stage}", "bold")
    return [title, *((f"  {text}", style) for text, style in body if text)]
