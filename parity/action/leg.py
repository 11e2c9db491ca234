"""Which job this is, so that two jobs of one pull request keep their own comments, artifacts and caches."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Leg:
    name: str = ""
    index: int | None = None
    """In its matrix, from 0."""

    @classmethod
    def of(cls, environ: Mapping[str, str], *, has_id: bool) -> Self:
        """An id names the job already, and may be shared by several on purpose."""
        matrix = json.loads(environ.get("PARITY_MATRIX") or "null") or {}
        values = ", ".join(each if isinstance(each, str) else json.dumps(each) for _, each in sorted(matrix.items()))
        job = "" if has_id else " / ".join(filter(None, map(environ.get, ("GITHUB_WORKFLOW", "GITHUB_JOB"))))
        index = environ.get("PARITY_JOB_INDEX", "")
        return cls(f"{job} ({values})".strip() if matrix else job, int(index) if matrix and index.isdecimal() else None)

    def digest(self, *more: str) -> str:
        return hashlib.sha256(ascii((self.name, more)).encode()).hexdigest()[:10]

    def comment_arguments(self) -> list[str]:
        return [f"--leg={self.name}", *([] if self.index is None else [f"--leg-index={self.index}"])]
