"""Whose cache a run writes, and whose it may also read. Uses the standard library only."""

import hashlib
from collections.abc import Mapping

from parity.core.event import read_event
from parity.errors import UsageError

SIZE_VARIABLE = "ONNX_PARITY_CACHE_GIB"
SHARED_VARIABLE = "ONNX_PARITY_BASE_CACHE"
"""The folder that holds the base branch's scope, where that is not the run's own folder."""
DEFAULT_GIB = 10
_OF_THE_BRANCH = ("", "push", "schedule", "workflow_dispatch")
"""Under any other event, the code need not be that of the ref."""


def scope_of(environ: Mapping[str, str]) -> str:
    """Each pull request and branch has a cache of its own, as its code could write anything there."""
    event, name = read_event(environ), environ.get("GITHUB_EVENT_NAME", "")
    parts = [environ.get(each, "") for each in ("GITHUB_REPOSITORY", "GITHUB_REF", "GITHUB_HEAD_REF")]
    parts += [] if name in _OF_THE_BRANCH else [name, str(event and event.get("pull_request", "number"))]
    scope = environ.get("ONNX_PARITY_CACHE_SCOPE") or "\n".join(parts).strip()
    return f"scope-{hashlib.sha256(ascii(scope).encode()).hexdigest()[:16]}" if scope else "scope-local"


def shared_scope(environ: Mapping[str, str]) -> str | None:
    """That of pushes to the base branch, or else to the default branch. That code was merged, so it may be read."""
    event = read_event(environ)
    keys = (("pull_request", "base", "ref"), ("merge_group", "base_ref"), ("repository", "default_branch"))
    branches = (environ.get("GITHUB_BASE_REF"), *(event.text(*each) for each in keys if event))
    if not (branch := next(filter(None, branches), None)):
        return None
    ref = f"refs/heads/{branch.removeprefix('refs/heads/')}"
    return scope_of({"GITHUB_REPOSITORY": environ.get("GITHUB_REPOSITORY", ""), "GITHUB_REF": ref})


def size_limit(environ: Mapping[str, str]) -> float:
    """In bytes."""
    try:
        return float(environ.get(SIZE_VARIABLE) or DEFAULT_GIB) * 2**30
    except ValueError:
        raise UsageError(f"{SIZE_VARIABLE} is `{environ[SIZE_VARIABLE]}`. Set it to a number of GiB.") from None
