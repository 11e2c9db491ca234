"""Why a step gave no result. The gate goes by these types, never by their messages."""

import hashlib
import re
from pathlib import Path
from subprocess import SubprocessError
from traceback import extract_tb
from typing import ClassVar, Literal

from parity.core.sources import one_line

FailureKind = Literal["rejected", "timeout", "memory", "crash", "options", "unfinished", "other"]
# Folders, line numbers, addresses, hashes and node counters differ between two runs into a library's one error.
_INCIDENTAL = re.compile(r"""[^\s'"`(]*/|(?<=[a-z]):\d+|\bline \d+|0x[0-9a-f]+|\b[0-9a-f]{12,}\b|(?<=\w)_\d+\b""")
_NO_MEMORY = re.compile(r"(?i)out ?of ?memory|bad[_ ]alloc|(can't|cannot|failed to) allocate|ALLOC_FAILED")


class Failure(Exception):
    """A job could not be done. The message is a sentence for the user. A subclass reaches the parent as itself."""

    kinds: ClassVar[dict[str, type["Failure"]]] = {}
    kind: ClassVar[FailureKind] = "other"

    def __init__(self, message: str = "", signature: str = "", traceback: str = "") -> None:
        super().__init__(message)
        self.signature, self.traceback = signature, traceback

    def __init_subclass__(cls) -> None:
        Failure.kinds[cls.__name__] = cls


class NeedsGpu(Failure):
    """The user's code asked for CUDA, and did not get it."""


class BadOptions(Failure):
    """A provider takes the graph, but not with the options that the config gives it."""

    kind = "options"


class TimedOut(Failure):
    """The job passed its limit of time."""

    kind = "timeout"


class OutOfTime(Failure):
    """The time that a diagnosis has for all its jobs is used up."""


class OutOfMemory(Failure):
    kind = "memory"


class Crashed(Failure):
    """The worker died."""

    kind = "crash"


class Unfinished(Failure):
    """The run stopped before it came to this cell."""

    kind = "unfinished"


class Rejected(Failure):
    """An exporter, a converter or a runtime will not take the model. Only such a failure can be an old one."""

    kind = "rejected"


def rejection(message: str, error: BaseException) -> Failure:
    """The failure for a library's error: Rejected, unless the cause lies in the machine or in what is installed."""
    chain = [error]
    while (cause := chain[-1].__cause__) and cause not in chain:
        chain.append(cause)
    if any(isinstance(each, MemoryError) or lacks_memory(each) for each in chain):
        return OutOfMemory(message)
    if any(isinstance(each, ImportError | OSError | SubprocessError | SystemExit) for each in chain):
        return Failure(message)
    gist = _INCIDENTAL.sub("", str(chain[-1]).strip().split("\n\n")[0])
    return Rejected(message, hashlib.sha256(ascii((type(chain[-1]).__name__, gist)).encode()).hexdigest()[:16])


def lacks_memory(error: BaseException) -> bool:
    """Native libraries have no type of error for it."""
    return bool(_NO_MEMORY.search(str(error)))


def own_fault(error: Exception) -> str:
    place = extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__}: {one_line(str(error))} (at {Path(place.filename).name}:{place.lineno})"
    return f"onnx-parity itself failed: {cause}. Please report this as a bug."
