"""Which cells block a merge. The verdict, the exit code and the headline all come from here."""

from parity.errors import ExitCode
from parity.report.schema import Cell, Report


def blocks(cell: Cell, report: Report) -> bool:
    """Whether this cell's failure fails the gate. Only a failure known to be old is let through."""
    if not cell.failing or report.fail_on == "never":
        return False
    return report.fail_on == "failure" or cell.change != "unchanged"


def missing(cell: Cell, report: Report) -> bool:
    return cell.status == "unavailable" and not report.allow_missing


def exit_code(report: Report) -> ExitCode:
    if report.incomplete or any(missing(cell, report) for cell in report.cells):
        return ExitCode.MACHINE
    return ExitCode.FAIL if any(blocks(cell, report) for cell in report.cells) else ExitCode.PASS


def decided(report: Report) -> Report:
    """The report with the verdict that its cells call for."""
    return report.model_copy(update={"verdict": "pass" if exit_code(report) == ExitCode.PASS else "fail"})
