"""Replacing a tree's Git LFS pointers with their content. Uses the standard library only."""

import contextlib
import hashlib
import re
import shutil
from pathlib import Path

from parity.baseline.git import TRANSFER_SECONDS, Git, GitFailed

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*")
_LARGEST_POINTER = 1024
_PATHS_PER_FETCH = 200


def fill(git: Git, sha: str, checkout: Path) -> None:
    """`git` has the tree as its work tree and index. Content that cannot be had stays a pointer."""
    paths = git.entries("ls-files", "-z", "--", ":(attr:filter=lfs)")
    if not paths:
        return
    store = git.common_directory() / (git.ask("config", "lfs.storage") or "lfs") / "objects"
    missing = [path for path in paths if not _copy_in(git.work_tree / path, store, checkout / path)]
    # What the job chose not to download for its own checkout may be a whole data set.
    wanted = [path for path in missing if not _pointer(checkout / path)]
    with contextlib.suppress(GitFailed):
        for start in range(0, len(wanted), _PATHS_PER_FETCH):
            _fetch(git, sha, wanted[start : start + _PATHS_PER_FETCH])
    for path in wanted:
        _copy_in(git.work_tree / path, store, checkout / path)


def _fetch(git: Git, sha: str, paths: list[str]) -> None:
    patterns = ",".join("/" + re.sub(r"[,\[\]\\*]", "?", path) for path in paths)
    git.run("lfs", "fetch", f"--include={patterns}", "--exclude=", git.remote(), sha, seconds=TRANSFER_SECONDS)


def _pointer(file: Path) -> tuple[str, int] | None:
    """The hash and size that a pointer file names."""
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_POINTER:
        return None
    match = _POINTER.fullmatch(file.read_bytes())
    return (match[1].decode(), int(match[2])) if match else None


def _copy_in(file: Path, store: Path, in_checkout: Path) -> bool:
    """Whether the file now has its content, from the LFS store or from an identical file in the checkout."""
    if not (pointer := _pointer(file)):
        return True
    digest, size = pointer
    for source in (store / digest[:2] / digest[2:4] / digest, in_checkout):
        if source.is_file() and source.stat().st_size == size and _digest(source) == digest:
            shutil.copyfile(source, file)
            return True
    return False


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
