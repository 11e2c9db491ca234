"""Reading what a native library writes to standard error."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

STDERR = 2
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@contextmanager
def native_log() -> Iterator[list[str]]:
    """The list holds the lines once the block has ended."""
    lines: list[str] = []
    sys.stderr.flush()
    saved = os.dup(STDERR)
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), STDERR)
        try:
            yield lines
        finally:
            os.dup2(saved, STDERR)
            os.close(saved)
            log.seek(0)
            lines += _COLOUR.sub("", log.read().decode(errors="replace")).splitlines()
