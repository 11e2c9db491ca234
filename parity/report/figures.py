"""Numbers as a reader sees them, and the one output whose figures stand for a cell."""

import math
import re
from dataclasses import dataclass

from parity.core.report import Cell, Output, Score
from parity.core.words import NO_FIGURE, figure


@dataclass(frozen=True)
class Figures:
    base: str
    error: str
    budget: str


def duration(seconds: float) -> str:
    """Empty when it was not measured."""
    if not 0 < seconds < math.inf:
        return ""
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min"


def overrun(output: Output) -> float:
    """The error as a multiple of its budget, or 0 where the two cannot be set side by side."""
    if not output.rel_error or output.budget is None:
        return 0.0
    return output.rel_error / output.budget if output.budget > 0 else math.inf


def worst_output(cell: Cell) -> Output | None:
    """Beside a base, one that changed comes first."""
    changed = {each.output for each in cell.findings if not each.old}
    if cell.base and cell.change == "fixed":
        changed = {each.name for each in cell.base.outputs if each.status == "fail"}

    def badness(output: Output) -> tuple[bool, bool, bool, float, float]:
        failed = output.status == "fail"
        return (
            failed,
            output.name in changed,
            failed and output.rel_error is None,
            overrun(output),
            output.rel_error or 0.0,
        )

    return max(cell.outputs, key=badness, default=None)


def output_figures(cell: Cell, output: Output | None) -> Figures:
    before = [each for each in cell.base.outputs if output and each.name == output.name] if cell.base else []
    if before and before[0].rel_error is not None:
        base = figure(before[0].rel_error)
    elif cell.base:
        base = cell.base.status if output is None or before or not cell.base.outputs else NO_FIGURE
    else:
        base = {"new": "new", "not-compared": "not measured"}.get(cell.change or "", NO_FIGURE)
    if output is None or output.rel_error is None:
        status = (output.status if output else None) or cell.status
        return Figures(base, status, figure(output.budget if output else None))
    if output.budget is None:
        by_metric = cell.metric and cell.metric.decides
        return Figures(base, figure(output.rel_error), "rtol/atol" if output.status and not by_metric else NO_FIGURE)
    # An error just past its budget must not be printed as equal to it.
    digits = next((n for n in (1, 2, 3) if figure(output.rel_error, n) != figure(output.budget, n)), 1)
    return Figures(base, figure(output.rel_error, digits), figure(output.budget, digits))


def cell_figures(cell: Cell) -> Figures:
    """A cell can fail with every output within its budget, by refusing a sample. Those figures then say nothing."""
    score = cell.metric
    if score and score.max_drop is not None and (score.decides or [each.kind for each in cell.findings] == ["metric"]):
        old = cell.base.metric if cell.base else None
        base = _drop(old) if old else output_figures(cell, None).base
        return Figures(base, _drop(score), f"drop {score.max_drop:g}")
    output = worst_output(cell)
    return output_figures(cell, None if output and cell.status == "fail" and output.status == "pass" else output)


def _drop(score: Score) -> str:
    return "NaN" if math.isinf(score.drop) else f"{'drop' if score.drop >= 0 else 'gain'} {abs(score.drop):.2g}"


def result(cell: Cell) -> str:
    """The cell's error or, where nothing was measured, a word for why."""
    if cell.status in ("pass", "fail"):
        return cell_figures(cell).error
    return "not finished" if cell.unfinished else cell.status


def brief(cell: Cell) -> str:
    """The reason, without the words of a library that failed: the explanation of the cause quotes those."""
    opening = re.match(r"(The [^:]{1,80} failed): ", cell.reason)
    return f"{opening[1]}." if opening and cell.status == "error" else cell.reason


def finding(cell: Cell) -> str:
    """What a person would see of this cell, as prose."""
    output = worst_output(cell)
    if (
        output is None
        or not output.finding
        or (cell.metric and cell.metric.decides)
        or output.status not in (None, cell.status)
    ):
        return brief(cell)
    seen = f"`{output.name}`: {output.finding}" if len(cell.outputs) > 1 else output.finding
    return f"{cell.counterexample.description}: {seen}" if cell.counterexample and cell.failing else seen
