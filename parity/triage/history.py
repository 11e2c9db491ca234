"""All that happened on one issue, read from its timeline: usually one request."""

from dataclasses import dataclass, replace
from datetime import datetime

from parity.github.client import Client, Json, Rejected
from parity.github.target import field
from parity.triage.issues import Issue, is_bot, moment, post, text
from parity.triage.pulls import fixing_sentence
from parity.triage.thread import Kind, Post

MARKER = "<!-- onnx-parity triage -->"
GONE = (404, 410)

# The actor of these did nothing: someone else, perhaps a bot, wrote their name.
_PASSIVE = frozenset({"mentioned", "subscribed", "unsubscribed"})


@dataclass(frozen=True)
class Entry:
    when: datetime
    by_person: bool
    event: str
    post: Post | None = None
    label: str = ""


class Histories:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._endpoint = "timeline"

    def read(self, issue: Issue) -> list[Entry]:
        """In order of time. Comments cost a request of their own only where the timeline lacks some."""
        events = self._events(issue.number)
        comments = [event for event in events if event.get("event") == "commented"]
        counted = issue.comments is not None and len(comments) >= issue.comments
        if not counted or any("author_association" not in comment for comment in comments):
            comments = list(self._client.items(f"/issues/{issue.number}/comments"))
        entries = [entry for comment in comments for entry in _comment_entries(comment, issue)]
        for event in events:
            if text(event, "event") not in _PASSIVE | {"commented"}:
                entries += [_event_entry(event, issue), *self._merged_fix(event, issue)]
        # Times are whole seconds, and a comment in the second of a labelling must not be overruled by it.
        return sorted(entries, key=lambda entry: (entry.when, entry.event != "labeled"))

    def _events(self, number: int) -> list[Json]:
        """A server with no timelines still has events, which show the label's past but no pull requests."""
        try:
            return list(self._client.items(f"/issues/{number}/{self._endpoint}"))
        except Rejected as error:
            if error.status not in (*GONE, 415) or self._endpoint == "events":
                raise
        events = list(self._client.items(f"/issues/{number}/events"))
        self._endpoint = "events"
        return events

    def _merged_fix(self, event: Json, issue: Issue) -> list[Entry]:
        pull = field(event, "source", "issue")
        repository = self._client.settings.repository
        if not isinstance(pull, dict) or is_bot(pull.get("user")) or not _belongs_to(pull, repository):
            return []
        merged = moment(pull, "pull_request", "merged_at")
        said = merged and fixing_sentence(f"{text(pull, 'title')}\n\n{text(pull, 'body')}", repository, issue.number)
        if not merged or not said:
            return []
        fix = Post(None, said, kind=Kind.RESOLUTION, url=text(pull, "html_url"))
        return [Entry(merged, by_person=True, event="merged", post=fix)]


def _comment_entries(comment: Json, issue: Issue) -> list[Entry]:
    said = post(comment)
    # With a personal token, our own comment has a person's name on it.
    ours = said.text.startswith(MARKER)
    said = replace(said, bot=said.bot or ours)
    created = moment(comment, "created_at") or issue.updated
    entries = [Entry(created, not said.bot, "explained" if ours else "commented", said)]
    if (edited := moment(comment, "updated_at")) and edited > created:
        entries.append(Entry(edited, not said.bot, "edited"))
    return entries


def _event_entry(event: Json, issue: Issue) -> Entry:
    name = text(event, "event")
    return Entry(
        when=moment(event, "created_at") or issue.updated,
        by_person=not is_bot(event.get("actor")),
        event=name,
        post=Post(None, "(reopened)", kind=Kind.REOPENING) if name == "reopened" else None,
        label=text(event, "label", "name").casefold(),
    )


def _belongs_to(pull: Json, repository: str) -> bool:
    """A merge in a fork fixes nothing here, and `#7` in another repository is another issue."""
    places = (text(pull, "repository", "full_name"), text(pull, "repository_url"), text(pull, "html_url"))
    place = next(filter(None, places), repository)
    return f"/{repository}/".casefold() in f"/{place}/".casefold()
