"""The pull request's comment: the verdict, then what changed, then the rest folded away."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from parity import gate
from parity.core.report import Cell, Report
from parity.core.words import counted
from parity.gate.decision import reconciled
from parity.gate.states import CellState, by_urgency, state_of
from parity.report import remarks, tables
from parity.report.causes import Cause, causes
from parity.report.depth import text_plot
from parity.report.escape import markdown_code, markdown_prose, markdown_text
from parity.report.figures import cell_figures
from parity.report.headline import byline, headline
from parity.report.matrix import PREDICTION, closest_pass, has_prediction, is_prediction, pair

_LONGEST_SNIPPET = 8000
_LONGEST_COMMAND = 1000
_CULPRIT_LINES = 6


@dataclass(frozen=True)
class _Room:
    """How much stands unfolded."""

    rows: int
    causes: int
    remarks: int


_ROOMS = (_Room(20, 5, 10), _Room(10, 2, 6), _Room(5, 1, 3), _Room(3, 0, 2), _Room(1, 0, 1), _Room(0, 0, 0))


@dataclass(frozen=True)
class Posting:
    """What only the job that posts a report knows."""

    leg: str = ""
    html_url: str | None = None
    accept_label: str = ""
    """Set if that label would let the report through."""


def render(
    report: Report, *, limit: int = 65_000, artifact_url: str | None = None, posting: Posting | None = None
) -> str:
    """At most `limit` bytes of UTF-8. The largest folded sections are dropped to fit, and the comment says so."""
    report, posting = reconciled(report), posting or Posting()
    footer = _footer(report, artifact_url, posting)
    for room in _ROOMS:
        lead, folds = _lead(report, room, posting.leg), _folds(report, room)
        kept: list[str] = []
        if _size(_compose(lead, folds, kept, footer)) > limit:
            continue
        if _size(whole := _compose(lead, folds, list(folds), footer)) <= limit:
            return whole
        for title in sorted(folds, key=lambda title: len(folds[title])):
            if _size(_compose(lead, folds, [*kept, title], footer)) <= limit:
                kept.append(title)
        return _compose(lead, folds, kept, footer)
    last_resort = f"### {headline(report)}\n\nThe rest was left out to fit: see `report.html`.\n"
    return last_resort if _size(last_resort) <= limit else ""


def explain(cell: Cell, report: Report) -> str:
    """One cell's diagnosis, to stand on its own in a review comment."""
    caveat = f"<sub>{PREDICTION}</sub>" if is_prediction(cell) else ""
    return _blocks(_explanation(Cause([cell], report)), caveat) + "\n"


def _size(text: str) -> int:
    return len(text.encode())


