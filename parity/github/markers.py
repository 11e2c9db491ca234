"""The hidden first line by which we know our own comments, and what it remembers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from parity.github.client import Client, Json
from parity.github.target import field

WORKFLOW_AUTHOR = "github-actions[bot]"
_MARKER = re.compile(r"<!-- onnx-parity((?: \w+=[\w.-]*)+) -->\r?\n")


@dataclass(frozen=True)
class Marked:
    """One of our comments."""

    id: int
    url: str
    notes: dict[str, str]
    text: str
    """The body after the marker."""


def marked(text: str, **notes: object) -> str:
    return f"<!-- onnx-parity {' '.join(f'{name}={value}' for name, value in notes.items())} -->\n{text}"


@dataclass(frozen=True)
class Sender:
    """One of a pull request's checks, which has comments of its own."""

    id: str
    leg: str = ""
    """A digest of the job, and of its place in a matrix."""
    place: int | None = None
    """Among the legs of a matrix, from 0."""

    @property
    def inherits(self) -> bool:
        """Whether it takes over comments of its id that name no leg. Only one leg may, or two would share them."""
        return not self.place

    @property
    def notes(self) -> dict[str, str]:
        return {"id": self.id} | ({"leg": self.leg} if self.leg else {})


def ours(client: Client, comments: Iterable[Json], sender: Sender) -> Iterator[Marked]:
    """Anyone can copy a marker, so the author must be the workflow's own bot or the token's owner."""
    inherited = []
    for comment in comments:
        body = str(comment.get("body") or "")
        if not (marker := _MARKER.match(body)) or not isinstance(comment.get("id"), int):
            continue
        notes = dict(note.split("=") for note in marker[1].split())
        login, leg = str(field(comment, "user", "login") or ""), notes.get("leg", "")
        is_senders = notes.get("id") == sender.id and (leg == sender.leg or (sender.inherits and not leg))
        if is_senders and login and (login == WORKFLOW_AUTHOR or client.is_token_owner(login)):
            found = Marked(comment["id"], str(comment.get("html_url") or ""), notes, body[marker.end() :])
            if leg == sender.leg:
                yield found
            else:
                inherited.append(found)
    yield from inherited
