"""Fetching the base while there are credentials, for a later check that has none. Uses the standard library only."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from parity.baseline import history
from parity.baseline.commits import find_revisions, moving_ref, repository_root
from parity.baseline.git import Git
from parity.baseline.tree import write_tree
from parity.errors import ParityError
from parity.github.workflow import log


def prefetch(workspace: Path, base: str | None, environ: Mapping[str, str], git_env: Mapping[str, str]) -> str | None:
    """Leaves in `.git` all that `find_revisions` and `write_tree` will need, and returns the base's commit.

    `git_env` carries the credentials. A base that cannot be had is only logged: the check meets the same problem, and
    puts it in the report.
    """
    try:
        commit, problem = _fetch(workspace, base, environ, git_env)
    except (ParityError, OSError) as error:
        commit, problem = None, str(error)
    if problem:
        log(f"the base was not fetched. {problem}")
    return commit


def _fetch(
    workspace: Path, base: str | None, environ: Mapping[str, str], git_env: Mapping[str, str]
) -> tuple[str | None, str | None]:
    if not (root := repository_root(workspace)):
        return None, None
    git = Git.of(root, git_env)
    # A persistent runner keeps remote-tracking branches from earlier jobs.
    if ref := moving_ref(git, base, environ):
        history.refresh(git, ref)
    revisions = find_revisions(workspace, base, environ, git_env)
    if revisions.base and revisions.base.sha:
        # Writing the tree once draws in LFS content, submodule commits and the blobs of a partial clone.
        with tempfile.TemporaryDirectory(prefix="onnx-parity-base-", dir=environ.get("RUNNER_TEMP") or None) as folder:
            write_tree(root, revisions.base.sha, Path(folder), git_env)
    return revisions.base.sha if revisions.base else None, revisions.problem
