"""Which cells block a merge. The verdict, the exit code and the headline all come from here."""

from parity.core.report import Cell, Notice, Report
from parity.errors import ExitCode


def blocks(cell: Cell, report: Report) -> bool:
    """Whether this cell fails the gate. Only a failure that is shown to be old, or declared, is let through."""
    if report.fail_on == "never" or is_known(cell) or (report.accepted and not cell.unfinished):
        return False
    if cell.failing:
        return report.fail_on == "failure" or cell.change != "unchanged"
    return is_lost(cell)


def is_known(cell: Cell) -> bool:
    return bool(cell.known_failure) and (cell.failing or is_lost(cell)) and not cell.unfinished


def is_lost(cell: Cell) -> bool:
    """The base had a verdict, and this revision gives nothing to compare."""
    return cell.status == "inconclusive" and cell.change == "worse"


def all_skipped(report: Report) -> bool:
    """One shard may well be. The merged report is the one that counts."""
    return bool(report.cells) and not report.shard and all(cell.status == "skipped" for cell in report.cells)


def passed_limits(report: Report) -> list[Notice]:
    """Those that fail the gate."""
    return [notice for notice in report.notices if notice.gates and report.fail_on != "never" and not report.accepted]


def missing(cell: Cell, report: Report) -> bool:
    return cell.status == "unavailable" and not report.allow_missing


def exit_code(report: Report) -> ExitCode:
    if report.incomplete or any(missing(cell, report) for cell in report.cells):
        return ExitCode.MACHINE
    nothing_ran = all_skipped(report) and report.fail_on != "never"
    blocked = nothing_ran or passed_limits(report) or any(blocks(cell, report) for cell in report.cells)
    return ExitCode.FAIL if blocked else ExitCode.PASS


def decided(report: Report) -> Report:
    """The report with the verdict that its cells call for."""
    return report.model_copy(update={"verdict": "pass" if exit_code(report) == ExitCode.PASS else "fail"})


def accepted(report: Report, label: str | None) -> Report:
    """The label changes only a report that it turns into a pass: what was not checked cannot be accepted."""
    plain = reconciled(report.model_copy(update={"accepted": None}))
    with_label = decided(plain.model_copy(update={"accepted": label}))
    return with_label if (plain.verdict, with_label.verdict) == ("fail", "pass") else plain


def reconciled(report: Report) -> Report:
    """For a stored report: one whose verdict agrees with the gate. Where the two disagree, the failure wins."""
    if report.verdict == "fail" and exit_code(report) == ExitCode.PASS:
        why = "The stored verdict is `fail`, but no cell accounts for it. Run the check again."
        report = report.model_copy(update={"incomplete": [why]})
    return decided(report)
