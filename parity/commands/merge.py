"""`onnx-parity merge`: join the reports of shards into one."""

import argparse
from pathlib import Path

from parity import gate
from parity.errors import UsageError
from parity.gate.shards import merge
from parity.report import attachments, terminal
from parity.report.folder import clear_report, write_report
from parity.report.load import load_report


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
    for name in accepted:
        report.notices += attachments.copy(reports[name].cells, Path(name).parent, args.out)
    write_report(report, args.out)
    terminal.show(report)
    return gate.exit_code(report)
