"""Names and merge bases in a clone that may lack most of its history. Uses the standard library only."""

import contextlib
import re

from parity.baseline.git import Git, GitFailed, is_sha

_ALL_HISTORY = 2**31 - 1
_DEEPER_BY = (30, 300, 3000, _ALL_HISTORY)
_STEP = re.compile(r"([~^])(\d*)")


def resolve(git: Git, ref: str) -> str:
    """The commit that `ref` stands for, fetched if need be. Raises GitFailed."""
    if found := git.commit(ref):
        return found
    name, steps = _split(ref)
    sha = git.commit(name) or tracked_branch(git, name) or (git.obtain(name) if is_sha(name) else _fetch(git, name)[0])
    for kind, digits in _STEP.findall(steps):
        count = int(digits or 1)
        for number in [1] * count if kind == "~" else [count]:
            sha = _parent(git, sha, number)
    return sha


def tracked_branch(git: Git, name: str) -> str | None:
    """The remote's branch as this clone last saw it."""
    branch = name.removeprefix("refs/heads/")
    return git.commit(f"refs/remotes/{git.remote()}/{branch}") if git.remotes() else None


def remote_branch(git: Git, name: str) -> str:
    """The tip of the remote's branch, fetched if this clone has never seen it."""
    return tracked_branch(git, name) or _fetch(git, f"refs/heads/{name}")[0]


def refresh(git: Git, ref: str) -> None:
    """Does what `git fetch` does for one branch or tag, so that its name resolves later with no network."""
    name = _split(ref)[0]
    if name != "HEAD" and not is_sha(name):
        with contextlib.suppress(GitFailed):
            commit, local_name = _fetch(git, name)
            if not (local_name.startswith("refs/tags/") and git.commit(local_name)):
                git.run("update-ref", local_name, commit)


def merge_base(git: Git, head: str, others: list[str]) -> str:
    """The newest commit that `head` shares with any of the others. Deepens a shallow clone until that is certain."""
    for more in _DEEPER_BY:
        if (found := _certain_merge_base(git, head, others)) or not git.shallow_ends():
            break
        # `--depth` also cuts, so it must reach past what the clone has already.
        present = int(git.run("rev-list", "--count", head, *others))
        git.fetch(*_published(git, head), *others, depth=min(present + more, _ALL_HISTORY))
    else:
        found = _certain_merge_base(git, head, others)
    if not found:
        raise GitFailed("they share no history")
    return found


def _published(git: Git, head: str) -> list[str]:
    """Where `head`'s history is cut off. The remote has these commits, even if `head` itself was made in the job."""
    return sorted(git.shallow_ends() & set(git.run("rev-list", head).split()))


def _certain_merge_base(git: Git, head: str, others: list[str]) -> str | None:
    """A shared commit is known to be the newest only if no line of history is cut off before reaching it."""
    if not (found := git.ask("merge-base", head, *others)):
        return None
    newer = git.run("rev-list", head, *others, f"^{found}").split()
    return None if any(git.parents(sha) for sha in git.shallow_ends().intersection(newer)) else found


def _split(ref: str) -> tuple[str, str]:
    """`main~2` as `main` and `~2`."""
    match = re.fullmatch(r"([^~^]+)((?:[~^]\d{0,3})+)", ref)
    return (match[1], match[2]) if match else (ref, "")


def _parent(git: Git, sha: str, number: int) -> str:
    line = [sha, *git.parents(sha)]
    if number >= len(line):
        raise GitFailed(f"{sha[:7]} has no such parent")
    return git.obtain(line[number])


def _fetch(git: Git, name: str) -> tuple[str, str]:
    """Fetches the remote's commit of this name. Returns it, and the ref under which a clone would keep it."""
    remote, rest = git.remote(), name
    prefix, _, branch = name.removeprefix("refs/remotes/").partition("/")
    if branch and prefix in git.remotes():
        remote, rest = prefix, f"refs/heads/{branch}"
    wanted = [rest] if rest.startswith("refs/") else [f"refs/tags/{rest}", f"refs/heads/{rest}", f"refs/{rest}"]
    lines = git.run("ls-remote", "--", remote, *wanted).splitlines()
    listed = {ref: sha for sha, _, ref in (line.partition("\t") for line in lines)}
    for ref in wanted:
        if ref in listed:
            return git.obtain(listed[ref], remote), re.sub("^refs/heads/", f"refs/remotes/{remote}/", ref)
    raise GitFailed(f"{remote} has no such branch or tag")
