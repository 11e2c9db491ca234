"""The report's folder after a job: safe to upload, true to the exit code, and copied to where users look."""

import contextlib
import errno
import json
import os
import re
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from parity.errors import ExitCode
from parity.workers.secrets import redact

_LARGEST_REPORT = 64 * 2**20
PROBLEM, NOTE = "problem.txt", "note.txt"
"""What the job leaves in the report's folder: why it stopped, and what a reviewer should know of its set-up."""
CANCELLED = "The job was cancelled, or reached its `timeout-minutes`. If it was too slow, raise that or use `shard`."
_LONGEST_MESSAGE = 1500
_FILES = ("comment.md", "report.html", "junit.xml", "report.json")


def settle(folder: Path, code: int, problem: str = "", environ: Mapping[str, str] | None = None) -> int:
    """The exit code for the job. Afterwards there is always a report.json, so that no earlier comment stays up.

    `environ` has the secrets that a message must not show: unlike a log, a comment masks nothing.
    """
    _drop_links(folder)
    left, note = (_message(folder / name, environ or {}) for name in (PROBLEM, NOTE))
    problem = problem or left
    verdict = _verdict(folder / "report.json")
    if verdict and (note or problem == CANCELLED):
        _amend(folder / "report.json", note, problem if verdict == "fail" else "")
    if (verdict, code) == ("pass", ExitCode.PASS) or (verdict == "fail" and code in (ExitCode.FAIL, ExitCode.MACHINE)):
        return code
    if verdict != "fail":
        why = problem or f"The check ended with exit code {code} and left no report to match. See the job's log."
        report = {"schema": 1, "verdict": "fail", "cells": [], "incomplete": [why]}
        for name in _FILES:
            (folder / name).unlink(missing_ok=True)
        (folder / "report.json").write_text(json.dumps(report))
    return code if code == ExitCode.USAGE else ExitCode.MACHINE


def _message(file: Path, environ: Mapping[str, str]) -> str:
    if not file.is_file():
        return ""
    with file.open(errors="replace") as stream:
        text = redact(stream.read(1 << 16), environ)
    file.unlink()
    text = re.sub(r"(?<=://)[^/\s]*@|(?<=\w)\?\w+=\S+", "", text)
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[: _LONGEST_MESSAGE - 300]} … {text[-300:]}"


def _amend(file: Path, note: str, problem: str) -> None:
    with contextlib.suppress(AttributeError):
        report = json.loads(file.read_bytes())
        report.setdefault("notices", []).extend([{"kind": "other", "text": note}] * bool(note))
        report.setdefault("incomplete", []).extend([problem] * bool(problem))
        file.write_text(json.dumps(report))


def copy_out(folder: Path, into: Path) -> None:
    """Copies the four files of a settled report. The repository's code could write to `into`: no link is followed."""
    if into.resolve() != into:
        raise OSError(errno.ELOOP, "Its path holds a link", str(into))
    into.mkdir(exist_ok=True)
    for name in _FILES:
        (into / name).unlink(missing_ok=True)
        if (folder / name).is_file():
            shutil.copyfile(folder / name, into / name)


def _drop_links(folder: Path) -> None:
    """The upload follows links, and one that was made in a container leads to the host's files."""
    for parent, folders, files in os.walk(folder, onerror=_reraise):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if stat.S_IFMT(path.lstat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
                path.unlink()
        folders[:] = [name for name in folders if Path(parent, name).exists()]


def _reraise(error: OSError) -> None:
    raise error


def _verdict(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())["verdict"] if path.stat().st_size <= _LARGEST_REPORT else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
