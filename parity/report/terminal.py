"""The report in a terminal or a CI log, and the progress that comes before it."""

import sys
import threading
from contextlib import suppress
from typing import IO, Self

from rich import progress
from rich.console import Console
from rich.table import Column
from rich.text import Text
from tabulate import tabulate

from parity.report import remarks
from parity.report.causes import Cause, causes
from parity.report.depth import text_plot
from parity.report.escape import log_text, one_line
from parity.report.figures import cell_figures, duration, finding, result
from parity.report.schema import Cell, Report
from parity.report.standing import (
    PREDICTION,
    Standing,
    Tone,
    by_urgency,
    byline,
    has_base,
    has_prediction,
    headline,
    pair,
    settled,
    standing,
    tone,
)
from parity.words import counted

Line = tuple[str, str]
"""Text and its style."""

_COLOURS: dict[Tone, str] = {"good": "green", "caution": "yellow", "bad": "red"}
_MOST_PASSES = 40
_BLANK = ("", "")


def show(report: Report) -> None:
    console = Console(file=sys.stdout, soft_wrap=True)
    for line in _lines(report):
        _print(console, *line)


def plain(report: Report) -> str:
    return _joined(_lines(report))


def explain(cell: Cell, report: Report) -> str:
    """One cell's diagnosis as plain text."""
    return _joined(_explanation(Cause([cell], report)))


def _joined(lines: list[Line]) -> str:
    return "\n".join(log_text(text) for text, _ in lines)


def _print(console: Console, text: str, style: str = "") -> None:
    console.print(Text(_encodable(log_text(text), console.file), style=style))


def _encodable(text: str, stream: IO[str]) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, errors="replace").decode(encoding)


def _lines(report: Report) -> list[Line]:
    report = settled(report)
    verdict = headline(report)
    paragraphs = [
        [(str(verdict), f"bold {_COLOURS[verdict.tone]}"), (one_line(byline(report)), "dim")],
        [(f"Not checked: {one_line(text)}", "red") for text in remarks.gaps(report)],
        _table(report),
        [(f"Notice: {one_line(text)}", "yellow") for text in remarks.notices(report)],
        *map(_explanation, causes(report.cells, report)),
        [(f"Warning: {one_line(text)}", "yellow") for text in remarks.warnings(report)],
        [(PREDICTION, "dim")] if has_prediction(report) else [],
    ]
    return [line for paragraph in paragraphs if paragraph for line in [_BLANK, *paragraph]][1:]


def _table(report: Report) -> list[Line]:
    """The comment's table, followed by the passes while they are few enough to read."""
    cells = by_urgency([cell for cell in report.cells if cell.status != "skipped"] or report.cells)
    passes = sum(standing(cell) == Standing.PASS for cell in cells)
    if passes > _MOST_PASSES:
        cells = [cell for cell in cells if standing(cell) != Standing.PASS]
    rest = [(f"{counted(passes, 'passing cell')} not listed: see report.html.", "dim")] if passes > _MOST_PASSES else []
    if not cells:
        return rest
    rows = [["", "Model", "Cell", "Base", "Error", "Budget", "Finding"], *map(_row, cells)]
    rows = rows if has_base(report) else [row[:3] + row[4:] for row in rows]
    align = ["left"] * 3 + ["right"] * (len(rows[0]) - 4) + ["left"]
    text = tabulate(rows, tablefmt="plain", disable_numparse=True, colalign=align)
    styles = ["bold", *("" if standing(cell) == Standing.PASS else _COLOURS[tone(cell, report)] for cell in cells)]
    return [*zip(text.split("\n"), styles, strict=True), *rest]


def _row(cell: Cell) -> list[str]:
    figures = cell_figures(cell)
    words = one_line(finding(cell), 120 if cell.failing else 300)
    return [
        standing(cell).value,
        one_line(cell.model, 60),
        pair(cell),
        figures.base,
        figures.error,
        figures.budget,
        words,
    ]


def _explanation(cause: Cause) -> list[Line]:
    stage = f", {cause.stage}" if cause.stage else ""
    reproducer = cause.diagnosis.reproducer
    body = [
        (one_line(cause.summary, 4000), ""),
        *((f"- {one_line(culprit)}", "") for culprit in cause.culprits),
        *((line, "dim") for line in text_plot(cause.diagnosis.depth).splitlines()),
        (f"Fix: {one_line(cause.fix_advice)}" if cause.snippet else "", ""),
        *((f"  {line}", "cyan") for line in cause.snippet.splitlines()),
        (f"Reproduce: {cause.command}" if cause.command else "", ""),
        (f"For an upstream bug report: {one_line(reproducer)} in the report's folder." if reproducer else "", ""),
    ]
    title = (f"{one_line(cause.model, 120)} · {cause.pairs}{stage}", "bold")
    return [title, *((f"  {text}", style) for text, style in body if text)]


class Progress:
    """What is running and what has finished, on stderr: live on a terminal, plain lines in a log. Thread-safe."""

    def __init__(self) -> None:
        self._total = 0
        self._done = 0
        self._lock = threading.Lock()
        self._console = Console(file=sys.stderr, soft_wrap=True)
        self._live = sys.stderr.isatty() and self._console.is_interactive
        self._bar = progress.Progress(
            progress.SpinnerColumn("line"),
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
            console=self._console,
            expand=True,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=0)

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def expect(self, cells: int) -> None:
        with self._lock:
            self._total += cells
            self._bar.update(self._task, total=self._total)

    def step(self, model: str, text: str) -> None:
        line = f"{one_line(model, 60)}: {one_line(text, 200)}"
        with self._lock:
            if self._live:
                self._bar.update(self._task, description=_encodable(log_text(line), sys.stderr))
            else:
                self._say(line, "dim")

    def finished(self, cell: Cell) -> None:
        error = result(cell)
        reused = f"reused {', '.join(cell.reused)}" if cell.reused else ""
        facts = ", ".join(
            filter(None, [cell.status, "" if error == cell.status else error, duration(cell.seconds), reused])
        )
        with self._lock:
            self._done += 1
            self._bar.advance(self._task)
            line = f"[{self._done}/{self._total}] {one_line(cell.model, 60)} · {pair(cell)}: {facts}"
            self._say(line, "red" if cell.failing else "")

    def _say(self, line: str, style: str) -> None:
        with suppress(OSError):  # a log that is closed or full must not cost the run
            _print(self._console, line, style)
