"""Where the repository's code runs, on the host or in the container: its `install`, our libraries, then `check`."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NoReturn

from parity.action import environments, installer, libraries, outcome
from parity.action.state import ACTION_ROOT
from parity.errors import PROBLEM_VARIABLE, MachineError, ParityError, UsageError
from parity.providers.nvidia import driver, software

_LINES_QUOTED = 3


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    report: str
    cache: str
    install: str
    python: str
    gpu: bool
    torch: bool = True
    """Whether a model needs it."""
    extras: list[str] = field(default_factory=list)
    cpu_builds: list[str] | None = None
    """Set once `install` has run and the Python is chosen: the pages that have torch without CUDA."""

    def command(self, code: Path) -> list[str]:
        """The arguments with which a Python runs this job."""
        return [str(code / "entrypoint.py"), "job", json.dumps(asdict(self))]

    def run(self) -> NoReturn:
        try:
            (self._set_up if self.cpu_builds is None else self._check)()
        except ParityError as error:
            Path(self.report, outcome.PROBLEM).write_text(str(error), errors="replace")
            raise

    def _set_up(self) -> NoReturn:
        if self.gpu and not (found := driver.query()).devices:
            raise MachineError(f"The GPU that was asked for cannot be used. {found.problem}")
        os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path.home() / ".local" / "bin")])
        environ = dict(os.environ)
        wants_cpu_build = self.torch and not self.gpu and not environments.has_torch(sys.executable, environ)
        pages = installer.cpu_build_pages(environ) if wants_cpu_build else []
        if self.install:
            environ = _installed(self.install, environ | _preferring(pages, environ))
        config = next((each.partition("=")[2] for each in self.arguments if each.startswith("--config=")), "")
        python, why = environments.choose(self.python, environ, needs_torch=self.torch, config=config)
        print(f"Checking with {python} ({why}).", flush=True)
        if python != sys.executable:
            environ["PATH"] = os.pathsep.join([str(Path(python).parent), environ.get("PATH", "")])
        # Only a new interpreter sees new .pth files and a new user site folder.
        os.execve(python, [python, *replace(self, cpu_builds=pages).command(ACTION_ROOT)], environ)

    def _check(self) -> NoReturn:
        wanted = libraries.requirements("measure", software.extra() if self.gpu else "cpu", *self.extras)
        # On a GPU, torch is what brings CUDA's libraries.
        wanted = [
            each for each in wanted if self.torch or self.gpu or libraries.name_of(each) not in libraries.ONLY_FOR_TORCH
        ]
        tools, store = (
            installer.Installer(os.environ, Path(self.report).with_name("home")),
            Path(self.cache, "libraries"),
        )
        added = libraries.add(wanted, tools, store, None if self.gpu else self.cpu_builds)
        if added.replaced:
            note = f"The check needs newer packages than the job has, and ran with {', '.join(added.replaced)}."
            Path(self.report, outcome.NOTE).write_text(note)
        path = [ACTION_ROOT, os.environ.get("PYTHONPATH"), added.folder]
        environ = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, path))),
            PROBLEM_VARIABLE: str(Path(self.report, outcome.PROBLEM)),
        }
        os.execve(sys.executable, [sys.executable, "-P", "-m", "parity", *self.arguments], environ)


def _preferring(pages: list[str], environ: dict[str, str]) -> dict[str, str]:
    """Variables with which pip and `uv pip` take the CPU build of whichever torch the repository asks for."""
    if not pages:
        return {}
    known = installer.Installer(environ, Path()).settings.get("find-links", "").split()
    backend = {} if installer.TORCH_INDEX in environ or "UV_TORCH_BACKEND" in environ else {"UV_TORCH_BACKEND": "cpu"}
    return {"PIP_FIND_LINKS": " ".join([*known, *pages]), **backend}


def _installed(commands: str, environ: dict[str, str]) -> dict[str, str]:
    """Runs them, and returns the variables that they leave, such as those of an environment that they activated."""
    with tempfile.TemporaryDirectory() as scratch:
        left, log = Path(scratch, "variables"), Path(scratch, "log")
        script = f"trap {shlex.quote(f'/usr/bin/env -0 >{shlex.quote(str(left))}')} EXIT; {commands}"
        with subprocess.Popen(["tee", log], stdin=subprocess.PIPE) as tee:
            code = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", script], env=environ, stdout=tee.stdin, stderr=tee.stdin
            ).returncode
            _let_go(tee)
        if code:
            raise UsageError(
                f"The `install` commands failed with exit code {code}{_last_words(log.read_text(errors='replace'))}. "
                "Mend the input `install` in the workflow, or the files that it installs from."
            )
        entries = os.fsdecode(left.read_bytes()).split("\0") if left.exists() else []
    found = {
        name: value for name, _, value in (each.partition("=") for each in entries) if name not in ("", "PWD", "_")
    }
    return found or environ


def _let_go(tee: subprocess.Popen[bytes]) -> None:
    """A server that `install` left running still writes to the pipe, so its end cannot be waited for."""
    assert tee.stdin
    tee.stdin.close()
    try:
        tee.wait(2)
    except subprocess.TimeoutExpired:
        tee.returncode = 0


def _last_words(output: str) -> str:
    lines = [line.strip() for line in re.sub(r"\x1b\[[\d;]*m", "", output).splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?i)error|fatal|not found|no such|failed|×", line)]
    said = " ".join((errors or lines[-1:])[-_LINES_QUOTED:]).replace("`", "'")
    return f": `{said}`" if said else ""
