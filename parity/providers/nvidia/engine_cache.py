"""Keeping TensorRT's engines and timings between runs.

TensorRT reads and writes only in a folder private to one session. The shared cache holds that folder as one
checksummed archive, replaced whole, so a reader never sees half of another job's work.
"""

import contextlib
import hashlib
import json
import shutil
import tempfile
import uuid
import zipfile
from pathlib import Path

from parity.core.report import Proof
from parity.graph import files
from parity.providers.base import Refused, Target


class Stash:
    """A private folder that starts as a copy of the archive, if there is one."""

    def __init__(self, archive: Path | None) -> None:
        self._archive = archive
        self._private = tempfile.TemporaryDirectory(prefix="onnx-parity-")
        self.folder = Path(self._private.name)
        if archive:
            try:
                with zipfile.ZipFile(archive) as stored:
                    stored.extractall(self.folder)
            except (OSError, EOFError, NotImplementedError, RuntimeError, ValueError, zipfile.BadZipFile):
                self.clear()
        self._known = self._listing()
        self.restored = bool(self._known)

    def _listing(self) -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in self.folder.iterdir()}

    def clear(self) -> None:
        shutil.rmtree(self.folder)
        self.folder.mkdir(mode=0o700)

    def publish(self) -> None:
        """Shares what is new. A cache that cannot be written costs only time."""
        listing = self._listing()
        if not self._archive or not listing or listing == self._known:
            return
        draft = self._archive.with_name(f".{uuid.uuid4().hex}.draft")
        with contextlib.suppress(OSError):
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                with zipfile.ZipFile(draft, "w") as stored:
                    for path in listing:
                        stored.write(path, path.name)
                draft.replace(self._archive)
            finally:
                draft.unlink(missing_ok=True)
        self._known = listing

    def close(self) -> None:
        self._private.cleanup()


def engine_archive(graph: Path, target: Target, proof: Proof, profile: object) -> Path | None:
    """Named after all that shapes the engine. ONNX Runtime's own name for one leaves out the weights."""
    if not target.engine_cache:
        return None
    settings = target.model_dump(mode="json", exclude={"engine_cache", "timing_cache", "threads"})
    return target.engine_cache / f"engine-{_key(_digests(graph), settings, profile, _machine(proof))}.zip"


def timing_archive(target: Target, proof: Proof) -> Path | None:
    """Shared by every graph on the same GPU and libraries."""
    return target.timing_cache and target.timing_cache / f"timing-{_key(_machine(proof))}.zip"


def _machine(proof: Proof) -> object:
    return proof.model_dump(include={"runtime", "tf32", "versions", "gpu"})


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _digests(graph: Path) -> list[str]:
    names = files.data_files(files.load(graph))
    digests = []
    for path in [graph, *(graph.parent / name for name in names)]:
        try:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise Refused(f"Cannot read the weights in {path.name}: {error.strerror}.") from error
    return digests
