"""Where the repository's code runs, on the host or in the container: its `install`, our libraries, then `check`."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NoReturn, Self

from parity.action import libraries
from parity.action.state import ACTION_ROOT, State
from parity.core.providers import PROVIDERS
from parity.errors import MachineError, UsageError
from parity.providers.nvidia import driver, software


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    install: str
    gpu: bool

    @classmethod
    def of(cls, state: State, cache: Path, *, gpu: bool) -> Self:
        arguments = [*state.inputs.check_arguments(), f"--out={state.report}", f"--cache-dir={cache}"]
        return cls(arguments, state.inputs["install"], gpu)

    def command(self, code: Path) -> list[str]:
        """The arguments with which a Python runs this job."""
        return [str(code / "entrypoint.py"), "job", json.dumps(asdict(self))]

    def run(self) -> NoReturn:
        if self.gpu and not (found := driver.query()).devices:
            raise MachineError(f"The GPU that was asked for cannot be used. {found.problem}")
        if self.install:
            if code := subprocess.run(["bash", "-eo", "pipefail", "-c", self.install], check=False).returncode:
                raise UsageError(f"The `install` commands exited with {code}; their output is above. Mend them.")
            # Only a new interpreter sees new .pth files and a new user site folder.
            os.execv(sys.executable, [sys.executable, *replace(self, install="").command(ACTION_ROOT)])
        path = os.pathsep.join(filter(None, [str(ACTION_ROOT), os.environ.get("PYTHONPATH")]))
        environ, python = {**os.environ, "PYTHONPATH": path}, [sys.executable, "-P", "-m"]
        _install("measure", software.extra() if self.gpu else "cpu")
        named = subprocess.run(
            [*python, "parity.action.extras", *self.arguments], env=environ, capture_output=True, text=True, check=False
        )
        if extras := [name for name in named.stdout.split() if name in PROVIDERS]:
            _install(*extras)
        os.execve(sys.executable, [*python, "parity", *self.arguments], environ)


def _install(*extras: str) -> None:
    if lacking := libraries.missing(libraries.requirements(*extras)):
        libraries.install(lacking, os.environ)
