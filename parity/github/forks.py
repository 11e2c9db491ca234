"""Keeps a fork's code from running with the base repository's secrets. Standard library only."""

from collections.abc import Mapping

from parity.core.event import read_event
from parity.errors import UsageError

# These events start with the base repository's secrets and a token that can write, whoever wrote the code.
_HEAD_REPOSITORY = {
    "pull_request_target": ("pull_request", "head", "repo", "full_name"),
    "workflow_run": ("workflow_run", "head_repository", "full_name"),
}


def refuse_fork_code(environ: Mapping[str, str]) -> None:
    """Raises UsageError unless the code is known to be this repository's. A deleted fork has no name."""
    if environ.get("GITHUB_EVENT_NAME") not in _HEAD_REPOSITORY or not (event := read_event(environ)):
        return
    ours = (
        environ.get("GITHUB_REPOSITORY")
        or event.text("repository", "full_name")
        or event.text("pull_request", "base", "repo", "full_name")
    )
    theirs = event.text(*_HEAD_REPOSITORY[event.name])
    if not ours or not theirs or ours.lower() != theirs.lower():
        raise UsageError(
            f"Refusing to run a fork's code under `{event.name}`, which would hand it this repository's secrets. "
            "Run the check on `pull_request`, and post its report from a `workflow_run` job with `mode: comment`."
        )
