"""The files that a run leaves beside its report: graphs, counterexamples, build logs and tracebacks."""

import contextlib
import hashlib
import logging
import os
import re
import traceback
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parity.core.arrays import Arrays
from parity.core.failures import Failure, own_fault
from parity.core.files import write_atomically
from parity.core.report import Cell
from parity.errors import MachineError
from parity.graph.ship import Ship
from parity.lab import ExportedGraph
from parity.providers.native_log import plain
from parity.run.cell_lab import CellLab
from parity.run.graphs import is_symmetric
from parity.run.plan import CellKey
from parity.workers.secrets import redact

_LONGEST_LOG = 8 << 20
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attachments:
    """Each method returns a path within the folder. With no folder, nothing is kept."""

    folder: Path | None

    def graph(self, lab: CellLab, graph: ExportedGraph) -> str | None:
        """TensorRT's int8 is a graph of its own."""
        if not self.folder:
            return None
        own = is_symmetric(lab.key.provider, lab.key.precision)
        path = f"graphs/{file_name(lab.key.model)}/{lab.key.precision}{'-tensorrt' * own}.onnx"
        lab.beside_provider(Ship(graph.path, self.folder.absolute() / path), "Keeping the graph")
        return path

    def counterexample(self, key: CellKey, arrays: Arrays) -> str | None:
        if not self.folder:
            return None
        path = f"counterexamples/{stem(key)}.npz"
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        # `numpy.savez` would take an input called `file` for its own argument.
        with zipfile.ZipFile(self.folder / path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
        return path

    def log(self, key: CellKey, log: Path) -> str | None:
        """Of a very long one, the end."""
        return self._write(f"{stem(key)}.log", plain(log.read_bytes()[-_LONGEST_LOG:])) if log.exists() else None

    def traceback(self, name: str, error: BaseException) -> str | None:
        text = error.traceback if isinstance(error, Failure) else "".join(traceback.format_exception(error))
        if text and not isinstance(error, Failure):  # A worker has logged its own.
            _logger.info("%s", redact(text, os.environ))
        return self._write(f"{name}.traceback.txt", text)

    def error_cell(self, key: CellKey, error: Exception) -> Cell:
        failure = error if isinstance(error, Failure) else Failure(own_fault(error))
        return key.error(failure).model_copy(update={"traceback": self.traceback(stem(key), error)})

    @contextlib.contextmanager
    def optional(self, cell: Cell, what: str) -> Iterator[None]:
        """A failure in the block costs only what the block makes. A full disk still ends the run."""
        try:
            yield
        except MachineError:
            raise
        except Exception as error:
            cell.warnings.append(f"{what} is missing. {error if isinstance(error, Failure) else own_fault(error)}")
            cell.traceback = cell.traceback or self.traceback(stem(cell), error)

    def _write(self, name: str, text: str) -> str | None:
        if not (self.folder and text):
            return None
        write_atomically(self.folder / "logs" / name, redact(text, os.environ))
        return f"logs/{name}"


def stem(cell: CellKey | Cell) -> str:
    return f"{file_name(cell.model)}-{cell.provider}-{cell.precision}"


def file_name(model: str) -> str:
    """A model's name is the user's text, so it may be no safe name for a file."""
    safe = re.sub(r"[^\w.-]|^\.", "_", model, flags=re.ASCII)[:80]
    return safe if safe == model else f"{safe}-{hashlib.sha256(model.encode(errors='replace')).hexdigest()[:8]}"
