"""Where each cell and the whole run stand, in the words that every rendering shares."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from parity.core.providers import PROVIDERS
from parity.errors import ExitCode
from parity.report import gate
from parity.report.figures import duration, overrun
from parity.report.schema import Cell, Report
from parity.words import counted

Tone = Literal["good", "caution", "bad"]
ICONS: dict[Tone, str] = {"good": "✅", "caution": "⚠️", "bad": "❌"}
PREDICTION = "`emulated` is a prediction: the CPU, with every tensor rounded to the precision. No GPU ran it."


class Standing(Enum):
    """A cell's status and change as one word, from the most urgent to the least."""

    REGRESSED = "regressed"
    NEW_FAILURE = "new and failing"
    FAILING_WORSE = "failing and worse"
    FAILING = "failing"
    LOST = "no longer checked"
    OLD_FAILURE = "already failing"
    KNOWN_FAILURE = "known failure"
    UNFINISHED = "not finished"
    UNAVAILABLE = "unavailable"
    DRIFTED = "worse but within budget"
    INCONCLUSIVE = "inconclusive"
    FIXED = "fixed"
    PASS = "pass"
    SKIPPED = "skipped"


_URGENCY = {each: rank for rank, each in enumerate(Standing)}
_FAILURES: dict[str | None, Standing] = {
    "regressed": Standing.REGRESSED,
    "new": Standing.NEW_FAILURE,
    "worse": Standing.FAILING_WORSE,
    "unchanged": Standing.OLD_FAILURE,
}
_PASSES: dict[str | None, Standing] = {"worse": Standing.DRIFTED, "fixed": Standing.FIXED}
_FAILURE_NOUNS = {
    Standing.REGRESSED: ("regression", "regressions"),
    Standing.NEW_FAILURE: ("new cell fails", "new cells fail"),
    Standing.FAILING_WORSE: ("failure got worse", "failures got worse"),
    Standing.FAILING: ("cell fails", "cells fail"),
    Standing.LOST: ("cell is no longer checked", "cells are no longer checked"),
    Standing.OLD_FAILURE: ("already failing", "already failing"),
    Standing.KNOWN_FAILURE: ("known failure", "known failures"),
    Standing.UNFINISHED: ("cell did not finish", "cells did not finish"),
}
# A pull request can turn the gate green in these ways without mending anything.
_WEAKENED = {"loosened": "checks loosened", "removed": "checks removed"}


@dataclass(frozen=True)
class Headline:
    tone: Tone
    text: str

    def __str__(self) -> str:
        return f"{ICONS[self.tone]} ONNX parity: {self.text}"


def settled(report: Report) -> Report:
    """The report with a verdict that agrees with the gate. Where the two disagree, the failure wins."""
    if report.verdict == "fail" and gate.exit_code(report) == ExitCode.PASS:
        why = "The stored verdict is `fail`, but no cell accounts for it. Run the check again."
        report = report.model_copy(update={"incomplete": [why]})
    return gate.decided(report)


def standing(cell: Cell) -> Standing:
    if cell.unfinished:
        return Standing.UNFINISHED
    if gate.is_known(cell):
        return Standing.KNOWN_FAILURE
    if gate.is_lost(cell):
        return Standing.LOST
    if cell.failing:
        return _FAILURES.get(cell.change, Standing.FAILING)
    return _PASSES.get(cell.change, Standing.PASS) if cell.status == "pass" else Standing(cell.status)


def tone(cell: Cell, report: Report) -> Tone:
    if gate.blocks(cell, report) or gate.missing(cell, report):
        return "bad"
    return "good" if standing(cell) in (Standing.PASS, Standing.FIXED) else "caution"


def icon(cell: Cell, report: Report) -> str:
    return "➖" if cell.status == "skipped" else ICONS[tone(cell, report)]


def is_prediction(cell: Cell) -> bool:
    return PROVIDERS[cell.provider].predicts and cell.status != "skipped"


def pair(cell: Cell) -> str:
    """The provider and the precision. An emulated result never appears without its caveat."""
    return f"{cell.provider} · {cell.precision}{' (predicted)' if is_prediction(cell) else ''}"


def by_urgency(cells: list[Cell]) -> list[Cell]:
    """Cells of one standing keep the config's order."""
    return sorted(cells, key=lambda cell: _URGENCY[standing(cell)])


