"""The comment's Markdown tables. They are not padded: a comment's bytes are counted."""

from parity import gate
from parity.core.report import Cell, Report
from parity.core.words import NO_FIGURE, figure
from parity.gate.states import CellState, state_of
from parity.report import remarks
from parity.report.escape import markdown_code, markdown_prose, markdown_row, markdown_text
from parity.report.figures import cell_figures, finding, output_figures, result
from parity.report.headline import icon
from parity.report.matrix import grid, has_base, pair

_NARROW = {"Base", "This PR", "Error", "Peak", "Max abs"}
_RIGHT_ALIGNED = {*_NARROW, "Budget", "Sample", "Models", "Reference", "Score", "May drop", *remarks.FILE_HEADER[2:]}


def _table(header: list[str], rows: list[list[str]], *, without: str | None = None) -> str:
    if not rows:
        return ""
    rule = ["--:" if title in _RIGHT_ALIGNED else ":--" for title in header]
    # A column that is narrower than its figures would break them at the hyphen.
    titles = [title.rjust(9).replace(" ", "\N{NO-BREAK SPACE}") if title in _NARROW else title for title in header]
    kept = [index for index, title in enumerate(header) if title != without]
    return "\n".join(markdown_row([row[index] for index in kept]) for row in [titles, rule, *rows])


def changes(cells: list[Cell], report: Report) -> str:
    based = has_base(report)
    rows = []
    for cell in cells:
        figures = cell_figures(cell)
        # The icon and the figures already say that a cell fails or regressed.
        obvious = state_of(cell) in (CellState.REGRESSED, CellState.FAILING, CellState.INCONCLUSIVE)
        words = [
            "" if obvious else f"*{state_of(cell).value.capitalize()}.*",
            f"({markdown_text(cell.known_failure or '')})" if gate.is_known(cell) else "",
            markdown_prose(finding(cell), 120 if cell.failing else 300),
        ]
        name = [icon(cell, report), markdown_text(cell.model), pair(cell)]
        rows.append([*name, figures.base, f"**{figures.error}**", figures.budget, " ".join(filter(None, words))])
    header = ["", "Model", "Cell", "Base", "This PR" if based else "Error", "Budget", "Finding"]
    return _table(header, rows, without=None if based else "Base")


def matrix(report: Report) -> str:
    """Models down, provider and precision across."""
    pairs, models = grid(report)
    rows = [[markdown_text(model), *(_entry(cell, report) for cell in cells)] for model, cells in models.items()]
    return _table(["Model", *pairs], rows)


def _entry(cell: Cell | None, report: Report) -> str:
    if cell is None:
        return ""
    if cell.status == "skipped":
        return "skipped"
    return f"{icon(cell, report)} {result(cell)}"


def outputs(report: Report) -> str:
    rows = []
    for cell in report.cells:
        for output in cell.outputs:
            figures = output_figures(cell, output)
            error = f"**{figures.error}**" if output.status == "fail" else figures.error
            sample = NO_FIGURE if output.worst_sample is None else str(output.worst_sample)
            name = [markdown_text(cell.model), pair(cell), markdown_code(output.name, 120)]
            detail = [figure(output.peak_error), figure(output.max_abs), sample, markdown_prose(output.finding, 200)]
            rows.append([*name, figures.base, error, figures.budget, *detail])
    header = ["Model", "Cell", "Output", "Base", "Error", "Budget", "Peak", "Max abs", "Sample", "Finding"]
    return _table(header, rows, without=None if has_base(report) else "Base")


def proof(report: Report) -> str:
    rows = [[markdown_prose(text, 200) for text in row] for row in remarks.proof_rows(report)]
    return _table(remarks.PROOF_HEADER, rows)


def plain(header: list[str], rows: list[list[str]]) -> str:
    return _table(header, [[markdown_text(text) for text in row] for row in rows])
