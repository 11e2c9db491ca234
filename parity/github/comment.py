"""The pull request's one comment, edited in place."""

from dataclasses import dataclass

from parity.github.client import Json, Rejected
from parity.github.markers import Marked, marked, ours
from parity.github.target import PullRequest, Run

TEXT_LIMIT = 65_000
"""A comment holds 65,536 characters, and the marker takes some."""


@dataclass(frozen=True)
class Comment:
    pull: PullRequest
    run_id: str
    run: Run

    def find(self) -> Marked | None:
        return next(ours(self.pull.client, self.pull.client.items(self._path), self.run_id), None)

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

    def write(self, text: str, existing: Marked | None) -> str:
        """Returns the comment's address."""
        body = {"body": marked(text, id=self.run_id, commit=self.run.commit, run=self.run.number)}
        if existing:
            try:
                self.pull.client.send("PATCH", f"/issues/comments/{existing.id}", body)
                return existing.url
            except Rejected as error:
                if error.status != 404:  # Someone has just deleted it.
                    raise
        return str(self.pull.client.create(self._path, body, self._landed).get("html_url") or "")

    def _landed(self) -> Json | None:
        found = self.find()
        return {"html_url": found.url} if found else None

    @property
    def _path(self) -> str:
        return f"/issues/{self.pull.number}/comments"
