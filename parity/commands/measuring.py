"""What `check` and `compare` share: their common flags, and the way from models to an exit code."""

import argparse
import contextlib
import os
import signal
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parity.cache import store
from parity.config.project import Declared
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS
from parity.core.report import Report
from parity.core.words import listed
from parity.errors import ExitCode
from parity.providers import installed

if TYPE_CHECKING:
    from parity.run.base import BaseRequest

_OUT = Path("parity-report")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cell_arguments(parser)
    add = parser.add_argument
    add("--out", type=Path, default=_OUT, metavar="DIR", help="default: parity-report")
    add("--no-diagnose", action="store_true", help="do not look for the cause of a failure")
    add("--allow-missing", action="store_true", help="pass even if a named provider cannot run here")
    add("--keep-graphs", action="store_true", help="keep each graph that was checked under the output folder")
    add("--fail-on", choices=["regression", "failure", "never"], help="default: regression with a base, else failure")


def add_cell_arguments(parser: argparse.ArgumentParser) -> None:
    """Those that `fix` has too."""
    add = parser.add_argument
    add("--providers", action="append", metavar="A,B", help=f"of {listed(PROVIDERS)}")
    add("--precisions", action="append", metavar="A,B", help=f"of {listed(PRECISIONS)}")
    add("--cache-dir", type=Path, metavar="DIR", help="default: ~/.cache/onnx-parity")
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--no-search", action="store_true", help="run only the declared samples")


def cache_folder(args: argparse.Namespace) -> Path | None:
    return None if args.no_cache else (args.cache_dir or store.default_folder(os.environ)).expanduser().absolute()


def clear_stale_report(arguments: list[str]) -> None:
    """After flags that do not parse. A later step would otherwise take the last run's report for this one's."""
    from parity.report.folder import clear_report

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out", type=Path, nargs="?", default=_OUT)
    if out := parser.parse_known_args(arguments)[0].out:
        clear_report(out)


def require_extra() -> None:
    installed.require("numpy", "scipy", "psutil", "PIL", "onnx", "onnxruntime")


def measure_and_report(
    args: argparse.Namespace, models: Mapping[str, Declared], base: "BaseRequest | None", facts: Mapping[str, Any]
) -> int:
    """`facts` are fields of the report."""
    from parity.run import matrix
    from parity.run.plan import Options

    cache = cache_folder(args)
    options = Options(
        args.out, cache, diagnose=not args.no_diagnose, search=not args.no_search, keep_graphs=args.keep_graphs
    )
    with stopping_once_on_a_signal():
        report = matrix.run(models, options, base)
        code = finish(args, report, facts)
    return ExitCode.INTERRUPTED if matrix.INTERRUPTED in report.incomplete else code


def finish(args: argparse.Namespace, report: Report, facts: Mapping[str, Any]) -> int:
    """Decides the verdict, and writes and shows the report."""
    from parity import gate
    from parity.report import terminal
    from parity.report.folder import write_report

    fail_on = args.fail_on or ("regression" if "base" in facts else "failure")
    notices = [*facts.get("notices", []), *report.notices]
    settled = {**facts, "fail_on": fail_on, "allow_missing": args.allow_missing, "notices": notices}
    report = gate.decided(report.model_copy(update=settled))
    try:
        write_report(report, args.out)
    finally:
        terminal.show(report)
    return gate.exit_code(report)


@contextlib.contextmanager
def stopping_once_on_a_signal() -> Iterator[None]:
    """A runner sends SIGINT and then SIGTERM. The second must not cut short the cleaning up after the first."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    wanted = [number for number in numbers if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, stop) for number in wanted}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
