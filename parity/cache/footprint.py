"""What a worker's code depended on: the modules that it loaded, the files and variables that it read.

A footprint maps each of them to a digest. Paths inside the repository are relative, so that two checkouts compare.
"""

import hashlib
import importlib
import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from parity.core.sources import is_users, library_path

Footprint = dict[str, str]
_EXPORTER_VARIABLES = ("TORCH", "PYTORCH", "ONNX_", "ONNXSCRIPT")
_SYSTEM = ("/proc/", "/sys/", "/dev/", f"{sysconfig.get_path('stdlib')}/")
_ALL_NAMES = "="
"""No variable can have this name. It stands for the list of them all."""
_preloaded: set[str] = set()


def note_preloaded() -> None:
    """The modules that are loaded by now are covered by the libraries' versions."""
    _preloaded.update(sys.modules)


def of_libraries(keys: Iterable[str]) -> set[str]:
    return {key for key in keys if library_path(key.replace(":", "/", 1))}


class Recorder:
    """Records from its creation to the end of the process, in forked copies too."""

    def __init__(self, home: Path, scratch: Path) -> None:
        self._home, self._scratch = home, scratch
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._variables = {
            name for name in os.environ if name.startswith(_EXPORTER_VARIABLES) and "PARITY" not in name
        } - {"TORCHINDUCTOR_CACHE_DIR"}
        sys.addaudithook(self._audit)
        self._watch_environment()
        self._watch_stat()
        self._watch_calls(os, "access")
        self._watch_safetensors()

    def keys(self) -> set[str]:
        """Of all that was recorded so far, for `measure`."""
        loaded = [module for name, module in list(sys.modules.items()) if name not in _preloaded]
        files = {file for module in loaded if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)}
        files = {file for file in files if os.path.isabs(file)} | (self._read - self._written)  # noqa: PTH117
        keys = {f"file:{self._relative(file)}" for file in files if self._matters(file)}
        return keys | {f"variable:{name}" for name in self._variables}

    def _relative(self, file: str) -> str:
        path = Path(file)
        return str(path.relative_to(self._home) if path.is_relative_to(self._home) else path)

    def _matters(self, file: str) -> bool:
        if file.endswith(".pyc") or (file.startswith(_SYSTEM) and not library_path(file)):
            return False
        if Path(file).is_relative_to(self._home):
            return True
        return not Path(file).is_relative_to(self._scratch) and file != tempfile.gettempdir()

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._note(arguments[0], self._written if arguments[2] & os.O_ACCMODE else self._read)
        elif event in ("os.listdir", "os.scandir") and self._asked_by_user():
            self._note(arguments[0] or ".", self._read)
        elif event == "import" and self._asked_by_user():  # A module can decide a branch by not being there.
            self._note(f"{arguments[0].replace('.', '/')}.py", self._read)

    def _note(self, path: object, into: set[str]) -> None:
        if isinstance(path, str | bytes | os.PathLike):
            into.add(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 (resolving would call stat)

    def _watch_environment(self) -> None:
        read, names = type(os.environ).__getitem__, type(os.environ).__iter__

        def watched(environ: Any, name: Any) -> Any:
            if self._asked_by_user():
                self._variables.add(os.fsdecode(name))
            return read(environ, name)

        def watched_names(environ: Any) -> Any:
            if self._asked_by_user():
                self._variables.add(_ALL_NAMES)
            return names(environ)

        type(os.environ).__getitem__ = watched  # type: ignore[method-assign]
        type(os.environ).__iter__ = watched_names  # type: ignore[method-assign]

    def _watch_safetensors(self) -> None:
        """Native code opens its files, past the audit hook."""
        importlib.import_module("safetensors")
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == "safetensors" and "safe_open" in vars(module):
                self._watch_calls(module, "safe_open", by_anyone=True)

    def _watch_calls(self, module: Any, name: str, *, by_anyone: bool = False) -> None:
        """Of a function whose first argument is a file."""
        function = getattr(module, name)

        def watched(*arguments: Any, **options: Any) -> Any:
            if by_anyone or self._asked_by_user():
                self._note(next(iter([*arguments, *options.values()]), None), self._read)
            return function(*arguments, **options)

        setattr(module, name, watched)

    def _watch_stat(self) -> None:
        """A file can decide a branch merely by existing."""
        stat = os.stat

        def watched(path: Any, **options: Any) -> os.stat_result:
            if self._asked_by_user() and not self._is_folder(stat, path):
                self._note(path, self._read)
            return stat(path, **options)

        for supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            supported.add(watched)
        os.stat = watched

    @staticmethod
    def _is_folder(stat: Any, path: Any) -> bool:
        try:
            return bool(stat(path).st_mode & 0o040000)
        except (OSError, TypeError, ValueError):
            return False

    @staticmethod
    def _asked_by_user() -> bool:
        """Whether the nearest caller outside the standard library is the user's code. An import is nobody's."""
        frame = sys._getframe(2)
        while frame.f_back and _is_standard(frame.f_code.co_filename):
            frame = frame.f_back
        return is_users(frame.f_code.co_filename)


def _is_standard(file: str) -> bool:
    return "importlib" not in file and file.startswith(("<frozen", _SYSTEM[-1])) and "-packages/" not in file


def measure(keys: Iterable[str], home: Path) -> Footprint:
    """The present digest of each file and variable."""
    digests = {}
    for key in sorted(keys):
        kind, _, name = key.partition(":")
        value = sorted(os.environ) if name == _ALL_NAMES else os.environ.get(name)
        digests[key] = _of_path(home / name) if kind == "file" else _of_text(repr(value))
    return digests


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_path(path: Path) -> str:
    try:
        if path.is_dir():
            return _of_text(repr(sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__")))
        return digest_file(path) if path.is_file() else "absent"
    except OSError:
        return "unreadable"


def _of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
