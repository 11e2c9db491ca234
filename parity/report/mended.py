"""What `fix` prints: the fix, and the graph's error, size and latency beside fp32's and the unmended graph's."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from tabulate import tabulate

from parity.core.providers import PROVIDERS
from parity.core.report import Cell, Fix
from parity.core.words import NO_FIGURE, figure, file_size, listed, milliseconds, scores
from parity.report import causes
from parity.report.escape import one_line
from parity.report.figures import cell_figures
from parity.report.matrix import PREDICTION, is_prediction, pair
from parity.report.terminal import print_line

_NO_GAIN = 0.95


def show(before: Cell, after: Cell, fp32: Cell | None, fix: Fix | None, timed_on: str | None, notes: list[str]) -> None:
    name = f"{one_line(after.model, 120)} · {pair(after)}"
    rows = {"fp32": fp32, f"{after.precision}, unmended": before if fix else None}
    rows[f"{after.precision}{', mended' * bool(fix)}"] = after
    cause = before.diagnosis.summary if before.diagnosis else ""
    show_lines([f"{name} is mended." if fix else f"{name} is within its budget as it is."], "bold green")
    show_lines([cause, *causes.snippet(fix).splitlines(), causes.evidence([fix], after.precision)] if fix else [])
    show_lines(_table({title: cell for title, cell in rows.items() if cell}, fp32), plain=True)
    show_lines([*_caveats(after, fp32, fix, timed_on), *notes, *after.warnings], "yellow")


def show_failure(before: Cell, after: Cell) -> None:
    opening = "No fix holds for" if before.status == "fail" else "There is no verdict on"
    show_lines([f"{opening} {one_line(after.model, 120)} · {pair(after)}, and nothing was written."], "bold red")
    tried = [] if before is after else ["With the best fix that was found, it still fails:"]
    summaries = [each.diagnosis.summary if each.diagnosis else "" for each in (before, after)]
    show_lines(dict.fromkeys([before.reason, summaries[0], *tried, after.reason, summaries[1]]))


def show_lines(lines: Iterable[str], style: str = "", *, plain: bool = False) -> None:
    """A paragraph."""
    console, shown = Console(file=sys.stdout, soft_wrap=True), list(filter(None, lines))
    for line in [*shown, ""] if shown else ():
        print_line(console, line if plain else one_line(line, 100_000), style)


def _table(rows: dict[str, Cell], fp32: Cell | None) -> Sequence[str]:
    def share(value: float | None, whole: float | None) -> str:
        return f"{value / whole:.2f}" if value and whole else ""

    table = []
    for title, cell in rows.items():
        figures, metric = cell_figures(cell), cell.metric
        row = {"": title, "Error": figures.error, "Budget": figures.budget}
        if metric:
            row["Score"] = scores(metric.value, metric.reference)[0]
            row |= {"Error": figure(_whole_error(cell)), "Budget": NO_FIGURE} if metric.decides else {}
        row["Size"] = file_size(cell.size_bytes) if cell.size_bytes else NO_FIGURE
        row |= {"of fp32": share(cell.size_bytes, fp32.size_bytes)} if fp32 else {}
        row["Latency"] = milliseconds(cell.latency_ms) if cell.latency_ms else NO_FIGURE
        row |= {"of fp32 ": share(cell.latency_ms, fp32.latency_ms)} if fp32 else {}
        table.append(row)
    titles = [*max(table, key=len)]
    cells = [[row.get(title, NO_FIGURE) for title in titles] for row in table]
    align = ["left"] + ["right"] * (len(titles) - 1)
    return tabulate(cells, titles, tablefmt="plain", disable_numparse=True, colalign=align).splitlines()


def _whole_error(cell: Cell) -> float | None:
    return max((each.whole_error for each in cell.outputs if each.whole_error is not None), default=None)


def _caveats(after: Cell, fp32: Cell | None, fix: Fix | None, timed_on: str | None) -> Iterator[str]:
    pairs = (
        {"smaller": (after.size_bytes, fp32.size_bytes), "faster": (after.latency_ms, fp32.latency_ms)} if fp32 else {}
    )
    if lacking := [word for word, (ours, theirs) in pairs.items() if ours and theirs and ours > _NO_GAIN * theirs]:
        where = f" on {timed_on}" * ("faster" in lacking)
        yield f"The result is {listed(f'no {word}' for word in lacking)} than fp32{where}."
    if is_prediction(after):
        yield f"{PREDICTION} The latency is the CPU's, which computes {after.precision} in fp32."
    if fix and fix.disabled_optimizers and PROVIDERS[after.provider].has_passes:
        yield f"The file cannot hold this fix: give your session `disabled_optimizers={fix.disabled_optimizers!r}`."
    if fp32 and fp32.failing:
        yield f"The fp32 graph fails: {fp32.reason}"