def grid(report: Report) -> tuple[list[str], dict[str, list[Cell | None]]]:
    """The matrix: its columns, and each model's cells under them. A column that is skipped throughout is left out."""
    columns = list(dict.fromkeys(pair(cell) for cell in report.cells if cell.status != "skipped"))
    columns = columns or list(dict.fromkeys(map(pair, report.cells)))
    # Should a report hold a cell twice, the worse one shows.
    cells = {(cell.model, pair(cell)): cell for cell in reversed(by_urgency(report.cells))}
    models = dict.fromkeys(cell.model for cell in report.cells)
    return columns, {model: [cells.get((model, column)) for column in columns] for model in models}


def has_base(report: Report) -> bool:
    return report.base is not None or any(cell.change for cell in report.cells)


def has_prediction(report: Report) -> bool:
    return any(map(is_prediction, report.cells))


def closest_pass(report: Report) -> Cell | None:
    passes = [cell for cell in report.cells if cell.status == "pass" and cell.outputs]
    return max(passes, key=lambda cell: max(map(overrun, cell.outputs)), default=None)


def headline(report: Report) -> Headline:
    """For a settled report. It is green only if the gate passes and everything asked for was compared."""
    counts = Counter(map(standing, report.cells))
    failures = _failures(report)
    gaps = [f"{counts[each]} {each.value}" for each in (Standing.UNAVAILABLE, Standing.INCONCLUSIVE) if counts[each]]
    if gate.exit_code(report) != ExitCode.PASS:
        missing = [cell for cell in report.cells if gate.missing(cell, report)]
        absent = ", ".join(dict.fromkeys(cell.provider for cell in missing))
        parts = ["incomplete"] * bool(report.incomplete) + ["every cell was skipped"] * gate.all_skipped(report)
        parts += failures + ([f"{counted(len(missing), 'cell')} could not run ({absent})"] if missing else [])
        return Headline("bad", ", ".join(parts))
    caveats = gaps + [words for kind, words in _WEAKENED.items() if any(each.kind == kind for each in report.notices)]
    gating = report.model_copy(update={"fail_on": "regression"})
    if any(gate.blocks(cell, gating) for cell in report.cells):
        return Headline("caution", f"{', '.join(failures + caveats)} (not blocking: fail-on is never)")
    if not any(cell.status == "pass" or cell.failing for cell in report.cells):
        return Headline("caution", ", ".join(["nothing was compared", *caveats]))
    if counts[Standing.DRIFTED]:
        caveats.insert(0, f"{counts[Standing.DRIFTED]} {Standing.DRIFTED.value}")
    checked = {cell.model for cell in report.cells if cell.status == "pass" or cell.failing}
    if unchecked := {cell.model for cell in report.cells} - checked:
        gaps.append(f"{counted(len(unchecked), 'model')} not checked")
        caveats.append(gaps[-1])
    fixed = [f"{counts[Standing.FIXED]} fixed"] if counts[Standing.FIXED] else []
    opening = "no regressions" if failures and has_base(report) else _passes(report, whole=not (gaps or failures))
    nothing_passes = not any(cell.status == "pass" for cell in report.cells)
    return Headline(
        "caution" if caveats or nothing_passes else "good", ", ".join([opening, *fixed, *failures, *caveats])
    )


def _failures(report: Report) -> list[str]:
    phrases = []
    for each, (one, many) in _FAILURE_NOUNS.items():
        if cells := [cell for cell in report.cells if standing(cell) == each]:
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
    counts = Counter(map(standing, report.cells))
    order = sorted(counts, key=lambda each: (each != Standing.PASS, _URGENCY[each]))
    tally = ", ".join(f"{counts[each]} {each.value}" for each in order)
    uncompared = sum(cell.change == "not-compared" for cell in report.cells)
    reused = sum(bool(cell.reused) for cell in report.cells)
    devices = [cell.proof.device for cell in report.cells if cell.proof and cell.proof.device]
    parts = [
        _revisions(report),
        f"shard {report.shard.index} of {report.shard.count}" if report.shard else "",
        f"{counted(len(report.cells), 'cell')}: {tally}" if tally else "no cells",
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
