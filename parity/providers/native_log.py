"""Reading what a native library writes to standard error."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

STDERR = 2
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@contextmanager
def stderr_into(file: IO[bytes]) -> Iterator[None]:
    sys.stderr.flush()
    saved = os.dup(STDERR)
    os.dup2(file.fileno(), STDERR)
    try:
        yield
    finally:
        os.dup2(saved, STDERR)
        os.close(saved)


@contextmanager
def native_log() -> Iterator[list[str]]:
    """The list holds the lines once the block has ended."""
    lines: list[str] = []
    with tempfile.TemporaryFile() as log:
        try:
            with stderr_into(log):
                yield lines
        finally:
            log.seek(0)
            lines += plain(log.read()).splitlines()


def plain(log: bytes) -> str:
    return _COLOUR.sub("", log.decode(errors="replace"))
