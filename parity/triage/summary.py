"""What a run did, for the log and for the job summary."""

from parity.report.escape import log_text, markdown_code, markdown_row, markdown_text, one_line
from parity.triage.decide import Change
from parity.triage.sweep import Options, Outcome, linked

SENTENCE_WIDTH = 300


def log_lines(outcome: Outcome, options: Options) -> list[str]:
    lines = [
        f"#{change.issue.number} {_action(change, options)}: {one_line(change.verdict.sentence or '', SENTENCE_WIDTH)}"
        for change in _by_number(outcome)
    ]
    return [log_text(line) for line in (*lines, _totals(outcome, options))]


def markdown(outcome: Outcome, options: Options) -> str:
    title = f"### Issues reported as resolved: {markdown_code(options.label)}"
    lines = [f"{title} (dry run)" if options.dry_run else title, "", _totals(outcome, options), ""]
    if outcome.failure:
        lines += [f"The run stopped early. {markdown_text(str(outcome.failure), 1000)}", ""]
    if outcome.changes:
        lines += ["| Issue | Title | Change | Deciding sentence |", "|---|---|---|---|"]
    for change in _by_number(outcome):
        action = linked(_action(change, options), change)
        sentence = markdown_text(change.verdict.sentence or "", SENTENCE_WIDTH)
        lines.append(markdown_row([f"#{change.issue.number}", markdown_text(change.issue.title), action, sentence]))
    return "\n".join(lines)


def _totals(outcome: Outcome, options: Options) -> str:
    on = sum(change.verdict.resolved for change in outcome.changes)
    off = len(outcome.changes) - on
    changed = f"Would label {on} and unlabel {off}." if options.dry_run else f"Labelled {on} and unlabelled {off}."
    unreadable = f"{outcome.unreadable} could not be read, " if outcome.unreadable else ""
    return (
        f"{changed} Open issues: {outcome.open}, of which {outcome.read} read, "
        f"{outcome.open - outcome.to_read} too new or filtered out, {unreadable}{outcome.not_reached} not reached."
    )


def _action(change: Change, options: Options) -> str:
    verb = "label" if change.verdict.resolved else "unlabel"
    return f"would {verb}" if options.dry_run else f"{verb}led"


def _by_number(outcome: Outcome) -> list[Change]:
    return sorted(outcome.changes, key=lambda change: change.issue.number)
