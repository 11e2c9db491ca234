"""All that is said to the runner: workflow commands, the job summary and step outputs. Standard library only."""

import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from parity.errors import MachineError

Level = Literal["error", "warning", "notice"]

SUMMARY_BYTES = 1024 * 1024
"""The runner drops a step's whole summary when it is larger."""
ANNOTATIONS_PER_LEVEL = 10
ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
"""The id of one check among several is part of a comment's marker and of an artifact's name."""


def log(message: str) -> None:
    """One line that is only text. The runner obeys `##[command]` anywhere in a line, and `::command` at its start."""
    print("onnx-parity:", " ".join(message.splitlines()).replace("##[", "## ["), file=sys.stderr)


class Workflow:
    """Outside GitHub Actions, messages go to the terminal, and whatever has no file to go to is dropped."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.active = environ.get("GITHUB_ACTIONS") == "true"

    def say(self, level: Level, message: str) -> None:
        """A message that also shows on the run's page."""
        if self.active:
            self.annotate(level, message, title="ONNX parity")
        else:
            log(message)

    def annotate(self, level: Level, message: str, **properties: str | int) -> None:
        """`properties` are `title`, `file` and `line`."""
        listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items())
        print(f"::{level} {listed}::{_data(message)}", flush=True)

    @contextmanager
    def commands_stopped(self) -> Iterator[None]:
        """Whatever is printed inside, by this process or its children, is only text to the runner."""
        if not self.active:
            yield
            return
        resume = secrets.token_hex(16)
        print(f"::stop-commands::{resume}", flush=True)
        try:
            yield
        finally:
            sys.stderr.flush()
            print(f"\n::{resume}::", flush=True)

    def add_summary(self, markdown: str) -> bool:
        """Appends to the job summary, cutting at a line where the rest does not fit. False where there is none."""
        if not (name := self._environ.get("GITHUB_STEP_SUMMARY")):
            return False
        path = Path(name)
        room = SUMMARY_BYTES - (path.stat().st_size if path.is_file() else 0)
        data = f"{markdown.rstrip()}\n".encode(errors="replace")
        if len(data) > room:
            note = b"\n\n_The rest does not fit in a job summary._\n"
            data = data[: max(room - len(note), 0)].rpartition(b"\n")[0] + note if room >= len(note) else b""
        _append(path, data)
        return True

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        if name := self._environ.get("GITHUB_OUTPUT"):
            _append(Path(name), "".join(_output(key, str(value)) for key, value in outputs.items()).encode())


def _output(name: str, value: str) -> str:
    if "\n" not in value and "\r" not in value:
        return f"{name}={value}\n"
    end = secrets.token_hex(16)
    return f"{name}<<{end}\n{value}\n{end}\n"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A").replace("##[", "## [")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def _append(path: Path, data: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise MachineError(f"Cannot write the runner's file {path}: {error.strerror}. Check its disk.") from None
