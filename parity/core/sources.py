"""From stack frames to the `file:line` that a user should open."""

import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import FrameType

Frame = tuple[str, int]
_OWN_CODE = str(Path(__file__).parents[1])
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_LIBRARY = re.compile(r".*/(?:site|dist)-packages/(.+)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_MESSAGE = 500


def library_path(file: str) -> str | None:
    """The file's path within site-packages, if it lies there."""
    return match[1] if (match := _LIBRARY.fullmatch(file)) else None


@cache
def is_users(file: str) -> bool:
    return not (file.startswith(("<", f"{_OWN_CODE}/", f"{_STANDARD_LIBRARY}/")) or library_path(file))


def best_source(frames: Iterable[Frame], home: Path) -> str | None:
    """Of frames from the innermost out: the first in the user's repository, else the first in a model library."""
    fallback = None
    for file, line in frames:
        if is_users(file) and Path(file).is_relative_to(home):
            return f"{Path(file).relative_to(home).as_posix()}:{line}"
        shown = file if is_users(file) else library_path(file)
        if fallback is None and shown and not shown.startswith(("torch/", "parity/", "onnx")):
            fallback = f"{shown}:{line}"
    return fallback


def stack() -> Iterator[Frame]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back


def describe(error: BaseException, home: Path) -> str:
    """An exception on one line, with the place that it came from and no closing full stop."""
    while error.__cause__ and type(error).__module__.startswith("torch.onnx"):
        error = error.__cause__  # The exporter wraps the cause in a page of general advice.
    frames = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    source = best_source(reversed(frames), home)
    text = one_line(str(error).replace(f"{home}/", ""))
    return f"{type(error).__name__}{f': {text}' if text else ''}{f' (at {source})' if source else ''}"


def one_line(message: str) -> str:
    text = " ".join(_COLOUR.sub("", message).strip().split("\n\n")[0].split()).rstrip(".")
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}…"
