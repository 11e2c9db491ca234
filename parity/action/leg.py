"""Which job this is, so that two jobs of one pull request keep their own comments, artifacts and caches."""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from parity.action.inputs import Inputs


@dataclass(frozen=True)
class Leg:
    name: str = ""
    index: int | None = None
    """In its matrix, from 0."""

    @classmethod
    def of(cls, inputs: Inputs, environ: Mapping[str, str]) -> Self:
        """An id names the job already, and may be shared by several on purpose."""
        values = inputs["leg"]
        with contextlib.suppress(ValueError, AttributeError):
            matrix = sorted((json.loads(values) or {}).items())
            values = ", ".join(each if isinstance(each, str) else json.dumps(each) for _, each in matrix)
        job = "" if inputs["id"] else " / ".join(filter(None, map(environ.get, ("GITHUB_WORKFLOW", "GITHUB_JOB"))))
        index = int(inputs["leg-index"]) if values and inputs["leg-index"].isdecimal() else None
        return cls(f"{job} ({values})".strip() if values else job, index)

    def digest(self, *more: str) -> str:
        return hashlib.sha256(ascii((self.name, more)).encode()).hexdigest()[:10]

    def comment_arguments(self) -> list[str]:
        return [f"--leg={self.name}", *([] if self.index is None else [f"--leg-index={self.index}"])]
