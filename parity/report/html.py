"""report.html, and the table that a notebook shows. Neither holds a script or loads anything."""

import functools
import math

import jinja2
from markupsafe import Markup, escape

from parity.core.report import Cell, Report
from parity.core.words import figure
from parity.gate import states
from parity.gate.decision import reconciled
from parity.report import causes, depth, figures, headline, matrix, pictures, remarks
from parity.report.escape import one_line, printable, spans

# The share of its budget up to which a passing cell gets each shade, and the legend's words for it.
_SHADES = ((0.01, "heat-0", "under 1%"), (0.1, "heat-1", "10%"), (0.5, "heat-2", "50%"), (math.inf, "heat-3", "100%"))


def render(report: Report) -> str:
    report = reconciled(report)
    anchors = {id(cell): f"cell-{index}" for index, cell in enumerate(report.cells)}
    found = causes.causes(report.cells, report)
    links = anchors | {id(cell): f"cause-{index}" for index, cause in enumerate(found) for cell in cause.cells}
    page = _templates().get_template("report.html.j2")
    return page.render(
        report=report, causes=found, anchor=lambda cell: anchors[id(cell)], link=lambda cell: links[id(cell)]
    )


def fragment(report: Report) -> str:
    """Styled inline and in the notebook's own colours, so that it changes nothing around it."""
    report = reconciled(report)
    page = _templates().get_template("fragment.html.j2")
    return page.render(report=report, causes=causes.causes(report.cells, report))


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("parity.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"prose": _prose, "figure": figure, "one_line": one_line}
    templates.globals |= {"depth": depth, "figures": figures, "pictures": pictures, "remarks": remarks}
    templates.globals |= {"headlines": headline, "matrix": matrix, "states": states}
    templates.globals |= {"shade": _shade, "share": _share, "shades": _SHADES}
    return templates


def _prose(text: str) -> Markup:
    pieces = (Markup("<code>{}</code>").format(piece) if code else escape(piece) for piece, code in spans(text, 10_000))
    return Markup().join(pieces)


def _shade(cell: Cell) -> str:
    if cell.status != "pass":
        return "failing" if cell.failing and not cell.unfinished else "blank"
    used = max(map(figures.overrun, cell.outputs), default=0.0)
    return next(shade for most, shade, _ in _SHADES if used <= most)


def _share(cell: Cell) -> str:
    """How much of its budget the cell's error takes, in words. Empty where that has no meaning."""
    output = figures.worst_output(cell)
    used = figures.overrun(output) if output else 0.0
    if not 0 < used < math.inf or (used > 1) != (cell.status == "fail"):
        return ""
    if used > 1:
        return f"{f'{used:.3g}' if used < 999 else figure(used)}× budget"
    return f"{used:.0%} of budget" if used >= 0.01 else "<1% of budget"
