"""The files that a model names: finding them, and saying what is wrong when they are not there."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from parity.config.project import Declared
from parity.config.schema import ModelSpec, is_onnx_file
from parity.core import names
from parity.core.precisions import any_calibrated
from parity.errors import ConfigError, UsageError

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def check_files(declared: Declared) -> None:
    """Raises ConfigError for the first file that the model's precisions need and that cannot be used."""
    for key, name in named_files(declared.spec):
        try:
            if key.startswith("inputs."):
                matching_files(name, declared.root)
            else:
                require_file(name, declared.root)
        except UsageError as error:
            raise ConfigError(declared.at(key, str(error))) from None


def matching_files(pattern: str, root: Path) -> list[Path]:
    """The files of a name or glob, sorted. Raises UsageError when there is none, or one cannot be used."""
    if not set("*?[") & set(pattern) or os.path.isfile(root / pattern):  # noqa: PTH113 (it never raises)
        return [require_file(pattern, root)]
    # Path.glob takes no absolute pattern, and matches hidden files such as macOS's `._frog.png`.
    found = sorted(glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    if files := [require_file(name, root) for name in found if not (root / name).is_dir()]:
        return files
    raise UsageError(f"no file matches `{pattern}`. {_nearest(pattern, root)}")


def require_file(name: str, root: Path) -> Path:
    file = root / name
    try:
        if file.is_dir():
            raise UsageError(f"`{name}` is a folder. Name a file in it.")
        if not file.is_file():
            raise UsageError(f"`{name}` does not exist. {_nearest(name, root)}")
        with file.open("rb") as stream:
            head = stream.read(len(_LFS_POINTER))
    except OSError as error:
        raise UsageError(f"cannot read `{name}`: {error.strerror}. Check its name and permissions.") from None
    if head == _LFS_POINTER:
        raise UsageError(
            f"`{name}` is a Git LFS pointer, not the file itself. "
            "Run `git lfs pull`, or set `lfs: true` on actions/checkout."
        )
    return file


def named_files(spec: ModelSpec) -> Iterator[tuple[str, str]]:
    functions = {"factory": spec.factory, "samples": spec.samples}
    functions["carry"] = spec.carry if isinstance(spec.carry, str) else None
    metrics = [spec.metric, *(each.metric for each in spec.overrides)]
    functions |= {f"metric{f'.{at}' * bool(at)}": each.function for at, each in enumerate(metrics) if each}
    files = {"weights": spec.weights, "reference": spec.reference}
    if any_calibrated(spec.precisions):
        functions["calibration"] = spec.calibration
    for number, (precision, source) in enumerate(spec.all_sources):
        if precision == "fp32" or precision in spec.precisions:
            key = f"export.{precision}" if number < len(spec.export) else f"overrides.{number}"
            (files if is_onnx_file(source) else functions)[key] = source
    for key, function in functions.items():
        if (module := (function or "").rpartition(":")[0]).endswith(".py"):
            yield key, module
    files |= {f"inputs.{name}.file": item.file for name, item in spec.inputs.items()}
    yield from ((key, name) for key, name in files.items() if name)


def _nearest(name: str, root: Path) -> str:
    """Offers the neighbours of the first part of the path that is missing."""
    path = Path(name)
    folder = next(parent for parent in [*path.parents, Path()] if os.path.isdir(root / parent))  # noqa: PTH112
    rest = path.relative_to(folder).parts[1:]
    neighbours = sorted(glob.glob("*", root_dir=root / folder))  # noqa: PTH207
    options = [folder.joinpath(entry, *rest) for entry in neighbours]
    offer = [str(option) for option in options if not rest or os.path.isfile(root / option)]  # noqa: PTH113
    return f"{names.suggest(name, offer) if offer else 'Check its spelling.'} Paths are relative to {root}."
