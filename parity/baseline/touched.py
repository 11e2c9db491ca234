"""Which models a change can have touched, by their `paths`. In doubt a model is touched."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from parity.baseline.git import Git, GitFailed
from parity.baseline.packages import changed_files, declares_packages
from parity.config.paths import named_files
from parity.config.project import Declared
from parity.core.report import Notice

_SET_UP_THE_JOB = (".github/workflows/*", "*dockerfile*", "*.python-version", ".gitattributes")


@dataclass
class Untouched:
    models: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def untouched(models: Mapping[str, Declared], config: Path, checkout: Path, base: str) -> Untouched:
    found, git = Untouched(), Git.of(checkout)
    if not any(each.spec.paths for each in models.values()):
        return found
    try:
        tracked = git.entries("ls-files", "-z")
        changed = changed_files(checkout, base) + git.entries("ls-files", "--others", "--exclude-standard", "-z")
    except GitFailed:
        return found
    own = {os.path.relpath(each, checkout) for each in (config, config.resolve())}
    if not own <= set(tracked) or any(each in own or _touches_all(each) for each in changed):
        return found
    for name, declared in models.items():
        patterns = {each: _from_the_top(each, declared.root, checkout) for each in declared.spec.paths or []}
        # A misspelt pattern would switch the check off for good.
        if idle := next((typed for typed, each in patterns.items() if not _any([each], [*tracked, *changed])), None):
            text = f"`{name}` is measured whatever changed, as `{idle}` in its `paths` matches no file in git."
            found.notices.append(Notice(kind="other", model=name, text=text))
        elif patterns and not _any([*patterns.values(), *_named(declared, checkout)], changed):
            found.models.append(name)
    return found


def _touches_all(path: str) -> bool:
    return declares_packages(path) or any(fnmatchcase(path.lower(), each) for each in _SET_UP_THE_JOB)


def _named(declared: Declared, checkout: Path) -> Iterator[str]:
    spec = declared.spec
    for _, name in named_files(spec):
        path = _from_the_top(name, declared.root, checkout)
        yield from (path, f"{path}[._]data", os.path.relpath((declared.root / name).resolve(), checkout))
    functions = (spec.factory, spec.samples, spec.calibration, spec.metric and spec.metric.function, spec.carry)
    for function in (*functions, *(source for _, source in spec.all_sources)):
        module = function.rpartition(":")[0] if isinstance(function, str) else ""
        if module and not module.endswith(".py"):
            yield from (f"*{module.replace('.', '/')}{ending}" for ending in (".py", "/__init__.py"))


def _from_the_top(pattern: str, root: Path, checkout: Path) -> str:
    return os.path.relpath(root / pattern, checkout)


def _any(patterns: Iterable[str], paths: list[str]) -> bool:
    """A folder stands for what it holds. A submodule is one path, and stands for any pattern that leads into it."""
    return any(
        pattern in (path, ".") or pattern.startswith(f"{path}/") or fnmatchcase(f"{path}/", f"{glob}/*")
        for pattern in patterns
        for glob in {pattern, pattern.replace("**/", "*")}
        for path in paths
    )
