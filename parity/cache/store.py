"""The cache's folder. An entry appears whole or not at all, and is checked against its digests whenever it is used."""

import contextlib
import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pydantic_core
from pydantic import TypeAdapter

from parity.cache import scopes

T = TypeVar("T")
_INDEX = "entry.json"
_ABANDONED_SECONDS = 3600


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(pydantic_core.to_jsonable_python(parts), sort_keys=True).encode()).hexdigest()


def default_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnx-parity"


class Cache:
    """Never fails a run: what cannot be read is recomputed, and what cannot be written is not kept."""

    def __init__(self, folder: Path, scope: str, limit: float, shared: Path | None = None) -> None:
        """`shared` is another scope's folder, which is read where this one has no entry, and never written."""
        self._folder, self._limit = folder, limit
        self._entries = folder / scope / "entries"
        self._engines = folder / scope / "engines"
        self._shared = shared if shared != folder / scope else None

    @classmethod
    def of(cls, folder: Path, environ: Mapping[str, str]) -> "Cache":
        scope = scopes.shared_scope(environ)
        shared = Path(environ.get(scopes.SHARED_VARIABLE) or folder, scope) if scope else None
        return cls(folder, scopes.scope_of(environ), scopes.size_limit(environ), shared)

    def engine_folder(self, key: str) -> Path:
        with contextlib.suppress(OSError):
            os.utime(self._engines / key)
        return self._engines / key

    def peek(self, key: str, kind: type[T]) -> T | None:
        """The entry's value, without its files."""
        try:
            return TypeAdapter(kind).validate_python(self._index(key)["value"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def restore(self, key: str, into: Path) -> bool:
        """Copies the entry's files. A damaged entry leaves nothing behind."""
        draft = into.with_name(f".{uuid.uuid4().hex}")
        try:
            entry = self._entry(key)
            digests = self._index(key)["files"]
            if any(_copy(entry / name, draft / name) != digest for name, digest in digests.items()):
                return False
            for name in digests:
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(into / name)
            if entry.parent == self._entries:
                os.utime(entry)
        except (OSError, ValueError, KeyError, TypeError):
            return False
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return True

    def put(self, key: str, value: object, folder: Path, names: Iterable[str]) -> None:
        names = list(names)
        draft = self._entries / f".{uuid.uuid4().hex}"
        try:
            if sum((folder / name).stat().st_size for name in names) > self._limit / 2:
                return
            draft.mkdir(parents=True)
            files = {name: _copy(folder / name, draft / name) for name in names}
            index = {"value": pydantic_core.to_jsonable_python(value), "files": files}
            (draft / _INDEX).write_text(json.dumps(index | {"check": key_of(key, index)}))
            _discard(self._entries / key)
            draft.rename(self._entries / key)
        except OSError:
            pass
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def trim(self) -> None:
        """Drops what was used least recently, in every scope but the shared one, until those are within the limit."""
        found = []
        entries = [*self._folder.glob("scope-*/entries/*"), *self._folder.glob("scope-*/engines/*")]
        for entry in (each for each in entries if each.parents[1] != self._shared):
            with contextlib.suppress(OSError):
                used = entry.stat().st_mtime
                if not entry.name.startswith("."):
                    found.append((used, sum(file.stat().st_size for file in [entry, *entry.rglob("*")]), entry))
                elif time.time() - used > _ABANDONED_SECONDS:
                    _discard(entry)
        total = 0
        for _, size, entry in sorted(found, reverse=True):
            total += size
            if total > self._limit:
                _discard(entry)

    def _entry(self, key: str) -> Path:
        own = self._entries / key
        return own if own.exists() or not self._shared else self._shared / "entries" / key

    def _index(self, key: str) -> dict[str, Any]:
        index: dict[str, Any] = dict(json.loads((self._entry(key) / _INDEX).read_bytes()))
        if index.pop("check") != key_of(key, index) or any(".." in n or n.startswith("/") for n in index["files"]):
            raise ValueError("damaged entry")
        return index


def _copy(source: Path, target: Path) -> str:
    """Returns the digest of the very bytes that were written."""
    digest = hashlib.sha256()
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as reader, target.open("wb") as writer:
        while chunk := reader.read(4 << 20):
            digest.update(chunk)
            writer.write(chunk)
    return digest.hexdigest()


def _discard(entry: Path) -> None:
    """Renames first, so that another job never sees half of an entry."""
    with contextlib.suppress(OSError):
        doomed = entry.rename(entry.with_name(f".{uuid.uuid4().hex}"))
        shutil.rmtree(doomed) if doomed.is_dir() else doomed.unlink()
