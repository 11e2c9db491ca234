"""`onnx-parity merge`: join the reports of shards into one."""

import argparse
import shutil
import tempfile
from pathlib import Path

from parity.errors import MachineError, UsageError
from parity.report import attachments, gate, terminal
from parity.report.folder import clear_report, write_report
from parity.report.load import load_report
from parity.report.merging import merge
from parity.report.schema import Cell, Notice, Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT.json", help="the report of each shard")
    parser.add_argument(
        "--out", type=Path, default=Path("parity-report"), metavar="DIR", help="where to write (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    paths: list[Path] = args.reports
    if any(path.resolve() == (args.out / "report.json").resolve() for path in paths):
        raise UsageError(f"The merged report would replace a shard's in {args.out}. Choose another folder with --out.")
    clear_report(args.out)
    # A job that died left no file. The other shards are still worth a report; with none, loading says so.
    present = [path for path in dict.fromkeys(paths) if path.exists()] or paths
    reports = {str(path): load_report(path) for path in present}
    problems = [f"`{path}` does not exist." for path in paths if path not in present]
    problems += [f"`{path}` was given twice. Give each shard once." for path in present if paths.count(path) > 1]
    report, accepted = merge(reports, problems)
    lost = [cell for name in accepted for cell in _copy_attachments(reports[name], Path(name).parent, args.out)]
    report.notices += lost
    write_report(report, args.out)
    terminal.show(report)
    return gate.exit_code(report)


def _copy_attachments(shard: Report, source: Path, out: Path) -> list[Notice]:
    """Copies what the cells point to. A pointer that cannot be followed is dropped, with a notice."""
    copied = {pointer: _copy(source, pointer, out) for pointer in attachments.pointers(shard.cells)}
    notices = {}
    for cell in shard.cells:
        for pointer in attachments.pointers([cell]):
            if not copied[pointer]:
                _forget(cell, pointer)
                text = f"`{pointer}` could not be copied from its shard. Upload each shard's whole output folder."
                notices[pointer] = Notice(kind="other", model=cell.model, text=text)
    return list(notices.values())


def _forget(cell: Cell, pointer: str) -> None:
    if cell.graph == pointer:
        cell.graph = None
    if cell.diagnosis and cell.diagnosis.reproducer == pointer:
        cell.diagnosis.reproducer = None


def _copy(source: Path, pointer: str, out: Path) -> bool:
    files = attachments.files(source, pointer)
    for path in files:
        try:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=out, prefix=".") as drafts:
                shutil.copyfile(source / path, Path(drafts, "draft")).replace(out / path)
        except OSError as error:
            raise MachineError(
                f"Cannot write under {out}: {error.strerror}. Free some space or choose another folder."
            ) from None
    return bool(files)
