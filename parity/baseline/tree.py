"""Writing a commit's files into a folder, leaving the checkout as it is. Uses the standard library only."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from parity.baseline import lfs
from parity.baseline.git import TRANSFER_SECONDS, BaseUnavailable, Git, GitFailed

_SUBMODULE, _SYMLINK = "160000", "120000"
_PLAIN_CHECKOUT = (
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "index.sparse=false",
    # The LFS filter installs hooks, and fails the whole checkout over one missing file.
    "filter.lfs.process=",
    "filter.lfs.smudge=",
    "filter.lfs.required=false",
)


def write_tree(repo: Path, commit: str, into: Path, git_env: Mapping[str, str] | None = None) -> None:
    """Fills the new or empty folder `into`, with LFS content and submodules. Raises BaseUnavailable."""
    repo, into = repo.resolve(), into.resolve()
    try:
        git = Git.of(repo, git_env)
        if not (sha := git.commit(commit)):
            raise GitFailed("the clone does not have it")
        for link in _write(git, sha, repo, into):
            target = link_target(repo / link.relative_to(into), link.readlink(), repo, into)
            link.unlink()
            link.symlink_to(target)
    except (GitFailed, OSError) as error:
        raise BaseUnavailable(
            f"The files of the base commit {commit[:7]} cannot be written ({error}); "
            "check that the disk has room, and that the clone has the commit or can fetch it."
        ) from None


def link_target(link: Path, target: Path, repo: Path, tree: Path) -> Path:
    """What a symlink of the checkout should hold in the tree: it leads to the base's file, or to the same outer one."""
    place = Path(os.path.normpath(link.parent / target))
    if not place.is_relative_to(repo):
        return place
    leaves_and_returns = os.path.normpath(link.parent.relative_to(repo) / target).startswith(os.pardir)
    return tree / place.relative_to(repo) if target.is_absolute() or leaves_and_returns else target


def submodules(git: Git) -> dict[str, str]:
    """The commit of each submodule in the index, by path."""
    return _staged(git, _SUBMODULE)


def _staged(git: Git, mode: str) -> dict[str, str]:
    entries = (entry.split("\t", 1) for entry in git.entries("ls-files", "--stage", "-z"))
    return {path: facts.split()[1] for facts, path in entries if facts.startswith(mode)}


def _write(git: Git, sha: str, checkout: Path, into: Path) -> list[Path]:
    """Returns the symlinks. An index of our own stands in for `git archive`, which omits `export-ignore` files."""
    into.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="onnx-parity-index-") as scratch:
        aside = replace(git, work_tree=into).with_env(GIT_INDEX_FILE=f"{scratch}/index")
        settings = [word for setting in _PLAIN_CHECKOUT for word in ("-c", setting)]
        aside.run(*settings, "read-tree", "--reset", "-u", sha, seconds=TRANSFER_SECONDS)
        lfs.fill(aside, sha, checkout)
        links = [into / path for path in _staged(aside, _SYMLINK) if (into / path).is_symlink()]
        nested = submodules(aside)
    for path, pinned in nested.items():
        if source := _submodule(git, sha, path, pinned, checkout):
            links += _write(source, pinned, checkout / path, into / path)
    return links


def _submodule(parent: Git, sha: str, path: str, pinned: str, checkout: Path) -> Git | None:
    """A repository that has the pinned commit. None where the checkout leaves this submodule empty too."""
    name, url = _declaration(parent, sha, path)
    present = (checkout / path / ".git").exists()
    if not present and (not url or ((checkout / path).is_dir() and not any((checkout / path).iterdir()))):
        return None
    common = parent.common_directory()
    # For a submodule that the pull request removed or pointed elsewhere. It lasts from `prefetch` to `check`.
    spare = replace(parent, directory=common / "onnx-parity" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16])
    places = [checkout / path / ".git", common / "modules" / name]
    clones = [replace(parent, directory=place) for place in places if place.exists()]
    for clone in (*clones, spare):
        if clone.commit(pinned):
            return clone
    failure = GitFailed(".gitmodules has no URL for it")
    for clone in clones:
        try:
            clone.obtain(pinned)
            return clone
        except GitFailed as error:
            failure = error
    try:
        if url:
            return _fetch_spare(spare, parent, url, pinned)
    except GitFailed as error:
        failure = error
    raise BaseUnavailable(
        f"The base's submodule `{path}` at {pinned[:7]} cannot be fetched ({failure}); "
        "give the job read access to it, or fetch that commit in an earlier step."
    )


def _declaration(git: Git, sha: str, path: str) -> tuple[str, str | None]:
    """A submodule's name and URL in the commit's own .gitmodules."""
    listing = git.ask("config", "-z", "--list", f"--blob={sha}:.gitmodules") or ""
    values = {key: value for key, _, value in (entry.partition("\n") for entry in listing.split("\0"))}
    for key, value in values.items():
        if key.endswith(".path") and value == path:
            section = key.removesuffix(".path")
            return section.removeprefix("submodule."), values.get(f"{section}.url")
    return path, None


def _fetch_spare(spare: Git, parent: Git, url: str, pinned: str) -> Git:
    if url.startswith(("./", "../")):
        url = _beside(parent.remote_url(), url)
    try:
        spare.directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GitFailed(f"the clone cannot be written to: {error.strerror}") from None
    spare.run("init", "--quiet", "--template=")
    spare.run("config", "--", "remote.origin.url", url)
    # As `git submodule` does: a URL from a tracked file may use only the safe protocols.
    spare.with_env(GIT_PROTOCOL_FROM_USER="0").fetch(pinned, depth=1)
    return spare


def _beside(url: str, relative: str) -> str:
    """A relative submodule URL, resolved against its parent's."""
    url, separator = url.rstrip("/"), "/"
    while relative.startswith(("./", "../")):
        step, _, relative = relative.partition("/")
        if step == "..":
            url, separator, _ = url.rpartition("/" if "/" in url else ":")
    return f"{url}{separator}{relative}"