def _blocks(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def _folded(title: str, body: str) -> str:
    return f"<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>"


def _footer(report: Report, artifact_url: str | None, posting: Posting) -> str:
    urls = {"Full report": posting.html_url or artifact_url, "All its files": posting.html_url and artifact_url}
    parts = [f"[{title}]({quote(url, safe=':/?&=%#+,')})" for title, url in urls.items() if url]
    if label := posting.accept_label:
        parts.append(f"To accept this, a maintainer adds the label {markdown_code(label)} and runs the job again.")
    return " · ".join([*parts, *[PREDICTION] * has_prediction(report)])


def _compose(lead: str, folds: dict[str, str], kept: list[str], footer: str) -> str:
    shown = [_folded(title, body) for title, body in folds.items() if title in kept]
    dropped = "; ".join(title for title in folds if title not in kept)
    omission = f"Left out to fit GitHub's size limit: {dropped}. See `report.html`." if dropped else ""
    return _blocks(lead, *shown, omission, f"<sub>{footer}</sub>" if footer else "") + "\n"


def _news(report: Report) -> list[Cell]:
    """The cells that a reviewer must see. Those that could not run or finish are summed up in an alert instead."""
    quiet = (CellState.PASS, CellState.SKIPPED, CellState.UNAVAILABLE, CellState.OLD_FAILURE)
    finished = (cell for cell in report.cells if not cell.unfinished)
    return by_urgency([cell for cell in finished if state_of(cell) not in quiet or gate.blocks(cell, report)])


def _lead(report: Report, room: _Room, leg: str) -> str:
    name = f"{markdown_code(leg, 120)} · " if leg else ""
    news = _news(report)
    hidden = len(news[room.rows :])
    return _blocks(
        f"### {headline(report)}\n<sub>{name}{markdown_prose(byline(report), 500)}</sub>",
        _alert("CAUTION", _blocking(report), room.remarks),
        tables.changes(news[: room.rows], report),
        f"…and {counted(hidden, 'more cell')}." if hidden and room.rows else "",
        "" if news else _reassurance(report),
        tables.plain(*remarks.score_table(_scored(report)[: room.rows])),
        _alert("WARNING", remarks.notices(report), room.remarks),
        *_explanations(_explained(news, report)[: room.causes]),
        _alert("NOTE", remarks.warnings(report), room.remarks // 2),
        markdown_prose(remarks.untouched(report), 1000),
    )


def _folds(report: Report, room: _Room) -> dict[str, str]:
    """The folded sections, by title."""
    news = _news(report)
    old = [cell for cell in report.cells if state_of(cell) == CellState.OLD_FAILURE and not gate.blocks(cell, report)]
    rows, more = news[room.rows :], _explained(news, report)[room.causes :]
    scored = _scored(report)[room.rows :]
    said = [
        *_blocking(report)[room.remarks :],
        *remarks.notices(report)[room.remarks :],
        *remarks.warnings(report)[room.remarks // 2 :],
    ]
    folds = {
        counted(len(rows), "more cell"): tables.changes(rows, report),
        counted(len(said), "more notice or warning", "more notices and warnings"): _bullets(said),
        counted(len(more), "more diagnosis", "more diagnoses"): _blocks(*map(_explanation, more)),
        f"{len(old)} already failing on the base": _blocks(
            tables.changes(old, report), *map(_explanation, _explained(old, report))
        ),
        counted(len(scored), "more score"): tables.plain(*remarks.score_table(scored)),
        "Full matrix": tables.matrix(report),
        "Size and latency": tables.plain(*remarks.file_table(report)),
        "What the search covered": _bullets(remarks.coverage(report)),
        "Errors per output": tables.outputs(report),
        "Environment": _blocks(_bullets(remarks.environment(report)), tables.proof(report)),
    }
    return {title: body for title, body in folds.items() if body}


def _blocking(report: Report) -> list[str]:
    return [*remarks.gaps(report), *remarks.passed_limits(report)]


def _scored(report: Report) -> list[Cell]:
    return by_urgency([cell for cell in report.cells if cell.metric])


def _explanations(found: list[Cause]) -> list[str]:
    """A fix that mends several causes is given once."""
    fixes = [(each.model, each.snippet, each.diagnosis.fix and each.diagnosis.fix.verified) for each in found]
    return [_explanation(each, is_fixed_above=fixes[at] in fixes[:at]) for at, each in enumerate(found)]


def _explained(cells: list[Cell], report: Report) -> list[Cause]:
    return [cause for cause in causes(cells, report) if cause.summary or cause.snippet or cause.culprits]


def _bullets(lines: Sequence[str], most: int | None = None) -> str:
    bullets = [f"- {markdown_prose(line)}" for line in lines[:most]]
    return "\n".join(bullets + ([f"- …and {len(lines) - len(bullets)} more"] if len(lines) > len(bullets) else []))


def _alert(kind: str, lines: list[str], most: int) -> str:
    if not lines or not most:
        return ""
    body = markdown_prose(lines[0]) if len(lines) == 1 else _bullets(lines, most)
    return "\n".join(f"> {line}" for line in [f"[!{kind}]", *([""] if len(lines) > 1 else []), *body.splitlines()])


def _reassurance(report: Report) -> str:
    if not (cell := closest_pass(report)):
        return ""
    figures = cell_figures(cell)
    where = f"**{markdown_text(cell.model)} · {pair(cell)}**"
    margin = "" if figures.error in cell.reason else f", {figures.error} against {figures.budget}"
    return f"Closest to its budget: {where}{margin}. {markdown_prose(cell.reason)}".strip()


def _explanation(cause: Cause, *, is_fixed_above: bool = False) -> str:
    stage = f", {cause.stage}" if cause.stage else ""
    plot, command = text_plot(cause.diagnosis.depth), cause.command
    return _blocks(
        f"**{markdown_text(cause.model)} · {cause.pairs}**{stage}: {markdown_prose(cause.summary, 1500)}",
        _bullets(cause.culprits, _CULPRIT_LINES),
        f"```text\n{plot}\n```" if plot else "",
        "**Fix.** The same as above." if is_fixed_above and cause.snippet else _fix(cause),
        f"Reproduce: {markdown_code(command, len(command))}" if 0 < len(command) <= _LONGEST_COMMAND else "",
        *(f"{purpose}: {markdown_code(path)} in the report's folder." for purpose, path in cause.files),
    )


def _fix(cause: Cause) -> str:
    if len(cause.snippet) > _LONGEST_SNIPPET:
        return "**Fix.** It is too long for a comment: see `report.html`."
    if not cause.snippet:
        return ""
    command = cause.fix_command if len(cause.fix_command) <= _LONGEST_COMMAND else ""
    does = "makes that edit, and writes" if " --write " in command else "writes"
    way = f"Or run this, which {does} the file to ship: {markdown_code(command, len(command))}" if command else ""
    return _blocks(f"**Fix.** {markdown_prose(cause.fix_advice)}\n```yaml\n{cause.snippet}\n```", way)
