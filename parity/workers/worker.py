"""The parent's side of one worker: give it jobs under a limit of time and memory, fork it, end it."""

import contextlib
import functools
import json
import logging
import os
import pickle
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import psutil
from pydantic import TypeAdapter

from parity.core.failures import Crashed, Failure, OutOfMemory, TimedOut
from parity.core.sources import best_source
from parity.errors import MachineError
from parity.workers import janitor
from parity.workers.secrets import redact, worker_environment
from parity.workers.wire import Fork, Job, Reap, receive, send

T = TypeVar("T")
GIB = 1 << 30
_POLL_SECONDS = 0.1
_LOG_BYTES = 16 << 20
_LAST_WORDS = 1 << 16
_logger = logging.getLogger(__name__)


class Cancelled(BaseException):
    """The run is being stopped."""


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    memory: float = float("inf")
    """Bytes."""


class Worker:
    def __init__(
        self, pid: int, channel: socket.socket, log: Path, reap: Callable[[], int], cancelled: threading.Event
    ) -> None:
        self._process = psutil.Process(pid)
        self._channel, self._log, self._reap, self._cancelled = channel, log, reap, cancelled
        self._lock = threading.RLock()
        self._exit_code: int | None = None
        self._shown = 0
        channel.settimeout(60)

    @classmethod
    def spawn(cls, logs: Path, environment: Mapping[str, str], cancelled: threading.Event) -> Self:
        """A new interpreter. The calling thread must outlive it."""
        ours, theirs = socket.socketpair()
        log = logs / f"{uuid.uuid4().hex}.log"
        with theirs, log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "parity.workers.serve", str(theirs.fileno())],
                env=worker_environment(os.environ) | dict(environment) | {janitor.MARK: str(logs)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        return cls(process.pid, ours, log, process.wait, cancelled)

    def fork(self, environment: Mapping[str, str] | None = None, *, expendable: bool = True) -> "Worker":
        """A copy of this worker as it is now. The kernel kills expendable workers first when memory runs out."""
        ours, theirs = socket.socketpair()
        log = self._log.with_name(f"{uuid.uuid4().hex}.log")
        try:
            log.touch()
            with theirs:
                request = Fork(log, dict(environment or {}), expendable)
                pid = self._ask(request, "Starting a worker", Limits(), theirs.fileno())
        except BaseException:
            ours.close()
            raise
        return Worker(pid, ours, log, lambda: self._ask(Reap(pid), "Ending a worker", Limits()), self._cancelled)

    def call(self, job: Job[T], doing: str, limits: Limits) -> T:
        """The job's reply. `doing` is the subject of the Failure's sentence if the worker dies: "The export"."""
        return cast(T, _adapter(job.reply_type()).validate_python(self._ask(job, doing, limits)))

    def once(self, job: Job[T], doing: str, limits: Limits, environment: Mapping[str, str] | None = None) -> T:
        """Runs the job in a copy, so that this worker stays as it is whatever the job does."""
        with self.fork(environment) as copy:
            return copy.call(job, doing, limits)

    def close(self) -> None:
        with self._lock:
            if self._exit_code is not None:
                return
            self._exit_code = -signal.SIGKILL
            self.kill()
            self._channel.close()
            with contextlib.suppress(Failure, Cancelled):
                self._exit_code = self._reap()
            self._log.unlink(missing_ok=True)

    def kill(self) -> None:
        """Safe from any thread."""
        with contextlib.suppress(psutil.Error):
            for process in [*self._process.children(recursive=True), self._process]:
                with contextlib.suppress(psutil.Error):
                    process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, request: object, doing: str, limits: Limits, descriptor: int | None = None) -> Any:
        with self._lock:
            self._stop_if_cancelled()
            try:
                send(self._channel, pickle.dumps(request), descriptor)
                self._wait(doing, limits)
                answer = json.loads(receive(self._channel)[0])
            except (EOFError, OSError, ValueError, psutil.Error):
                self._stop_if_cancelled()
                self._show_log(doing)
                log = self._log.read_text(errors="replace") if self._log.exists() else ""
                raise Crashed(f"{doing} {self._cause_of_death(log)}", traceback=log[-_LAST_WORDS:]) from None
            self._show_log(doing)
        if "full" in answer:
            raise MachineError(f"The disk that holds {self._log.parents[2]} is full. Free some space or set TMPDIR.")
        if "failure" in answer:
            kind = Failure.kinds.get(answer.get("kind"), Failure)
            message, signature, traceback = (str(answer.get(key, "")) for key in ("failure", "signature", "traceback"))
            raise kind(redact(message, os.environ), signature, traceback)
        return answer["reply"]

    def _wait(self, doing: str, limits: Limits) -> None:
        deadline = time.monotonic() + limits.seconds
        poll = select.poll()
        poll.register(self._channel, select.POLLIN)
        while not poll.poll(_POLL_SECONDS * 1000):
            self._stop_if_cancelled()
            self._show_log(doing)
            if self._process.status() == psutil.STATUS_ZOMBIE and not poll.poll(0):
                raise EOFError  # A child of the user's code still holds the socket open.
            if self._log.stat().st_size > _LOG_BYTES:
                os.truncate(self._log, 0)
                self._shown = 0
            if time.monotonic() > deadline:
                self.close()
                raise TimedOut(f"{doing} timed out after {limits.seconds:.3g} s. Raise `timeout` if it is only slow.")
            if self._process.memory_info().rss > limits.memory:
                self.close()
                raise OutOfMemory(
                    f"{doing} ran out of memory at {limits.memory / GIB:.3g} GiB. "
                    "Use smaller inputs, a larger machine or a higher `memory_limit`."
                )

    def _stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def _show_log(self, doing: str) -> None:
        """Whole lines only, so that no secret is cut in two."""
        if _logger.isEnabledFor(logging.INFO):
            with contextlib.suppress(OSError), self._log.open("rb") as log:
                log.seek(self._shown)
                text, newline, _ = log.read().rpartition(b"\n")
                self._shown += len(text + newline)
                for line in redact(text.decode(errors="replace"), os.environ).splitlines():
                    _logger.info("%s: %s", doing, line)

    def _cause_of_death(self, log: str) -> str:
        self.close()
        code = self._exit_code or 0
        if code >= 0:
            return f"ended its process with exit code {code} before it had finished."
        if -code == signal.SIGKILL:
            return "was killed, most likely for lack of memory. Use smaller inputs or a larger machine."
        name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
        frames = [
            (file, int(line))
            for file, line in re.findall(r'File "(.+)", line (\d+)', log.partition("Fatal Python error")[2])
        ]
        source = best_source(frames, Path.cwd())
        return f"crashed with {name}{f' (at {source})' if source else ''}."


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
