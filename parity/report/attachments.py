"""The graphs and reproducers that cells point to. The paths come from a report, so they are not trusted."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from parity.report.schema import Cell

FOLDERS = ("graphs", "reproducers")


def pointers(cells: Iterable[Cell]) -> list[str]:
    found = (path for cell in cells for path in (cell.graph, cell.diagnosis.reproducer if cell.diagnosis else None))
    return list(dict.fromkeys(filter(None, found)))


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
