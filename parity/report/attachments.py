"""The files in a report's folder that its cells point to. The paths come from a report, so they are not trusted."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from parity.core.report import Cell, Notice
from parity.errors import MachineError

FOLDERS = ("counterexamples", "graphs", "logs", "reproducers")


def pointers(cells: Iterable[Cell]) -> list[str]:
    found = (
        (
            cell.graph,
            cell.log,
            cell.traceback,
            cell.diagnosis and cell.diagnosis.reproducer,
            cell.counterexample and cell.counterexample.file,
        )
        for cell in cells
    )
    return list(dict.fromkeys(path for paths in found for path in paths if path))


def files(folder: Path, pointer: str) -> list[Path]:
    """The plain files behind a pointer, relative to the report's folder. None that lie outside it, or past a link."""
    parts = PurePosixPath(pointer).parts
    if len(parts) < 2 or parts[0] not in FOLDERS or ".." in parts:
        return []
    try:
        root = folder.resolve()
        target = root.joinpath(*parts)
        if target.resolve() != target or not target.exists():
            return []
        found = (
            target.rglob("*") if target.is_dir() else filter(lambda p: _goes_with(p, target), target.parent.iterdir())
        )
        return sorted(path.relative_to(root) for path in found if path.is_file() and path.resolve() == path)
    except (OSError, ValueError, RuntimeError):  # too long, a null byte, a loop of links
        return []


def _goes_with(path: Path, graph: Path) -> bool:
    """A graph's weights may lie beside it as external data."""
    return path.name in (graph.name, f"{graph.name}.data", f"{graph.name}_data", f"{graph.stem}.data")


def copy(cells: list[Cell], source: Path, out: Path) -> list[Notice]:
    """Copies what the cells point to. A pointer that cannot be followed is dropped, with a notice."""
    copied = {pointer: _copy_one(source, pointer, out) for pointer in pointers(cells)}
    notices = {}
    for cell in cells:
        for pointer in pointers([cell]):
            if not copied[pointer]:
                _forget(cell, pointer)
                text = f"`{pointer}` could not be copied from its shard. Upload each shard's whole output folder."
                notices[pointer] = Notice(kind="other", model=cell.model, text=text)
    return list(notices.values())


def _forget(cell: Cell, pointer: str) -> None:
    for field in ("graph", "log", "traceback"):
        if getattr(cell, field) == pointer:
            setattr(cell, field, None)
    if cell.counterexample and cell.counterexample.file == pointer:
        cell.counterexample.file = None
    if cell.diagnosis and cell.diagnosis.reproducer == pointer:
        cell.diagnosis.reproducer = None


def _copy_one(source: Path, pointer: str, out: Path) -> bool:
    found = files(source, pointer)
    for path in found:
        try:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=out, prefix=".") as drafts:
                shutil.copyfile(source / path, Path(drafts, "draft")).replace(out / path)
        except OSError as error:
            raise MachineError(
                f"Cannot write under {out}: {error.strerror}. Free some space or choose another folder."
            ) from None
    return bool(found)
