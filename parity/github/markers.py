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


def ours(client: Client, comments: Iterable[Json], run_id: str) -> Iterator[Marked]:
    """Anyone can copy a marker, so the author must be the workflow's own bot or the token's owner."""
    for comment in comments:
        body = str(comment.get("body") or "")
        if not (marker := _MARKER.match(body)) or not isinstance(comment.get("id"), int):
            continue
        notes = dict(note.split("=") for note in marker[1].split())
        login = str(field(comment, "user", "login") or "")
        if notes.get("id") == run_id and login and (login == WORKFLOW_AUTHOR or client.is_token_owner(login)):
            yield Marked(comment["id"], str(comment.get("html_url") or ""), notes, body[marker.end() :])
