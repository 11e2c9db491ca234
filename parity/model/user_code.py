"""Importing the functions that a config names."""

import functools
import importlib
import importlib.machinery
import importlib.util
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from parity.config.project import Declared
from parity.core import names
from parity.core.failures import Failure
from parity.core.sources import describe, is_users


def enter(root: Path) -> None:
    """Makes the config's folder the working directory and the first on the import path, and keeps it clean."""
    os.chdir(root)
    sys.path.insert(0, str(root))
    write = importlib.machinery.SourceFileLoader.set_data

    def write_for_libraries(loader: Any, path: str, data: Any, **options: Any) -> None:
        if not is_users(path):
            write(loader, path, data, **options)

    importlib.machinery.SourceFileLoader.set_data = write_for_libraries  # type: ignore[method-assign, assignment]


def find(declared: Declared, key: str, target: str, home: Path) -> Callable[..., Any]:
    """`target` is `file.py:callable` or `package.module:callable`, and `key` is where the config names it."""
    where, _, attribute = target.rpartition(":")
    try:
        module = _import_file(declared.root, where) if where.endswith(".py") else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        message = f"cannot import `{where}`: {describe(error, home)}.{_advice(error, where, declared.root)}"
        raise Failure(declared.at(key, message)) from error
    try:
        found: object = functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        offered = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        message = f"`{where}` has no `{attribute}`. {names.suggest(attribute, offered)}"
        raise Failure(declared.at(key, message)) from None
    if not callable(found):
        raise Failure(declared.at(key, f"`{target}` cannot be called. Name a function or a class."))
    return cast(Callable[..., Any], found)


def _advice(error: BaseException, where: str, root: Path) -> str:
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return ""
    if not f"{where}.".startswith(f"{error.name}."):
        return " Install it beside onnx-parity; in the Action, use the `install` input."
    package, _, last = error.name.rpartition(".")
    folders = getattr(sys.modules.get(package), "__path__", [str(root)])
    return f" {names.suggest(last, [module.name for module in pkgutil.iter_modules(folders)])}"


def _import_file(root: Path, name: str) -> ModuleType:
    """Under its dotted name where it has one, so that relative imports work and nothing is imported twice."""
    file = Path(os.path.normpath(root / name))
    top = file.parent
    while (top / "__init__.py").is_file():
        top = top.parent
    sys.path += [str(top)] * (top != file.parent and str(top) not in sys.path)
    for start in (top, root) if top != file.parent else (root,):
        parts = file.with_suffix("").relative_to(start).parts if file.is_relative_to(start) else ("",)
        if all(part.isidentifier() for part in parts) and _leads_to(parts[0], start):
            package, module = ".".join(parts[:-1]), parts[-1]
            break
    else:
        package, module = "parity_user_" + re.sub(r"\W", "_", str(Path(name).parent)), file.stem.replace(".", "_")
        sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(file.parent)]
    if package:
        importlib.import_module(package)
    # Only now, or `unet/unet.py` would stand in for the package `unet`. A script imports its neighbours by name.
    sys.path += [str(file.parent)] * (str(file.parent) not in sys.path)
    dotted = f"{package}.{module}".removeprefix(".").removesuffix(".__init__")
    if dotted not in sys.modules and "." in file.stem:
        spec = importlib.util.spec_from_file_location(dotted, file)
        assert spec and spec.loader
        sys.modules[dotted] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[dotted])
    return importlib.import_module(dotted)


def _leads_to(top_name: str, folder: Path) -> bool:
    """False where an installed or already imported module has taken the name."""
    try:
        spec = importlib.util.find_spec(top_name)
    except (ImportError, ValueError):
        return False
    places = [spec.origin or "", *(spec.submodule_search_locations or [])] if spec else []
    return not {str(folder / top_name), str(folder / f"{top_name}.py")}.isdisjoint(places)
