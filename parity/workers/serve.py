"""The worker's side: run jobs and fork on request, until the parent hangs up."""

import contextlib
import ctypes
import errno
import faulthandler
import gc
import json
import os
import pickle
import signal
import socket
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any, NoReturn

import pydantic_core

from parity.core.failures import Failure
from parity.workers.wire import Fork, Job, Reap, receive, send

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def serve(channel: socket.socket) -> NoReturn:
    pid = os.getpid()
    try:
        while True:
            payload, descriptors = receive(channel)
            request = pickle.loads(payload)
            if isinstance(request, Fork):
                answer: dict[str, Any] = {"reply": _fork(request, channel, descriptors[0])}
            elif isinstance(request, Reap):
                answer = {"reply": os.waitstatus_to_exitcode(os.waitpid(request.pid, 0)[1])}
            else:
                answer = _attempt(request)
            if os.getpid() != pid:  # The user's code forked and returned twice.
                break
            send(channel, json.dumps(answer).encode())
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _attempt(job: Job[Any]) -> dict[str, Any]:
    try:
        return {"reply": pydantic_core.to_jsonable_python(job.run())}
    except BaseException as error:
        if _disk_is_full(error):
            return {"full": True}
        # A Failure with no cause is a sentence of ours, and its frames would tell the user nothing.
        trace = "".join(traceback.format_exception(error)) if error.__cause__ or not isinstance(error, Failure) else ""
        with contextlib.suppress(OSError):
            os.write(2, trace.encode(errors="backslashreplace"))
        if isinstance(error, Failure):
            return {
                "failure": str(error),
                "kind": type(error).__name__,
                "signature": error.signature,
                "traceback": trace,
            }
        return {"failure": f"{type(error).__name__}: {error}", "traceback": trace}


def _disk_is_full(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        error = error.__cause__ or error.__context__
    return False


def _fork(request: Fork, own_channel: socket.socket, descriptor: int) -> int:
    gc.freeze()  # Otherwise each collection in the copy would touch, and so copy, every inherited page.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid:
        os.close(descriptor)
        return pid
    try:
        own_channel.close()
        os.setpgid(0, 0)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.environ.update(request.environment)
        log = os.open(request.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        if request.expendable:
            with contextlib.suppress(OSError):
                Path("/proc/self/oom_score_adj").write_text("900")
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork, and waiting for them hangs.
        os.set_inheritable(descriptor, False)
        serve(socket.socket(fileno=descriptor))
    finally:
        os._exit(1)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def main() -> NoReturn:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # Daemons that the user's code starts stay findable, and end with the run.
    gc.set_threshold(100_000, 50, 50)  # Imports and exports make millions of objects that live on.
    faulthandler.enable(all_threads=False)
    descriptor = int(sys.argv.pop())
    os.set_inheritable(descriptor, False)
    serve(socket.socket(fileno=descriptor))


if __name__ == "__main__":
    main()
