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

from parity.errors import UsageError

T = TypeVar("T")
SIZE_VARIABLE = "ONNX_PARITY_CACHE_GIB"
DEFAULT_GIB = 10
_INDEX = "entry.json"
_ABANDONED_SECONDS = 3600


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(pydantic_core.to_jsonable_python(parts), sort_keys=True).encode()).hexdigest()


def default_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnx-parity"


def scope_of(environ: Mapping[str, str]) -> str:
    """Each pull request and branch has a cache of its own, as its code could write anything there."""
    names = ("GITHUB_REPOSITORY", "GITHUB_REF", "GITHUB_HEAD_REF")
    scope = environ.get("ONNX_PARITY_CACHE_SCOPE") or "".join(f"{environ.get(name, '')}\n" for name in names).strip()
    return f"scope-{key_of(scope)[:16]}" if scope else "scope-local"


def size_limit(environ: Mapping[str, str]) -> float:
    """In bytes."""
    try:
        return float(environ.get(SIZE_VARIABLE) or DEFAULT_GIB) * 2**30
    except ValueError:
        raise UsageError(f"{SIZE_VARIABLE} is `{environ[SIZE_VARIABLE]}`. Set it to a number of GiB.") from None


class Cache:
    """Never fails a run: what cannot be read is recomputed, and what cannot be written is not kept."""

    def __init__(self, folder: Path, scope: str, limit: float, base_scope: str | None = None) -> None:
        self._folder, self._limit, self._base_scope = folder, limit, base_scope or scope
        self._entries = folder / scope / "entries"
        self._engines = folder / scope / "engines"

    @classmethod
    def of(cls, folder: Path, environ: Mapping[str, str]) -> "Cache":
        branch = environ.get("GITHUB_BASE_REF")
        pushed = {"GITHUB_REPOSITORY": environ.get("GITHUB_REPOSITORY", ""), "GITHUB_REF": f"refs/heads/{branch}"}
        return cls(folder, scope_of(environ), size_limit(environ), scope_of(pushed) if branch else None)

    @property
    def of_base_branch(self) -> "Cache":
        """For a pull request: what pushes to its base branch stored. That code was merged, so it may be read."""
        return Cache(self._folder, self._base_scope, self._limit)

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
            digests = self._index(key)["files"]
            if any(_copy(self._entries / key / name, draft / name) != digest for name, digest in digests.items()):
                return False
            for name in digests:
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(into / name)
            os.utime(self._entries / key)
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
        """Drops what was used least recently, in every scope, until the folder is within its limit."""
        found = []
        for entry in [*self._folder.glob("scope-*/entries/*"), *self._folder.glob("scope-*/engines/*")]:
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

    def _index(self, key: str) -> dict[str, Any]:
        index: dict[str, Any] = dict(json.loads((self._entries / key / _INDEX).read_bytes()))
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
