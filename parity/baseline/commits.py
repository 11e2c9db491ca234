"""Which commit is being checked, and which one it is held against. Uses the standard library only."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from parity.baseline import history
from parity.baseline.git import BaseUnavailable, Git, GitFailed, is_sha
from parity.core.event import Event, read_event
from parity.errors import MachineError, UsageError

NO_BASE = "none"
_FETCH_REMEDY = "check out with `fetch-depth: 0`, or name another commit with `--base`"
_COMMITS_MADE_IN_THE_JOB = 10


@dataclass(frozen=True)
class Commit:
    sha: str | None = None
    ref: str | None = None


@dataclass(frozen=True)
class Revisions:
    head: Commit
    """On a pull request, its head commit rather than the test merge."""
    base: Commit | None = None
    problem: str | None = None
    """Why `base` is None although one was called for, with the remedy."""


@dataclass(frozen=True)
class _Claim:
    """What an event says about the commits."""

    head: Commit
    base: Commit | None
    workflow_sha: str | None
    pull_request: bool = False
    fork: str | None = None


@dataclass(frozen=True)
class _Match:
    """How the checkout stands to the event."""

    head: Commit
    merged_into: str | None = None
    """The first parent of a pull request's test merge."""


def repository_root(folder: Path) -> Path | None:
    """The top of the checkout that holds `folder`.

    Git refuses another user's repository, as its config can run programs. Here the owner of `folder` is trusted
    too, since a check runs that folder's code anyway.
    """
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        marker = root / ".git"
        with contextlib.suppress(OSError):
            if marker.is_file() or (marker / "HEAD").exists():
                return root if marker.stat().st_uid in (0, os.geteuid(), folder.stat().st_uid) else None
    return None


def find_revisions(
    folder: Path, base: str | None, environ: Mapping[str, str], git_env: Mapping[str, str] | None = None
) -> Revisions:
    """`base` is the `--base` flag. The base commit is fetched if the clone lacks it; no ref is moved."""
    claim = _claim(environ)
    root = repository_root(folder)
    git = Git.of(root, git_env) if root else None
    checked_out = git.commit("HEAD") if git else None
    # Outside the workspace, an event that does not fit the checkout is simply about something else.
    in_workspace = folder.resolve().is_relative_to(Path(environ.get("GITHUB_WORKSPACE") or "/").resolve())
    if not git or not checked_out:
        return _without_git(folder, base, claim if in_workspace else None)

    match = _match(git, checked_out, claim) if claim else None
    local = Commit(checked_out, git.ask("symbolic-ref", "--quiet", "--short", "HEAD"))
    head = replace(match.head, ref=match.head.ref or local.ref) if match else local
    if base:
        return Revisions(head, None if base == NO_BASE else _named(git, base))
    if not claim or not claim.base or not (match or in_workspace):
        return Revisions(head)
    try:
        return Revisions(head, Commit(_base_sha(git, checked_out, claim, claim.base, match), claim.base.ref))
    except BaseUnavailable as error:
        return Revisions(head, problem=str(error))


def moving_ref(git: Git, base: str | None, environ: Mapping[str, str]) -> str | None:
    """The name that `find_revisions` will look up in this clone, if the base depends on one."""
    if base:
        return None if base == NO_BASE else base
    claim, checked_out = _claim(environ), git.commit("HEAD")
    if not (claim and claim.pull_request and claim.base and claim.base.ref and checked_out):
        return None
    match = _match(git, checked_out, claim)
    return f"refs/heads/{claim.base.ref}" if match and not match.merged_into else None


def _claim(environ: Mapping[str, str]) -> _Claim | None:
    event = read_event(environ)
    if not event:
        return None
    workflow_sha = _sha(environ.get("GITHUB_SHA"))
    if event.name.startswith("pull_request"):
        return _pull_request_claim(event, environ, workflow_sha)
    if event.name == "merge_group":
        head, base = (
            Commit(_sha(event.text("merge_group", f"{side}_sha")), _short(event.text("merge_group", f"{side}_ref")))
            for side in ("head", "base")
        )
        return _Claim(replace(head, sha=head.sha or workflow_sha), base, workflow_sha)
    ref = _short(event.text("ref") or environ.get("GITHUB_REF"))
    before, after = (_sha(event.text(key)) if event.name == "push" else None for key in ("before", "after"))
    return _Claim(Commit(workflow_sha or after, ref), Commit(before, ref) if before else None, after)


