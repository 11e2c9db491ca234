"""A process that outlives a killed run, to end what the user's code started and remove the run's folder."""

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

MARK = "ONNX_PARITY_RUN"
"""In each worker's environment, and so in that of its children: a path inside the run's folder."""


@contextlib.contextmanager
def watching(folder: Path) -> Iterator[None]:
    command = [sys.executable, "-P", __file__, str(folder)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as janitor:
        try:
            yield
        finally:
            janitor.kill()


def _clean_up_after(folder: Path) -> None:
    sys.stdin.read()  # Ends when the run's process does.
    import psutil

    marked = [
        process
        for process in psutil.process_iter(["environ"])
        if Path((process.info["environ"] or {}).get(MARK, "")).is_relative_to(folder)
    ]
    for process in marked:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(marked, timeout=1)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean_up_after(Path(sys.argv[1]))
