"""Making a worker import the base's code in place of the checkout's. Uses the standard library only."""

import filecmp
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from parity.baseline.generated import Sources
from parity.baseline.installs import installs, library_folders

_OURS = ("parity", "__main__", "__mp_main__")
_OUR_FOLDER = f"{Path(__file__).parents[1]}{os.sep}"
_NOT_MOVED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "TMPDIR", "HOME")


def redirect_imports(checkout: Path, tree: Path) -> None:
    """From now on this process takes the repository's modules from `tree`. Call it before any of them is used."""
    finder = _BaseFinder(checkout.resolve(), tree.resolve())
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] not in _OURS and finder.holds_head(module):
            del sys.modules[name]
    before = list(sys.path)
    sys.path[:] = map(finder.moved, before)
    sys.meta_path.insert(0, finder)
    importlib.invalidate_caches()
    # Such as GITHUB_WORKSPACE. Programs and libraries that are installed in the checkout stay where they are.
    for name, value in os.environ.items():
        if value.startswith(os.sep) and name not in _NOT_MOVED and os.path.lexists(moved := finder.moved(value)):
            os.environ[name] = moved
    sys.addaudithook(finder.refuse_head_files)

    # A Python process that the user's code starts has no finder, but PYTHONPATH comes before what is installed.
    inherited = [finder.moved(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    entries = [*inherited, *(entry for entry in sys.path if entry not in before), *map(str, finder.roots)]
    if entries:
        os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(entries))


class _BaseFinder:
    """Lets the other finders answer, and corrects an answer that leads to the checkout's code.

    Judging by the answer works for every kind of install, whatever hook its build backend uses.
    """

    def __init__(self, checkout: Path, tree: Path) -> None:
        self._checkout, self._tree = checkout, tree
        self._is_comparing = False
        self._sources = Sources(checkout, tree)
        self._not_head = tuple(f"{folder}{os.sep}" for folder in (*library_folders(checkout, tree), tree))
        installed = list(installs(checkout, tree))
        self._copies = {str(file) for install in installed for file in install.copies}
        self._copy_folders = {folder for file in self._copies for folder in Path(file).parents}
        self.roots = [root for install in installed for root in install.roots]

    def moved(self, entry: str) -> str:
        """The base's counterpart of a path in the checkout. Any other path is returned as it is."""
        return str(self._counterpart(entry) or entry)

    def refuse_head_files(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Code that has the checkout's path from elsewhere would measure the pull request a second time."""
        if event != "open" or self._is_comparing or not isinstance(arguments[0], str | os.PathLike):
            return
        path = os.fsdecode(arguments[0])
        if not path.startswith(f"{self._checkout}{os.sep}") or path.startswith(_OUR_FOLDER):
            return
        self._is_comparing = True
        try:
            own = self._counterpart(path)
            differs = own and own.is_file() and Path(path).is_file() and not filecmp.cmp(own, path)
        finally:
            self._is_comparing = False
        if differs:
            raise RuntimeError(
                f"the base reads the pull request's `{path}`. Name it relative to the code or the config"
            )

    def holds_head(self, module: object) -> bool:
        # `getattr` would wake lazy modules.
        attributes = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
        spec = attributes.get("__spec__")
        if not isinstance(spec, ModuleSpec):
            return False
        if spec.has_location and spec.origin:
            return self._is_head(spec.origin)
        try:
            return any(map(self._counterpart, spec.submodule_search_locations or []))
        except KeyError:  # A namespace package whose parent has just been dropped.
            return True

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] in _OURS:
            return None
        spec = self._ask_others(name, path, target)
        if spec is None:
            # The pull request may have removed or renamed it, so that the install no longer knows it.
            found = _search(name, self._folders(name))
            return found if found and found.loader else None
        if spec.has_location and spec.origin:
            return self._module(spec, spec.origin) if self._is_head(spec.origin) else spec
        return spec if spec.submodule_search_locations is None else self._namespace(spec)

    def _ask_others(self, name: str, path: Sequence[str] | None, target: ModuleType | None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                return spec
        return None

    def _module(self, spec: ModuleSpec, origin: str) -> ModuleSpec:
        folders = self._folders(spec.name)
        if file := self._counterpart(origin):
            if file.is_file() and (same_place := spec_from_file_location(spec.name, file)):
                return same_place
            folders.insert(0, file.parent if spec.submodule_search_locations is None else file.parent.parent)
        if found := _search(spec.name, folders):
            return found
        if file is None and self._was_built(origin):
            return spec
        raise _only_in_head(spec.name)

    def _was_built(self, copy: str) -> bool:
        """Whether an installed file came from the build, such as an extension, and would be the same for the base."""
        return self._sources.may_share(Path(copy).name)

    def _namespace(self, spec: ModuleSpec) -> ModuleSpec:
        portions = list(spec.submodule_search_locations or [])
        if not any(self._counterpart(each) or Path(each).resolve() in self._copy_folders for each in portions):
            return spec
        in_base = _search(spec.name, self._folders(spec.name))
        if in_base and in_base.loader:
            return in_base
        portions = [self.moved(portion) for portion in portions]
        if in_base:
            portions[:0] = in_base.submodule_search_locations or []
        if not any(Path(portion).is_dir() for portion in portions):
            raise _only_in_head(spec.name)
        moved = ModuleSpec(spec.name, None, is_package=True)
        moved.submodule_search_locations = list(dict.fromkeys(portions))
        return moved

    def _folders(self, name: str) -> list[Path]:
        """Where the base's installable sources would have this module."""
        return [root.joinpath(*name.split(".")[:-1]) for root in self.roots]

    def _is_head(self, file: str) -> bool:
        real = os.path.realpath(file)
        return real in self._copies or self._is_in_checkout(real)

    def _counterpart(self, path: str) -> Path | None:
        real = os.path.realpath(path)
        return self._tree / Path(real).relative_to(self._checkout) if self._is_in_checkout(real) else None

    def _is_in_checkout(self, real: str) -> bool:
        """On strings, since pathlib would slow down every import."""
        folder = real + os.sep
        return folder.startswith(f"{self._checkout}{os.sep}") and not folder.startswith(self._not_head)


def _search(name: str, folders: list[Path]) -> ModuleSpec | None:
    """The first module or package of this name in the folders, else the first namespace portion."""
    finders = filter(None, (pkgutil.get_importer(str(folder)) for folder in folders))
    specs = [spec for finder in finders if (spec := finder.find_spec(name))]
    return min(specs, key=lambda spec: spec.loader is None, default=None)


def _only_in_head(name: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(f"No module named {name!r} in the base revision", name=name)
