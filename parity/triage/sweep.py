"""One run over a repository's open issues, within the token's hourly limit."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal
from urllib.parse import quote

from parity.errors import GitHubError
from parity.github.client import Client, Json, RateLimited, Rejected
from parity.triage.decide import Change, decide
from parity.triage.history import GONE, MARKER, Histories
from parity.triage.issues import Filter, Issue, open_issues, text
from parity.triage.order import reading_order

REQUESTS_PER_ISSUE = 4
MOST_SPARED = 100


@dataclass(frozen=True)
class Options:
    label: str
    days: int
    comment: bool
    dry_run: bool
    labels: Filter
    milestones: Filter
    assignees: Filter


@dataclass
class Outcome:
    """`failure` is what ended the run early, other than the rate limit. The changes before it were made."""

    open: int
    to_read: int
    read: int = 0
    unreadable: int = 0
    changes: list[Change] = field(default_factory=list)
    failure: GitHubError | None = None

    @property
    def not_reached(self) -> int:
        return self.to_read - self.read - self.unreadable


class Sweep:
    def __init__(self, client: Client, options: Options) -> None:
        self._client = client
        self._options = options
        self._histories = Histories(client)
        self._key = options.label.casefold()
        self._quiet_since = datetime.now(UTC) - timedelta(days=options.days)
        self._label_exists = False

    def run(self, start: float) -> Outcome:
        issues = open_issues(self._client)
        wanted = [issue for issue in issues if self._wants(issue)]
        outcome = Outcome(open=len(issues), to_read=len(wanted))
        # The repository's other workflows draw on the same limit, so a tenth of it is left to them.
        floor = min((self._client.remaining or 0) // 10, MOST_SPARED) + REQUESTS_PER_ISSUE
        try:
            for issue in reading_order(wanted, self._key, start, lambda: len(outcome.changes)):
                if self._client.remaining is not None and self._client.remaining < floor:
                    break
                self._visit(issue, outcome)
        except RateLimited:
            pass
        except GitHubError as error:
            outcome.failure = error
        return outcome

    def _wants(self, issue: Issue) -> bool:
        options = self._options
        too_new = issue.created is not None and issue.created > self._quiet_since
        return (
            (self._key in issue.labels or not too_new)
            and options.labels.admits(issue.labels - {self._key})
            and options.milestones.admits(issue.milestones)
            and options.assignees.admits(issue.assignees)
        )

    def _visit(self, issue: Issue, outcome: Outcome) -> None:
        try:
            history = self._histories.read(issue)
        except Rejected as error:
            if error.status not in GONE:
                raise
            outcome.unreadable += 1
            return
        change = decide(issue, history, self._key, self._quiet_since)
        if change and not self._options.dry_run:
            self._relabel(change)
        outcome.read += 1
        if change:
            outcome.changes.append(change)
            explained = any(entry.event == "explained" for entry in history)
            if (
                change.verdict.resolved
                and self._options.comment
                and not (self._options.dry_run or explained or issue.locked)
            ):
                self._explain(change)

    def _relabel(self, change: Change) -> None:
        path, label = f"/issues/{change.issue.number}/labels", self._options.label
        if change.verdict.resolved:
            self._create_label()
            self._client.send("POST", path, {"labels": [label]})
        else:
            self._send_unless(404, "DELETE", f"{path}/{quote(label, safe='')}")

    def _create_label(self) -> None:
        if self._label_exists:
            return
        label = self._options.label
        try:
            self._client.get(f"/labels/{quote(label, safe='')}")
        except Rejected as error:
            if error.status != 404:
                raise
            described = {"name": label, "color": "c2e0c6", "description": "Reported as resolved, and quiet since"}
            self._send_unless(422, "POST", "/labels", described)
        self._label_exists = True

    def _send_unless(self, already: int, verb: Literal["POST", "DELETE"], path: str, body: Json | None = None) -> None:
        """`already` is the status that means that someone else, or our own earlier attempt, has done it."""
        try:
            self._client.send(verb, path, body)
        except Rejected as error:
            if error.status != already:
                raise

    def _explain(self, change: Change) -> None:
        """It links the evidence and does not quote it, so nobody's text is posted under our name."""
        path = f"/issues/{change.issue.number}/comments"
        body = (
            f"{MARKER}\nThis issue was {linked('reported as resolved', change)} and has been quiet since, so it was "
            "labelled. It stays open. If the problem is still there, say so here and the label comes off."
        )

        def landed() -> Json | None:
            return next((each for each in self._client.items(path) if text(each, "body").startswith(MARKER)), None)

        self._client.create(path, {"body": body}, landed)


def linked(words: str, change: Change) -> str:
    """Markdown that links the words to the evidence, where GitHub gave its address."""
    url = (change.verdict.post and change.verdict.post.url) or change.issue.opening.url
    return f"[{words}]({url})" if re.fullmatch(r"https?://[\w.:/#-]+", url) else words
