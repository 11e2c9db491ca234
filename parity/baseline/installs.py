"""Which of this interpreter's files are the checkout's own code. Uses the standard library only."""

import json
import os
import re
import sys
import sysconfig
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

_SOURCE_FOLDERS = ("src", ".", "python", "lib")


@dataclass(frozen=True)
class Install:
    """A distribution that was installed from the checkout."""

    roots: list[Path]
    """The folders of the base's tree where its top-level packages may be."""
    copies: set[Path]
    """The files that the installer wrote."""


def installs(checkout: Path, tree: Path) -> Iterator[Install]:
    own_name = _project_name(checkout)
    for distribution in metadata.distributions():
        source = _source(distribution)
        if source and source.is_relative_to(checkout) and source.is_dir():
            yield Install(_roots(tree / source.relative_to(checkout)), _copies(distribution))
        elif (source and _has_sources(distribution, checkout)) or (own_name and _name(distribution) == own_name):
            yield Install(_roots(tree), _copies(distribution))


def library_folders(checkout: Path, tree: Path) -> list[Path]:
    """The folders inside the checkout that hold other people's packages: a virtualenv, or a `pip --target`."""
    folders = [Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "platstdlib", "purelib", "platlib")]
    for folder in (Path(entry).resolve() for entry in sys.path):
        if not folder.is_relative_to(checkout):
            continue
        in_base = tree / folder.relative_to(checkout)
        is_target = any(folder.glob("*.dist-info/RECORD")) and not any(in_base.rglob("__init__.py"))
        if is_target or folder.name in ("site-packages", "dist-packages"):
            folders.append(folder)
    return [folder for folder in folders if checkout in folder.parents]


def _roots(project: Path) -> list[Path]:
    return [project / name for name in _SOURCE_FOLDERS if (project / name).is_dir()]


def _source(distribution: metadata.Distribution) -> Path | None:
    """The local folder or archive that it was installed from."""
    try:
        origin = json.loads(distribution.read_text("direct_url.json") or "")
        url = urlsplit(origin["url"])
        return Path(unquote(url.path), origin.get("subdirectory", "")).resolve() if url.scheme == "file" else None
    except (ValueError, KeyError, TypeError):
        return None


def _copies(distribution: metadata.Distribution) -> set[Path]:
    # Without RECORD, `files` would list an .egg-info's sources rather than installed copies.
    files = (distribution.files or []) if distribution.read_text("RECORD") else []
    site = Path(str(distribution.locate_file(""))).resolve()
    return {site / file for file in files if file.parts[0] != os.pardir}


def _has_sources(distribution: metadata.Distribution, checkout: Path) -> bool:
    """Whether a local wheel or folder was made from the checkout. One shared name, such as `tests`, is chance."""
    modules = [file for file in distribution.files or [] if file.suffix == ".py"]
    roots = _roots(checkout)
    return sum(any((root / file).exists() for root in roots) for file in modules) > len(modules) / 2


def _name(distribution: metadata.Distribution) -> str | None:
    match = re.search(r"^Name: (.+)$", distribution.read_text("METADATA") or "", re.MULTILINE)
    return _canonical(match[1]) if match else None


def _project_name(checkout: Path) -> str | None:
    """Recognises the project's own wheel, wherever it was built."""
    try:
        return _canonical(tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["name"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).strip().lower()
