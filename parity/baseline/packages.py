"""Whether the base may have had other packages. Both revisions are measured with those that the job installed."""

from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from parity.baseline.git import Git

_DECLARE_PACKAGES = (
    *("*requirements*.txt", "*requirements*.in", "*constraints*.txt", "environment*.y*ml", "conda*.y*ml"),
    *("pyproject.toml", "setup.py", "setup.cfg", "pipfile", "pixi.toml", "pylock*.toml"),
    *("uv.lock", "poetry.lock", "pdm.lock", "pipfile.lock", "pixi.lock", "*requirements*.lock"),
)


def changed_files(checkout: Path, commit: str) -> list[str]:
    """Between the commit and the working tree. Raises GitFailed."""
    return Git.of(checkout).entries("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", commit, "--")


def changed_package_files(checkout: Path, commit: str) -> list[str]:
    return list(filter(declares_packages, changed_files(checkout, commit)))


def declares_packages(name: str) -> bool:
    path = PurePosixPath(name.lower())
    in_folder = "requirements" in path.parts[:-1] and path.suffix in (".txt", ".in")
    return in_folder or any(fnmatch(path.name, pattern) for pattern in _DECLARE_PACKAGES)


def clean_commit(checkout: Path) -> str | None:
    """The commit that the working tree is, if no tracked file differs from it."""
    git = Git.of(checkout)
    commit = git.commit("HEAD")
    return commit if commit and git.ask("diff", "--shortstat", "--no-ext-diff", commit, "--") is None else None
