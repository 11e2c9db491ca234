"""Which Python has the repository's packages, once `install` has run."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from parity.errors import UsageError

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pixi.lock", "environment.yml", "environment.yaml")
_ASKED = {"poetry.lock": ("poetry", "env", "info", "--path"), "Pipfile.lock": ("pipenv", "--venv")}


def choose(given: str, environ: Mapping[str, str], *, needs_torch: bool, config: str = "") -> tuple[str, str]:
    """The interpreter, and why. `environ` is what `install` left."""
    python, why = _named(given, environ) if given else _found(environ, needs_torch, Path(config).parent.resolve())
    if _fails(python, "sys.version_info >= (3, 11)", environ):
        raise UsageError(
            f"The check needs Python 3.11 or later, and {python} ({why}) is older or does not run. "
            "Make that environment with a newer Python, or name another with the input `python`."
        )
    return python, why


def has_torch(python: str, environ: Mapping[str, str]) -> bool:
    return not _fails(python, "importlib.util.find_spec('torch')", environ)


def _named(given: str, environ: Mapping[str, str]) -> tuple[str, str]:
    path = Path(given).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else path, path=environ.get("PATH"))
    if not found:
        raise UsageError(f"The input `python` names `{given}`, which does not exist after `install`. Mend the path.")
    return str(Path(found).absolute()), "the input `python`"


def _found(environ: Mapping[str, str], needs_torch: bool, beside_config: Path) -> tuple[str, str]:
    if environ.get("PATH") != os.environ.get("PATH"):
        first, before = (shutil.which("python3", path=each.get("PATH")) for each in (environ, os.environ))
        if first and first != before:
            return str(Path(first).absolute()), "`install` activated it"
    top = Path(environ.get("GITHUB_WORKSPACE") or Path.cwd()).resolve()
    folders = dict.fromkeys([Path.cwd(), beside_config, *beside_config.parents, *Path.cwd().parents])
    for project in (each for each in folders if each.is_relative_to(top)):
        for python in (str(each / "bin" / "python") for each in _of_project(project, environ)):
            is_declared = any((project / name).is_file() for name in _LOCKS)
            # One that no lock file speaks for may hold only tools.
            is_idle = needs_torch and not is_declared and has_torch(sys.executable, environ)
            if os.access(python, os.X_OK) and not (is_idle and not has_torch(python, environ)):
                return python, "the repository's environment"
    return sys.executable, "the job's own"


def _of_project(project: Path, environ: Mapping[str, str]) -> Iterator[Path]:
    yield from (
        project / environ[name] for name in ("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV") if _is_other(environ, name)
    )
    for lock, command in _ASKED.items():
        if (project / lock).is_file() and shutil.which(command[0], path=environ.get("PATH")):
            done = subprocess.run(command, cwd=project, env=environ, capture_output=True, text=True, check=False)
            yield from (Path(line) for line in done.stdout.splitlines()[-1:] if not done.returncode)
    marks = [
        *project.glob("*/pyvenv.cfg"),
        *project.glob("*/conda-meta"),
        *project.glob(".pixi/envs/default/conda-meta"),
    ]
    yield from sorted((each.parent for each in marks), key=lambda each: (each.name != ".venv", each.name))
    for file in project.glob("environment.y*ml"):
        name = re.search(r"^name:\s*['\"]?([\w.-]+)", file.read_text(errors="replace"), re.MULTILINE)
        registry = Path(environ.get("HOME", "/"), ".conda", "environments.txt")
        known = map(Path, registry.read_text().splitlines() if name and registry.is_file() else [])
        yield from (each for each in known if name and each.name == name[1])


def _is_other(environ: Mapping[str, str], name: str) -> bool:
    """The environment that this process runs in is the last choice, not the first."""
    return bool(environ.get(name)) and Path(environ[name]).resolve() != Path(sys.prefix).resolve()


def _fails(python: str, condition: str, environ: Mapping[str, str]) -> bool:
    probe = f"import importlib.util, sys; sys.exit(not ({condition}))"
    try:
        return subprocess.run([python, "-c", probe], cwd="/", env=environ, capture_output=True).returncode != 0
    except OSError:
        return True