def _pull_request_claim(event: Event, environ: Mapping[str, str], workflow_sha: str | None) -> _Claim:
    head, base = (
        Commit(
            _sha(event.text("pull_request", side, "sha")),
            event.text("pull_request", side, "ref") or environ.get(f"GITHUB_{side.upper()}_REF") or None,
        )
        for side in ("head", "base")
    )
    source, target = (event.text("pull_request", side, "repo", "full_name") for side in ("head", "base"))
    # Under `pull_request_target`, GITHUB_SHA is a commit of the target repository and says nothing of the change.
    test_merge = None if event.name == "pull_request_target" else workflow_sha
    return _Claim(head, base, test_merge, pull_request=True, fork=source if source != target else None)


def _sha(text: str | None) -> str | None:
    """A push that makes a branch has all zeros for `before`."""
    return text if text and is_sha(text) and text.strip("0") else None


def _short(ref: str | None) -> str | None:
    return ref.removeprefix("refs/heads/").removeprefix("refs/tags/") if ref else None


def _match(git: Git, checked_out: str, claim: _Claim) -> _Match | None:
    """None when the checkout is not the event's commit, nor that with a few commits on top."""
    if not (claim.head.sha or claim.workflow_sha):
        claim = replace(claim, workflow_sha=checked_out)
    for sha in git.run("rev-list", "--first-parent", f"--max-count={_COMMITS_MADE_IN_THE_JOB}", checked_out).split():
        parents = git.parents(sha)
        # A head commit can itself be a merge, of the base branch into the pull request's.
        if sha == claim.head.sha:
            return _Match(claim.head)
        if claim.pull_request and len(parents) == 2 and (parents[1] == claim.head.sha or sha == claim.workflow_sha):
            return _Match(replace(claim.head, sha=parents[1]), merged_into=parents[0])
        if sha == claim.workflow_sha and not (claim.pull_request and claim.head.sha):
            return _Match(replace(claim.head, sha=sha))
    return None


def _base_sha(git: Git, checked_out: str, claim: _Claim, base: Commit, match: _Match | None) -> str:
    if not match:
        raise BaseUnavailable(
            f"The checkout ({checked_out[:7]}) is not the commit that started this workflow, so its base is unknown; "
            "check out that commit, or name the base with `--base`."
        )
    if claim.pull_request and not match.merged_into:
        try:
            return _fork_point(git, checked_out, claim, base)
        except GitFailed as error:
            raise BaseUnavailable(
                f"The merge base with `{base.ref or 'the base branch'}` cannot be found ({error}); {_FETCH_REMEDY}."
            ) from None
    if not (sha := match.merged_into or base.sha):
        raise BaseUnavailable("The workflow's event names no base commit; name one with `--base`.")
    try:
        return git.obtain(sha)
    except GitFailed as error:
        raise BaseUnavailable(f"The base commit {sha[:7]} cannot be fetched ({error}); {_FETCH_REMEDY}.") from None


def _fork_point(git: Git, checked_out: str, claim: _Claim, base: Commit) -> str:
    """The event's base commit can lag behind what the pull request has merged in, so the branch's tip counts too."""
    recorded = [git.obtain(base.sha)] if base.sha else []
    tip = []
    if base.ref and not _is_clone_of(git, claim.fork):
        with contextlib.suppress(GitFailed):
            tip = [history.remote_branch(git, base.ref)]
    for others in filter(None, (recorded + tip, recorded)):
        found = history.merge_base(git, checked_out, others)
        # Once the pull request is merged, the tip holds it, and it would be compared with itself.
        if git.ask("merge-base", found, claim.head.sha or checked_out) != (claim.head.sha or checked_out):
            return found
    raise GitFailed("no commit before the pull request is known")


def _is_clone_of(git: Git, repository: str | None) -> bool:
    """A fork's branch of the base's name is not the base branch."""
    if not repository or not git.remotes():
        return False
    url = git.remote_url().lower().rstrip("/").removesuffix(".git").replace(":", "/")
    return url.endswith(f"/{repository.lower()}")


def _named(git: Git, ref: str) -> Commit:
    try:
        sha = history.resolve(git, ref)
    except GitFailed as error:
        raise UsageError(
            f"--base: `{ref}` is not a commit in {git.work_tree}, and it cannot be fetched ({error}). "
            f"Name a branch, a tag or a full commit hash, or `{NO_BASE}` for no base."
        ) from None
    return Commit(sha, None if sha.startswith(ref) else ref)


def _without_git(folder: Path, base: str | None, claim: _Claim | None) -> Revisions:
    head = claim.head if claim else Commit()
    if base == NO_BASE or not (base or (claim and claim.base)):
        return Revisions(head)
    if not shutil.which("git"):
        problem = "Comparing with a base needs git; install it before the checkout is made."
        if base:
            raise MachineError(problem)
        return Revisions(head, problem=problem)
    if base:
        raise UsageError(f"--base: {folder} is not in a git repository with a commit. Run in a clone, or drop --base.")
    return Revisions(head, problem="The config is not in a git clone; check the repository out with git.")
