"""Whether one issue gains the label, loses it or is left alone."""

from dataclasses import dataclass
from datetime import datetime

from parity.triage.history import Entry
from parity.triage.issues import Issue
from parity.triage.judge import judge
from parity.triage.thread import Kind, Post, Thread, Verdict


@dataclass(frozen=True)
class Change:
    """The label goes on if the verdict is `resolved`, and comes off if not."""

    issue: Issue
    verdict: Verdict


def decide(issue: Issue, history: list[Entry], label: str, quiet_since: datetime) -> Change | None:
    """`label` is casefolded."""
    if label in issue.labels:
        verdict = _verdict_since_labelling(issue, history, label)
        return Change(issue, verdict) if verdict.post and not verdict.resolved else None
    removed = any(entry.event == "unlabeled" and entry.label == label and entry.by_person for entry in history)
    if removed or _is_active(issue, history, quiet_since):
        return None
    verdict = _verdict(issue, [entry.post for entry in history])
    return Change(issue, verdict) if verdict.resolved else None


def _is_active(issue: Issue, history: list[Entry], quiet_since: datetime) -> bool:
    """An edit of the issue's own text leaves no entry, so a recent update that no bot explains is a person's."""
    recent = [entry for entry in history if entry.when > quiet_since]
    return any(entry.by_person for entry in recent) if recent else issue.updated > quiet_since


def _verdict_since_labelling(issue: Issue, history: list[Entry], label: str) -> Verdict:
    """Whoever put the label on by hand has overruled all that was said before."""
    labellings = [entry for entry in history if entry.event == "labeled" and entry.label == label]
    by_hand = labellings[-1] if labellings and labellings[-1].by_person else None
    overruled = Post(None, "", kind=Kind.RESOLUTION)
    return _verdict(issue, [overruled if entry is by_hand else entry.post for entry in history])


def _verdict(issue: Issue, posts: list[Post | None]) -> Verdict:
    return judge(Thread(issue.title, issue.opening, tuple(filter(None, posts))))
