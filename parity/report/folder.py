"""The output folder: writing a report into it, and clearing an earlier one out."""

import json
import logging
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pydantic_core import PydanticSerializationError

from parity.core.failures import own_fault
from parity.core.files import write_atomically
from parity.core.report import Report
from parity.errors import MachineError, UsageError
from parity.gate.decision import reconciled
from parity.report import attachments, html, junit, markdown
from parity.report.load import load_report


def _json(report: Report) -> str:
    try:
        return report.to_json()
    except PydanticSerializationError:  # text that is not Unicode, such as an undecodable file name in an error
        text = json.dumps(report.model_dump(by_alias=True), ensure_ascii=False)
        return Report.model_validate_json(text.encode(errors="replace")).to_json()


# report.json is first: on a disk that fills up, it is the one that the others can be made from.
_FILES: dict[str, Callable[[Report], str]] = {
    "report.json": _json,
    "comment.md": markdown.render,
    "junit.xml": junit.render,
    "report.html": html.render,
}
_MARKS = {
    "report.json": rb'\A\s*\{\s*"schema":',
    "comment.md": rb"ONNX parity|<!-- onnx-parity",
    "junit.xml": rb'<testsuites name="onnx-parity"',
    "report.html": rb"<title>[^<]*ONNX parity",
}
_ESSENTIAL = ("report.json", "comment.md")
_logger = logging.getLogger(__name__)


def write_report(report: Report, out: Path) -> None:
    """Whatever stops this, each file that is left is whole and is this report's."""
    report = reconciled(report)
    _remove(out / name for name in _FILES)
    for name, render in _FILES.items():
        try:
            text = render(report)
        except Exception as error:
            if name in _ESSENTIAL:
                raise
            _logger.info("Rendering %s:", name, exc_info=True)
            _logger.warning("%s is missing. %s", name, own_fault(error))
        else:
            write_atomically(out / name, text)


def clear_report(out: Path) -> None:
    """Removes an earlier report, with the graphs and reproducers that it points to, and nothing else."""
    try:
        pointers = attachments.pointers(load_report(out / "report.json").cells)
    except UsageError:
        pointers = []
    _remove(out / name for name in _FILES if _is_ours(out / name))
    attached = [path for pointer in pointers for path in attachments.files(out, pointer)]
    _remove(out / path for path in attached)
    for folder in sorted({parent for path in attached for parent in path.parents[:-1]}, reverse=True):
        with suppress(OSError):  # it holds something that is not ours
            (out / folder).rmdir()


def _is_ours(path: Path) -> bool:
    """Other tools write files of these names too."""
    with suppress(FileNotFoundError, IsADirectoryError):
        try:
            with path.open("rb") as file:
                return bool(re.search(_MARKS[path.name], file.read(1024)))
        except (NotADirectoryError, PermissionError):
            return True  # Removing it fails as well, and says what to do.
    return False


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except NotADirectoryError:
            raise UsageError(f"{path.parent} is not a folder. Choose another with --out.") from None
        except OSError as error:
            raise MachineError(f"Cannot replace {path}: {error.strerror}. Choose another folder with --out.") from None
