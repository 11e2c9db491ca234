"""Giving the base the files that git does not track, such as downloaded weights. Uses the standard library only."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from parity.baseline.generated import Sources
from parity.baseline.git import BaseUnavailable, Git, GitFailed
from parity.baseline.tree import link_target, submodules

_NEVER_NEEDED = {".git", "__pycache__", "node_modules", "site-packages", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
# A small file is copied, so that the base's code cannot write through a link into the checkout.
_LARGEST_COPY = 1 << 20
_COPY_ALLOWANCE = 64 << 20


def link_untracked(repo: Path, tree: Path) -> list[str]:
    """Adds to a written tree the checkout's untracked and ignored files. Call it before the checkout's code runs.

    Returns the paths that were withheld because the pull request's code may have made them.
    """
    repo, tree = repo.resolve(), tree.resolve()
    sources, allowance = Sources(repo, tree), _COPY_ALLOWANCE
    withheld = []
    try:
        for file, third_party in list(_untracked(repo, repo, tree)):
            copy = tree / file.relative_to(repo)
            if not _is_free(copy, tree):
                continue
            if third_party or sources.may_share(file.name):
                allowance -= _lend(file, copy, repo, tree, min(allowance, _LARGEST_COPY))
            else:
                withheld.append(str(file.relative_to(repo)))
    except (GitFailed, OSError) as error:
        raise BaseUnavailable(
            f"The checkout's untracked files cannot be given to the base ({error}); check that the disk has room."
        ) from None
    return sorted(withheld)


def _untracked(folder: Path, repo: Path, tree: Path) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it belongs to another repository that an earlier step cloned."""
    git = Git.of(folder)
    for entry in git.entries("ls-files", "--others", "--directory", "-z"):
        yield from _walk(folder / entry, tree, third_party=False)
    for path in submodules(git):
        if (folder / path / ".git").exists() and (tree / folder.relative_to(repo) / path).is_dir():
            yield from _untracked(folder / path, repo, tree)


def _walk(path: Path, tree: Path, *, third_party: bool) -> Iterator[tuple[Path, bool]]:
    if path.name in _NEVER_NEEDED or path == tree:
        return
    if path.is_symlink() or path.is_file():
        yield path, third_party
    elif path.is_dir() and os.access(path, os.R_OK | os.X_OK) and not _is_environment(path):
        third_party = third_party or (path / ".git").is_dir()
        for child in path.iterdir():
            yield from _walk(child, tree, third_party=third_party)


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def _is_free(copy: Path, tree: Path) -> bool:
    """Whether the base has nothing of its own at this path or in its way."""
    nearest = next(path for path in (copy, *copy.parents) if os.path.lexists(path))
    return nearest != copy and nearest.is_dir() and nearest.resolve().is_relative_to(tree)


def _lend(file: Path, copy: Path, repo: Path, tree: Path, largest_copy: int) -> int:
    """Returns the bytes copied. Python is always copied: through a link, `__file__` would resolve to the checkout."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    if file.is_symlink():
        copy.symlink_to(link_target(file, file.readlink(), repo, tree))
    elif os.access(file, os.R_OK) and (file.suffix == ".py" or file.stat().st_size <= largest_copy):
        shutil.copy2(file, copy)
        return file.stat().st_size
    else:
        copy.symlink_to(file)
    return 0
