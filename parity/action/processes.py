"""Running a command so that a cancelled job, or one that ends, leaves nothing of it behind."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from parity.errors import MachineError

GRACE_SECONDS = 5
"""For a partial report. The runner kills the step 10 s after its first signal."""
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36


def interrupt_once() -> None:
    """The first SIGINT or SIGTERM raises KeyboardInterrupt. Later ones do not disturb the cleaning up."""

    def interrupt(*_: object) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in _SIGNALS:
        signal.signal(number, interrupt)


def run(command: Sequence[str], folder: Path, environ: Mapping[str, str]) -> int:
    """The runner signals only the step's own process, so an interruption is passed on."""
    try:
        process = subprocess.Popen(command, cwd=folder, env=environ, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        raise MachineError(f"Cannot start {command[0]}: {error.strerror}.") from None
    try:
        while process.poll() is None:
            _reap_one(process.pid)
    except KeyboardInterrupt:
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(GRACE_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        raise
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


@contextlib.contextmanager
def no_survivors() -> Iterator[None]:
    """Ends every process that was started inside, daemons too: one that lived on could read the next step's token."""
    if sys.platform != "linux":
        yield
        return
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # This also closes our memory and environment, under /proc, to other processes of the same user.
    prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    try:
        yield
    finally:
        while [child for child in _children() if _end(child)]:
            pass


def _reap_one(own: int) -> None:
    """Waits for any child to end, and collects it if it is an adopted orphan."""
    ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
    if ended and ended.si_pid != own:
        os.waitpid(ended.si_pid, 0)


def _children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def _end(child: int) -> bool:
    """False for a process of another user, such as one that `sudo` started."""
    try:
        os.kill(child, signal.SIGKILL)
    except PermissionError:
        return False
    os.waitpid(child, 0)
    return True
