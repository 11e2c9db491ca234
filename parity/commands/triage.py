"""`onnx-parity triage`: label stale issues that were reported as resolved."""

import argparse
import json
import os
from pathlib import Path

from parity.errors import ExitCode
from parity.github.client import Client, Settings
from parity.github.workflow import Workflow
from parity.triage import summary
from parity.triage.issues import Filter
from parity.triage.judge import judge
from parity.triage.order import starting_point
from parity.triage.saved import load_threads
from parity.triage.sweep import Options, Sweep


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
    if args.threads:
        _judge_saved(args.threads)
    else:
        _sweep(args)
    return ExitCode.PASS


def _judge_saved(path: Path) -> None:
    for name, thread in load_threads(path):
        verdict = judge(thread)
        line = json.dumps({"id": name, "resolved": verdict.resolved, "evidence": verdict.sentence})
        print(line.replace("##[", "##\\u005b"))  # The same JSON, which GitHub's runner will not obey.


def _sweep(args: argparse.Namespace) -> None:
    options = Options(
        label=args.label,
        days=args.days,
        comment=args.comment,
        dry_run=args.dry_run,
        labels=Filter(args.only_labels, args.except_labels),
        milestones=Filter(args.only_milestones, args.except_milestones),
        assignees=Filter(args.only_assignees, args.except_assignees),
    )
    with Client(Settings.from_environ(os.environ), "issues: write") as client:
        outcome = Sweep(client, options).run(starting_point(os.environ.get("GITHUB_RUN_NUMBER", "")))
    print("\n".join(summary.log_lines(outcome, options)))
    workflow = Workflow(os.environ)
    workflow.add_summary(summary.markdown(outcome, options))
    if outcome.failure:
        raise outcome.failure
    if outcome.not_reached:
        workflow.say(
            "notice",
            f"The token's rate limit left {outcome.not_reached} issues not reached. The next run starts elsewhere.",
        )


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
