"""A verified fix as a suggested change of the config, which a reviewer applies with one click."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from parity.config.apply import with_fix
from parity.config.load import project_from
from parity.core.report import Cell, Report
from parity.errors import ConfigError
from parity.github.diff import Diff
from parity.github.findings import digest
from parity.report.causes import causes, evidence
from parity.report.escape import markdown_prose, markdown_text

_MOST_TRIED = 10


@dataclass(frozen=True)
class Suggestion:
    key: str
    line: int
    cells: list[Cell]
    text: str


def has_fix(cell: Cell) -> bool:
    return bool(cell.diagnosis and cell.diagnosis.fix and cell.diagnosis.fix.verified)


def suggestions(report: Report, cells: list[Cell], diff: Diff) -> Iterator[Suggestion]:
    """For those fixes that change or follow one line of the config, where the diff shows that line."""
    mendable = causes(list(filter(has_fix, cells)), report)[:_MOST_TRIED]
    if not (mendable and report.config and (data := diff.content(report.config))):
        return
    try:
        project, old = project_from(Path(report.config), data), data.decode().splitlines()
    except (ConfigError, ValueError):
        return
    for cause in (each for each in mendable if each.model in project.models):
        fix, cell = cause.diagnosis.fix, cause.cells[0]
        edited = fix and with_fix(project, data, cause.model, (cell.provider, cell.precision), fix.settings)
        new = edited.decode().splitlines() if edited else old
        changes = [each for each in difflib.SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal"]
        if not fix or len(changes) != 1:
            continue
        _, start, line, first, last = changes[0]
        if line - start <= 1 and diff.shows(report.config, line):
            lines = "\n".join([old[line - 1]] * (start == line) + new[first:last])
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", lines))])
            opening = f"This mends **{markdown_text(cause.model)} · {cause.pairs}**."
            text = f"{opening} {markdown_prose(evidence([fix], cell.precision))}\n{fence}suggestion\n{lines}\n{fence}"
            yield Suggestion(f"{digest(cause.model, cause.snippet)}.fix", line, cause.cells, text)
