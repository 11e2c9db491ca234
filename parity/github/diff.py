"""Which lines of a pull request can take a review comment."""

import base64
import difflib
import hashlib
import re
from functools import cached_property
from pathlib import Path

from parity.github.client import Json, Rejected
from parity.github.target import PullRequest

_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_LARGEST_SOURCE = 1024 * 1024


class Diff:
    def __init__(self, pull: PullRequest, checkout: Path | None) -> None:
        """`checkout` is the tree that was measured, where this job has it."""
        self._pull = pull
        self._checkout = checkout

    def position(self, path: str, line: int) -> int | None:
        """The measured line's number in the head commit, or None where the diff does not show it."""
        if not (file := self._files.get(path)):
            return None
        position = self._in_head(file, line)
        return position if position and self.shows(path, position) else None

    def shows(self, path: str, line: int) -> bool:
        """`line` is of the head commit."""
        hunks = _HUNK.findall(str(self._files.get(path, {}).get("patch") or ""))
        return any(line in range(int(start), int(start) + int(count or 1)) for start, count in hunks)

    def content(self, path: str) -> bytes | None:
        """In the head commit, of a file that the pull request changes."""
        try:
            return base64.b64decode(self._pull.client.get(f"/git/blobs/{self._files[path]['sha']}")["content"])
        except (Rejected, KeyError, ValueError):
            return None

    @cached_property
    def _files(self) -> dict[str, Json]:
        return {
            str(file.get("filename")): file for file in self._pull.client.items(f"/pulls/{self._pull.number}/files")
        }

    def _in_head(self, file: Json, line: int) -> int | None:
        """The test merge is what was measured. Where the base changed the same file, its lines have shifted."""
        measured, blob = self._measured(file["filename"]), file.get("sha")
        if measured is None or not blob or blob == _blob_id(measured):
            return line
        if (head := self.content(file["filename"])) is None:
            return line
        matcher = difflib.SequenceMatcher(None, measured.splitlines(), head.splitlines(), autojunk=False)
        blocks = matcher.get_matching_blocks()
        return next((line - block.a + block.b for block in blocks if block.a < line <= block.a + block.size), None)

    def _measured(self, name: str) -> bytes | None:
        if self._checkout is None:
            return None
        path = self._checkout / name
        try:
            return path.read_bytes() if path.is_file() and path.stat().st_size <= _LARGEST_SOURCE else None
        except OSError:
            return None


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
