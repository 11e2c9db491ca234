"""The pull request's one comment, edited in place."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from parity.errors import GitHubError
from parity.github.client import Json, Rejected
from parity.github.markers import Marked, Sender, marked, ours
from parity.github.target import PullRequest, Run

TEXT_LIMIT = 65_000
"""A comment holds 65,536 characters, and the marker takes some."""


@dataclass(frozen=True)
class Comment:
    pull: PullRequest
    sender: Sender
    run: Run

    def find(self) -> Marked | None:
        return next(self._all(), None)

    def is_newer(self, existing: Marked) -> bool:
        """Whether the comment is about a later commit than this run's."""
        shown, number = existing.notes.get("commit", ""), existing.notes.get("run", "")
        if not shown or self.run.commit in ("", shown):
            return False
        # The head decides where it can, as a force push may have gone back to an older commit.
        head = self.pull.head
        if head and head in (shown, self.run.commit):
            return head == shown
        if self.run.number and number.isdecimal() and int(number) not in (0, self.run.number):
            return int(number) > self.run.number
        return bool(head)

    def start(self, text: str) -> str:
        """Returns the comment's address, as `edit` does."""
        return str(self.pull.client.create(self._path, self._body(text), self._landed).get("html_url") or "")

    def edit(self, existing: Marked, text: str) -> str:
        try:
            self.pull.client.send("PATCH", f"/issues/comments/{existing.id}", self._body(text))
        except Rejected as error:
            if error.status != 404:
                raise
            return self.start(text)  # Someone has just deleted it.
        return existing.url

    def give_way(self) -> Marked | None:
        """After starting a comment: withdraws it if an earlier one of ours shows up, and returns that one.

        Two runs can both find none, and GitHub may not have said whose the token is until it posted.
        """
        earlier = None
        with contextlib.suppress(GitHubError):
            found = list(self._all())
            for duplicate in (each for each in found[1:] if each.notes == self._notes):
                earlier = found[0]
                self.pull.client.send("DELETE", f"/issues/comments/{duplicate.id}")
        return earlier

    def _all(self) -> Iterator[Marked]:
        return ours(self.pull.client, self.pull.client.items(self._path), self.sender)

    def _body(self, text: str) -> Json:
        return {"body": marked(text, **self._notes)}

    def _landed(self) -> Json | None:
        found = self.find()
        return {"html_url": found.url} if found else None

    @property
    def _notes(self) -> dict[str, str]:
        return {**self.sender.notes, "commit": self.run.commit, "run": str(self.run.number)}

    @property
    def _path(self) -> str:
        return f"/issues/{self.pull.number}/comments"
