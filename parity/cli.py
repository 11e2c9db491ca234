"""The `onnx-parity` command: picks a subcommand and turns its errors into exit codes."""

import argparse
import contextlib
import importlib
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from parity.errors import PROBLEM_VARIABLE, ExitCode, ParityError

COMMANDS = {
    "check": "Export the declared models and run the matrix of providers and precisions.",
    "compare": "Hold an ONNX file, on each provider and precision, against its own run on the CPU.",
    "fix": "Mend one cell, write the graph to ship, and put the fix into the config.",
    "comment": "Post or update the pull request's comment from a report.",
    "merge": "Join the reports of shards into one.",
    "triage": "Label stale issues that were reported as resolved.",
    "init": "Write a first config and workflow.",
    "doctor": "Prove which providers work on this machine.",
}


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """Only the chosen command's module is imported, so that no command pays for another's libraries."""
    parser = argparse.ArgumentParser(
        prog="onnx-parity", description="Check that PyTorch models give the same numbers in ONNX.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"onnx-parity {metadata.version('onnx-parity')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = importlib.import_module(f"parity.commands.{name}")
            module.add_arguments(command)
            command.add_argument("--verbose", action="store_true", help="show the workers' logs, and tracebacks")
            command.set_defaults(run=module.run)
    return parser


def _parse(arguments: list[str]) -> argparse.Namespace:
    command = arguments[0] if arguments else None
    try:
        return build_parser(command).parse_args(arguments)
    except SystemExit as stop:
        if stop.code and command in ("check", "compare"):
            from parity.commands.measuring import clear_stale_report

            clear_stale_report(arguments)
        raise


class _Inert(logging.Formatter):
    """A log holds the user's text, which neither a terminal nor a runner may obey."""

    def format(self, record: logging.LogRecord) -> str:
        from parity.report.escape import log_text

        return log_text(super().format(record))


@contextlib.contextmanager
def _logging(*, verbose: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("parity"), logging.StreamHandler()
    handler.setFormatter(_Inert())
    logger.setLevel(logging.INFO if verbose else logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    except ParityError:
        logger.info("The command stopped:", exc_info=True)
        raise
    finally:
        logger.removeHandler(handler)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parse(arguments)
        with _logging(verbose=args.verbose):
            return int(args.run(args))
    except ParityError as error:
        print(f"onnx-parity: {error}", file=sys.stderr)
        if file := os.environ.get(PROBLEM_VARIABLE):
            with contextlib.suppress(OSError):
                Path(file).write_text(str(error), errors="replace")
        return error.exit_code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more on exit.
        return ExitCode.MACHINE
    except KeyboardInterrupt:
        print("onnx-parity: interrupted.", file=sys.stderr)
        return ExitCode.INTERRUPTED
