"""The run's verdict and each cell's in a line or an icon, the same in every rendering."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from parity import gate
from parity.core.report import Cell, Report
from parity.core.words import counted
from parity.errors import ExitCode
from parity.gate.states import CellState, state_of
from parity.report.figures import duration
from parity.report.matrix import has_base, is_prediction

Tone = Literal["good", "caution", "bad"]
ICONS: dict[Tone, str] = {"good": "✅", "caution": "⚠️", "bad": "❌"}


_FAILURE_NOUNS = {
    CellState.REGRESSED: ("regression", "regressions"),
    CellState.NEW_FAILURE: ("new cell fails", "new cells fail"),
    CellState.FAILING_WORSE: ("failure got worse", "failures got worse"),
    CellState.FAILING: ("cell fails", "cells fail"),
    CellState.LOST: ("cell is no longer checked", "cells are no longer checked"),
    CellState.OLD_FAILURE: ("already failing", "already failing"),
    CellState.KNOWN_FAILURE: ("known failure", "known failures"),
    CellState.UNFINISHED: ("cell did not finish", "cells did not finish"),
}
# A pull request can turn the gate green in these ways without mending anything.
_WEAKENED = {"loosened": "checks loosened", "removed": "checks removed"}
_OF_THE_FILE = {"interface": "interface changed", "size": "size grew", "latency": "latency grew"}


@dataclass(frozen=True)
class Headline:
    tone: Tone
    text: str

    def __str__(self) -> str:
        return f"{ICONS[self.tone]} ONNX parity: {self.text}"


def tone(cell: Cell, report: Report) -> Tone:
    if gate.blocks(cell, report) or gate.missing(cell, report):
        return "bad"
    return "good" if state_of(cell) in (CellState.PASS, CellState.FIXED) else "caution"


def icon(cell: Cell, report: Report) -> str:
    return "➖" if cell.status == "skipped" else ICONS[tone(cell, report)]


def headline(report: Report) -> Headline:
    """For a settled report. It is green only if the gate passes and everything asked for was compared."""
    counts = Counter(map(state_of, report.cells))
    failures = _failures(report)
    gaps = [f"{counts[each]} {each.value}" for each in (CellState.UNAVAILABLE, CellState.INCONCLUSIVE) if counts[each]]
    if gate.exit_code(report) != ExitCode.PASS:
        missing = [cell for cell in report.cells if gate.missing(cell, report)]
        absent = ", ".join(dict.fromkeys(cell.provider for cell in missing))
        parts = ["incomplete"] * bool(report.incomplete) + ["every cell was skipped"] * gate.all_skipped(report)
        parts += failures + ([f"{counted(len(missing), 'cell')} could not run ({absent})"] if missing else [])
        limits = dict.fromkeys(_OF_THE_FILE.get(each.kind, "a limit is passed") for each in gate.passed_limits(report))
        return Headline("bad", ", ".join([*parts, *limits]))
    kinds = {each.kind for each in report.notices}
    caveats = gaps + [words for kind, words in (_WEAKENED | _OF_THE_FILE).items() if kind in kinds]
    if report.accepted:
        return Headline("caution", f"{', '.join(failures + caveats)} (accepted by a label)")
    if report.untouched and not report.cells:
        return Headline("good", "no model is touched")
    gating = report.model_copy(update={"fail_on": "regression"})
    if any(gate.blocks(cell, gating) for cell in report.cells):
        return Headline("caution", f"{', '.join(failures + caveats)} (not blocking: fail-on is never)")
    if not any(cell.status == "pass" or cell.failing for cell in report.cells):
        return Headline("caution", ", ".join(["nothing was compared", *caveats]))
    if counts[CellState.DRIFTED]:
        caveats.insert(0, f"{counts[CellState.DRIFTED]} {CellState.DRIFTED.value}")
    checked = {cell.model for cell in report.cells if cell.status == "pass" or cell.failing}
    if unchecked := {cell.model for cell in report.cells} - checked:
        gaps.append(f"{counted(len(unchecked), 'model')} not checked")
        caveats.append(gaps[-1])
    fixed = [f"{counts[CellState.FIXED]} fixed"] if counts[CellState.FIXED] else []
    opening = "no regressions" if failures and has_base(report) else _passes(report, whole=not (gaps or failures))
    nothing_passes = not any(cell.status == "pass" for cell in report.cells)
    return Headline(
        "caution" if caveats or nothing_passes else "good", ", ".join([opening, *fixed, *failures, *caveats])
    )


def _failures(report: Report) -> list[str]:
    phrases = []
    for each, (one, many) in _FAILURE_NOUNS.items():
        if cells := [cell for cell in report.cells if state_of(cell) == each]:
            phrases.append(counted(len(cells), one, many) + _predicted(cells))
    return phrases


def _passes(report: Report, *, whole: bool) -> str:
    cells = [cell for cell in report.cells if cell.status == "pass"]
    phrase = counted(len(cells), "cell passes", "cells pass") + _predicted(cells)
    return f"all {phrase}" if whole and len(cells) > 1 else phrase


def _predicted(cells: list[Cell]) -> str:
    count = sum(map(is_prediction, cells))
    if not count:
        return ""
    return " (predicted)" if count == len(cells) else f" ({count} predicted)"


def byline(report: Report) -> str:
    """The commits, the counts, the devices and the time, as prose."""
    counts = Counter(map(state_of, report.cells))
    order = sorted(counts, key=lambda each: (each != CellState.PASS, list(CellState).index(each)))
    tally = ", ".join(f"{counts[each]} {each.value}" for each in order)
    uncompared = sum(cell.change == "not-compared" for cell in report.cells)
    searched = sum(bool(cell.coverage) for cell in report.cells)
    reused = sum(bool(cell.reused) for cell in report.cells)
    devices = [cell.proof.device for cell in report.cells if cell.proof and cell.proof.device]
    parts = [
        _revisions(report),
        f"shard {report.shard.index} of {report.shard.count}" if report.shard else "",
        f"{counted(len(report.cells), 'cell')}: {tally}" if tally else "" if report.untouched else "no cells",
        f"{counted(len(report.untouched), 'model')} untouched" if report.untouched else "",
        f"{searched:,} searched" if searched else "",
        f"{uncompared} not compared with the base" if uncompared else "",
        f"{reused} reused cached work" if reused else "",
        *dict.fromkeys([*report.environment.gpus, *devices]),
        duration(report.seconds),
    ]
    return " · ".join(filter(None, parts))


def _revisions(report: Report) -> str:
    head = f"`{report.head.commit[:7]}`" if report.head.commit else ""
    if report.base is None:
        return head
    commit, ref = report.base.commit or "", report.base.ref or ""
    names = [name for name in ("" if commit.startswith(ref) else ref[:60], commit[:7]) if name]
    return f"{head} against {' at '.join(f'`{name}`' for name in names)}".strip() if names else head
