"""Review comments on the lines that diagnoses blame, kept in step with each new report."""

from dataclasses import dataclass

from parity.core.report import Cell, Report
from parity.github.client import Json, Rejected
from parity.github.diff import Diff
from parity.github.findings import Finding, broken_here, digest, findings
from parity.github.markers import Marked, Sender, marked, ours
from parity.github.suggestions import suggestions
from parity.github.target import PullRequest
from parity.report.causes import causes
from parity.report.markdown import explain

MOST_COMMENTS = 10
"""That stand at one time. The pull request's comment has every diagnosis."""
_MOST_CELLS = 100
_TEXT_LIMIT = 60_000
_FOLD, _UNFOLD = "\n\n<details>\n<summary>What it said</summary>\n\n", "\n\n</details>"


@dataclass(frozen=True)
class Review:
    pull: PullRequest
    sender: Sender
    commit: str
    report: Report

    def update(self, diff: Diff) -> None:
        existing = self._existing()
        cells = broken_here(self.report)
        blamed = {finding.key: finding for finding in findings(self.report, cells)}
        offered = {each.key: each for each in suggestions(self.report, cells, diff)}
        current = {key: self._marked(each.text, key, each.cells) for key, each in offered.items()}
        current |= {key: self._marked(self._explained(each), key, each.cells) for key, each in blamed.items()}
        for key, comment in existing.items():
            body = current.get(key) or self._retired(comment)
            if body and body.strip() != marked(comment.text, **comment.notes).strip():
                self.pull.client.send("PATCH", f"/pulls/comments/{comment.id}", {"body": body})
        room = MOST_COMMENTS - len(existing.keys() & current.keys())
        new: dict[str, Json] = {}
        for key in (key for key in current if key not in existing and len(new) < room):
            path = blamed[key].path if key in blamed else self.report.config
            if line := diff.position(blamed[key].path, blamed[key].line) if key in blamed else offered[key].line:
                new[key] = {"path": path, "line": line, "side": "RIGHT", "body": current[key]}
        if new:
            self._post(new)

    def _existing(self) -> dict[str, Marked]:
        comments = self.pull.client.items(f"/pulls/{self.pull.number}/comments")
        return {comment.notes.get("key", ""): comment for comment in ours(self.pull.client, comments, self.sender)}

    def _post(self, new: dict[str, Json]) -> None:
        """One review sends one notification. But one refused line fails it whole, and then each goes alone."""
        commit = {"commit_id": self.commit}
        review = {"event": "COMMENT", "body": "ONNX parity traced a mismatch to these lines.", **commit}
        try:
            self._create("reviews", review | {"comments": list(new.values())}, next(iter(new)))
            return
        except Rejected as error:
            if error.status not in (404, 422):
                raise
        refusals = []
        for key, comment in new.items():
            try:
                self._create("comments", comment | commit, key)
            except Rejected as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]

    def _create(self, kind: str, body: Json, key: str) -> None:
        self.pull.client.create(
            f"/pulls/{self.pull.number}/{kind}", body, lambda: {} if key in self._existing() else None
        )

    def _explained(self, finding: Finding) -> str:
        text = ""
        for cause in causes(finding.cells, self.report):
            part = explain(cause.cells[0], self.report)
            if len(cause.cells) > 1:
                part += f"\nThe same fault fails: {cause.pairs}.\n"
            if len(text) + len(part) < _TEXT_LIMIT:
                text += f"{part}\n"
        return text.strip()

    def _marked(self, text: str, key: str, cells: list[Cell]) -> str:
        keys = ".".join(map(_cell_key, cells[:_MOST_CELLS]))
        return marked(text, **self.sender.notes, key=key, cells=keys, state="open")

    def _retired(self, comment: Marked) -> str | None:
        """Only cells that pass show that a fault is gone: one that crashed or was left out blames no line either."""
        passing = {_cell_key(cell) for cell in self.report.cells if cell.status == "pass"}
        # A comment from before legs were told apart may be another leg's, of which this run knows nothing.
        if comment.notes.get("leg", "") != self.sender.leg and self.sender.place is not None:
            return None
        if passing.issuperset(comment.notes.get("cells", "").split(".")):
            state, note = "fixed", f"✅ **Fixed.** This fault is gone as of `{self.commit[:7]}`."
        else:
            state = "unconfirmed"
            note = (
                f"⚠️ This line is no longer blamed as of `{self.commit[:7]}`, but its cells were not all seen to pass. "
                "See the ONNX parity comment."
            )
        if comment.notes.get("state") == state:
            return None
        said = comment.text.partition(_FOLD)[2].removesuffix(_UNFOLD) or comment.text
        return marked(f"{note}{_FOLD}{said}{_UNFOLD}", **comment.notes | {"state": state})


def _cell_key(cell: Cell) -> str:
    return digest(cell.model, cell.provider, cell.precision)
