"""`onnx-parity triage`: label stale issues that were reported as resolved."""

import argparse
import json
from pathlib import Path

from parity.errors import ExitCode, UsageError
from parity.triage.judge import judge
from parity.triage.saved import load_threads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="list what would change, and change nothing")
    parser.add_argument("--threads", type=Path, metavar="FILE.jsonl", help="judge saved threads offline instead")
    parser.add_argument("--days", type=_days, default=30, help="days with no person active (default: %(default)s)")
    parser.add_argument("--label", type=_label, default="reported-resolved", help="the label (default: %(default)s)")
    parser.add_argument("--comment", action="store_true", help="also leave one comment that links the evidence")
    for plural in ("labels", "milestones", "assignees"):
        for side, verb in (("only", "look only at"), ("except", "leave out")):
            parser.add_argument(
                f"--{side}-{plural}",
                type=_names,
                default=frozenset(),
                metavar="A,B",
                help=f"{verb} issues with one of these {plural}; * means any",
            )


def run(args: argparse.Namespace) -> int:
    if not args.threads:
        raise UsageError("Pass --threads FILE.jsonl.")
    for name, thread in load_threads(args.threads):
        verdict = judge(thread)
        print(json.dumps({"id": name, "resolved": verdict.resolved, "evidence": verdict.sentence}))
    return ExitCode.PASS


def _days(text: str) -> int:
    if not text.strip().isdecimal() or int(text) > 36500:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 36500")
    return int(text)


def _label(text: str) -> str:
    if not 1 <= len(text.strip()) <= 50:
        raise argparse.ArgumentTypeError("GitHub allows a label 1 to 50 characters")
    return text.strip()


def _names(text: str) -> frozenset[str]:
    names = (name.strip().casefold() for line in text.splitlines() for name in line.split(","))
    return frozenset(filter(None, names))
