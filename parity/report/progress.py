"""What is running and what has finished, while a run goes on."""

import sys
import threading
from contextlib import suppress
from typing import Self

from rich import progress
from rich.console import Console
from rich.table import Column

from parity.core.report import Cell
from parity.report.escape import log_text, one_line
from parity.report.figures import duration, result
from parity.report.matrix import pair
from parity.report.terminal import encodable, print_line


class Progress:
    """On stderr: live on a terminal, plain lines in a log. Thread-safe."""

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
                self._bar.update(self._task, description=encodable(log_text(line), sys.stderr))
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
            print_line(self._console, line, style)
