"""What a reader should know beside the figures, as prose: gaps, notices, warnings and proof of what ran."""

from collections import Counter
from collections.abc import Iterable, Mapping

from parity import gate
from parity.core.report import BaseCell, Cell, Notice, Proof, Report
from parity.core.words import NO_FIGURE, counted, few, file_size, milliseconds, quoted, scores
from parity.report.escape import one_line
from parity.report.matrix import pair

_NOTICE_ORDER = ("loosened", "removed", "interface", "size", "latency", "base-unmeasured", "reference-changed", "other")


def gaps(report: Report) -> list[str]:
    """Why the run covers less than was asked, where that fails it."""
    skipped = [f"No cell can run. {report.cells[0].reason} Change the matrix."] if gate.all_skipped(report) else []
    return report.incomplete + skipped + _unavailable([cell for cell in report.cells if gate.missing(cell, report)])


def passed_limits(report: Report) -> list[str]:
    return list(map(_notice, gate.passed_limits(report)))


def notices(report: Report) -> list[str]:
    """One of each kind comes first, so that a list that is cut short still shows every kind."""
    seen: Counter[str] = Counter()
    ranked = []
    for notice in (each for each in report.notices if not each.gates or report.fail_on == "never" or report.accepted):
        ranked.append(((seen[notice.kind] > 0, _NOTICE_ORDER.index(notice.kind)), _notice(notice)))
        seen[notice.kind] += 1
    allowed = [cell for cell in report.cells if cell.status == "unavailable" and report.allow_missing]
    label = [f"The label `{report.accepted}` lets this pull request's failures through."] * bool(report.accepted)
    return label + [text for _, text in sorted(ranked, key=lambda each: each[0])] + _unavailable(allowed)


def _notice(notice: Notice) -> str:
    named = not notice.model or f"`{notice.model}`" in notice.text
    return notice.text if named else f"`{notice.model}`: {notice.text}"


def _unavailable(cells: list[Cell]) -> list[str]:
    counts = Counter((cell.provider, cell.reason) for cell in cells)
    return [
        f"{counted(count, 'cell')} could not run on `{provider}`. {reason}".strip()
        for (provider, reason), count in counts.items()
    ]


def untouched(report: Report) -> str:
    names = quoted((one_line(each, 60) for each in report.untouched), 10)
    return f"Not measured, as nothing under `paths` changed: {names}." if report.untouched else ""


def warnings(report: Report) -> list[str]:
    """Each warning once, after the cells that it is about."""
    sources: dict[str, list[Cell]] = {}
    for cell in report.cells:
        for warning in dict.fromkeys(cell.warnings):
            sources.setdefault(warning, []).append(cell)
    return [f"{_where(cells)}: {warning}" for warning, cells in sources.items()]


def _where(cells: list[Cell]) -> str:
    models = few((f"`{one_line(cell.model, 120)}`" for cell in cells), 3)
    return f"{models} · {pair(cells[0])}" if len(set(map(pair, cells))) == 1 else f"{models} ({len(cells)} cells)"


def coverage(report: Report) -> list[str]:
    """What the search tried, once for the cells that were searched alike."""
    searched: dict[str, list[Cell]] = {}
    for cell in report.cells:
        if tried := cell.coverage:
            sizes = [f"`{axis}` from {least:,} to {most:,}" for axis, (least, most) in tried.sizes.items()]
            kinds = "; ".join(filter(None, [", ".join(sizes), ", ".join(sorted(tried.values, key=str.lower))]))
            text = counted(tried.inputs, "further input") + f" ({kinds})" * bool(kinds)
            searched.setdefault(text, []).append(cell)
    return [f"{_where(cells)}: {text}." for text, cells in searched.items()]


def environment(report: Report) -> list[str]:
    versions = dict(report.environment.versions)
    for cell in report.cells:
        versions |= (
            {name: each for name, each in cell.proof.versions.items() if name not in versions} if cell.proof else {}
        )
    reused = Counter(step for cell in report.cells for step in cell.reused)
    facts = {
        "Commit": f"`{report.head.commit}`" if report.head.commit else "",
        "Base": f"`{report.base.commit}`" if report.base and report.base.commit else "",
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "Platform": report.environment.platform,
        "GPUs": ", ".join(report.environment.gpus),
        "Reused from the cache": ", ".join(f"{step} for {counted(n, 'cell')}" for step, n in reused.items()),
    }
    return [f"{name}: {fact}" for name, fact in facts.items() if fact]


PROOF_HEADER = ["Cell", "Models", "Nodes taken", "Fell to the CPU", "Computed in", "TF32", "Device"]


def proof_rows(report: Report) -> list[list[str]]:
    """What really ran, summed over the models that ran in the same way."""
    alike: dict[tuple[str, str, bool, str], list[tuple[str, Proof]]] = {}
    for cell in report.cells:
        if proof := cell.proof:
            way = (pair(cell), proof.runtime, proof.tf32, proof.device or proof.gpu or "CPU")
            alike.setdefault(way, []).append((cell.model, proof))
    rows = []
    for (name, runtime, tf32, device), proofs in alike.items():
        fallen = {model: proof.cpu_fallback_nodes for model, proof in proofs if proof.cpu_fallback_nodes}
        fell = f"{sum(fallen.values())} in {quoted(fallen)}" if fallen else "0"
        nodes, types = _tally(proof.nodes for _, proof in proofs), _tally(proof.types for _, proof in proofs)
        # Emulation's runtime says more than the name of the provider under it.
        taken = nodes if runtime in nodes else f"{runtime}: {nodes}".removesuffix(": ")
        rows.append([name, str(len(proofs)), taken, fell, types or NO_FIGURE, "on" if tf32 else "off", device])
    return rows


def _tally(counts: Iterable[Mapping[str, int]]) -> str:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return ", ".join(f"{name} {count:,}" for name, count in total.most_common())


SCORE_HEADER = ["Model", "Cell", "Metric", "Reference", "Base", "Score", "May drop"]
FILE_HEADER = ["Model", "Cell", "Size", "Base's size", "Latency", "Base's latency"]


Table = tuple[list[str], list[list[str]]]


def score_table(cells: Iterable[Cell]) -> Table:
    rows = []
    for cell, score in ((cell, cell.metric) for cell in cells if cell.metric):
        old = cell.base.metric if cell.base else None
        reference, value, *base = scores(score.reference, score.value, *([old.value] if old else []))
        allowed = NO_FIGURE if score.max_drop is None else f"{score.max_drop:g}"
        rows.append([cell.model, pair(cell), score.function, reference, (base or [NO_FIGURE])[0], value, allowed])
    return _without_blank_columns(SCORE_HEADER, rows)


def file_table(report: Report) -> Table:
    """A row for each graph, and for each cell that was timed."""
    rows: dict[object, list[str]] = {}
    for cell in (cell for cell in report.cells if cell.size_bytes):
        sides = (cell, cell.base or BaseCell(status="skipped"))
        sizes = [file_size(each.size_bytes) if each.size_bytes else NO_FIGURE for each in sides]
        times = [milliseconds(each.latency_ms) if each.latency_ms else NO_FIGURE for each in sides]
        name = pair(cell) if cell.latency_ms else cell.precision
        rows.setdefault((cell.model, name, cell.size_bytes), [cell.model, name, *sizes, *times])
    return _without_blank_columns(FILE_HEADER, list(rows.values()))


def _without_blank_columns(header: list[str], rows: list[list[str]]) -> Table:
    kept = [at for at in range(len(header)) if any(row[at] != NO_FIGURE for row in rows)]
    return [header[at] for at in kept], [[row[at] for at in kept] for row in rows]
