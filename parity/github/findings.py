"""Diagnoses by the line of the repository's code that they blame."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace

from parity import gate
from parity.core.report import Cell, Culprit, Report
from parity.github.workflow import ANNOTATIONS_PER_LEVEL, Level, Workflow
from parity.report.causes import causes
from parity.report.escape import one_line, printable


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    cells: list[Cell]
    """Of one model, the most urgent first."""
    key: str
    """The same in a later run, although the line may have moved."""


def broken_here(report: Report) -> list[Cell]:
    """The failing cells that are not shown to be old, or declared."""
    return [cell for cell in report.cells if cell.failing and cell.change != "unchanged" and not gate.is_known(cell)]


def findings(report: Report, cells: list[Cell] | None = None) -> list[Finding]:
    """One for each model and line, the most urgent first. By default, of all cells."""
    found: dict[tuple[str, str, int], Finding] = {}
    keys: Counter[str] = Counter()
    for cell in (cell for cause in causes(report.cells if cells is None else cells, report) for cell in cause.cells):
        for (path, line), culprit in _places(cell).items():
            if (known := found.get((cell.model, path, line))) is None:
                key = digest(cell.model, path, culprit.module, culprit.op)
                keys[key] += 1
                known = Finding(path, line, [], f"{key}.{keys[key]}")
            found[cell.model, path, line] = replace(known, cells=[*known.cells, cell])
    return list(found.values())


def annotate(workflow: Workflow, report: Report) -> None:
    shown: Counter[Level] = Counter()
    for finding in findings(report):
        level: Level = "error" if any(gate.blocks(cell, report) for cell in finding.cells) else "warning"
        shown[level] += 1
        if shown[level] > ANNOTATIONS_PER_LEVEL:
            continue
        cause = causes(finding.cells, report)[0]
        text = printable(f"{one_line(cause.summary)}\n{cause.snippet[:2000]}".strip())
        title = one_line(f"ONNX parity: {cause.model} · {cause.pairs}", 200)
        workflow.annotate(level, text, file=finding.path, line=finding.line, title=title)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:10]


def _places(cell: Cell) -> dict[tuple[str, int], Culprit]:
    places: dict[tuple[str, int], Culprit] = {}
    for culprit in cell.diagnosis.culprits if cell.diagnosis else []:
        source = re.fullmatch(r"([^/].{0,999}):([1-9][0-9]{0,8})", culprit.source or "")
        if source and source[1].isprintable() and not {"..", "site-packages"} & set(source[1].split("/")):
            places.setdefault((source[1], int(source[2])), culprit)
    return places
