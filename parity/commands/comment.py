"""`onnx-parity comment`: put a report on its pull request and in the job summary."""

import argparse
import contextlib
import os
import re
from pathlib import Path

from parity import gate
from parity.core.event import Event, read_event
from parity.core.report import Report
from parity.errors import ExitCode, GitHubError, ParityError, UsageError
from parity.gate.decision import accepted
from parity.gate.states import CellState, state_of
from parity.github import target
from parity.github.client import Client, Rejected, Settings
from parity.github.comment import TEXT_LIMIT, Comment
from parity.github.diff import Diff
from parity.github.findings import annotate, broken_here, digest
from parity.github.markers import Sender
from parity.github.review import Review
from parity.github.workflow import ID_PATTERN, SUMMARY_BYTES, Workflow
from parity.report.load import load_report
from parity.report.markdown import Posting, render

_REGRESSIONS = (CellState.REGRESSED, CellState.NEW_FAILURE, CellState.FAILING_WORSE, CellState.LOST)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", type=Path, metavar="REPORT.json", help="what `check` or `merge` wrote")
    parser.add_argument(
        "--when",
        choices=("always", "on-change", "never"),
        default="always",
        help="when to start a comment; on-change keeps an existing one up to date (default: %(default)s)",
    )
    parser.add_argument("--id", type=_id, default="default", help="tells apart several checks of one pull request")
    parser.add_argument("--pr", type=_number, metavar="NUMBER", help="the pull request (default: the event's)")
    parser.add_argument("--no-review", action="store_true", help="leave no review comments on lines")
    parser.add_argument("--artifact-url", metavar="URL", help="where the comment links for the full report")
    parser.add_argument("--html-url", metavar="URL", help="where report.html opens by itself")
    parser.add_argument("--leg", default="", metavar="NAME", help="the job, which then has comments of its own")
    parser.add_argument("--leg-index", type=int, metavar="N", help="its place in a matrix, from 0")
    parser.add_argument("--accept-label", default="", metavar="LABEL", help="on the pull request, it accepts failures")
    parser.add_argument("--gate", action="store_true", help="exit with the gate's code, the label included")


def run(args: argparse.Namespace) -> int:
    """Exits with 0 once the report is shown, whatever its verdict, unless `--gate` asks for that."""
    event, stored = read_event(os.environ) or Event("", {}), load_report(args.report)
    report = accepted(stored, None)
    can_accept = bool(args.accept_label and accepted(stored, args.accept_label).accepted)
    if can_accept and args.accept_label.casefold() in map(str.casefold, _labels(args, event, report)):
        report = accepted(stored, args.accept_label)
    hint = args.accept_label if can_accept and not report.accepted and event.name != "push" else ""
    _publish(report, args, event, Posting(args.leg, args.html_url, hint))
    return gate.exit_code(report) if args.gate else ExitCode.PASS


def _labels(args: argparse.Namespace, event: Event, report: Report) -> list[str]:
    number = args.pr or target.own_number(event, os.environ) or target.queued_number(event)
    if number or target.follows_pull_request(event):
        with (
            contextlib.suppress(ParityError),
            Client(Settings.from_environ(os.environ), "pull-requests: read") as client,
        ):
            number = number or target.followed_number(client, event, report.base.ref if report.base else None)
            if number and (labels := target.PullRequest(client, number).labels) is not None:
                return labels
    return target.label_names(event.get("pull_request", "labels")) or []


def _publish(report: Report, args: argparse.Namespace, event: Event, posting: Posting) -> None:
    workflow = Workflow(os.environ)
    link = args.artifact_url or event.text("workflow_run", "html_url")

    # First what needs no network, so that GitHub failing loses nothing.
    summarized = workflow.add_summary(render(report, limit=SUMMARY_BYTES - 1024, artifact_url=link, posting=posting))
    workflow.set_outputs(_outputs(report))
    if workflow.active or summarized:
        annotate(workflow, report)
    if args.when == "never":
        return

    number = args.pr or target.own_number(event, os.environ)
    if not number and not target.follows_pull_request(event):
        if not event.name or event.name.startswith("pull_request"):
            raise UsageError("No pull request to comment on. Pass --pr NUMBER, or set GITHUB_EVENT_PATH to its event.")
        print(f"No comment: this `{event.name}` run has no pull request.")
        return
    try:
        with Client(Settings.from_environ(os.environ), "pull-requests: write") as client:
            if number := number or target.followed_number(client, event, report.base.ref if report.base else None):
                text = render(report, limit=TEXT_LIMIT, artifact_url=link, posting=posting)
                _post(target.PullRequest(client, number), report, text, event, args)
            else:
                print("No comment: no open pull request has the measured commit as its head.")
    except Rejected as error:
        if error.status != 403 or not summarized:
            raise
        workflow.say(
            "warning",
            f"The report is in the job summary only. {error} A run for a fork or for Dependabot cannot have that "
            "permission: post its report from a `workflow_run` job.",
        )


def _post(pull: target.PullRequest, report: Report, text: str, event: Event, args: argparse.Namespace) -> None:
    workflow = Workflow(os.environ)
    measured = target.measuring_run(event, os.environ, report.head.commit)
    sender = Sender(args.id, digest(args.leg) if args.leg else "", args.leg_index)
    comment = Comment(pull, sender, measured)
    if report.incomplete and measured.commit and pull.head not in ("", measured.commit):
        print("No comment: this run did not finish, and the pull request has moved on.")
        return
    if not (existing := comment.find()):
        if args.when == "on-change" and not _has_news(report):
            print("No comment: nothing changed.")
            return
        url = comment.start(text)
        existing = comment.give_way()
    if existing:
        if comment.is_newer(existing):
            print("The comment is about a newer commit, and was left as it is.")
            return
        url = comment.edit(existing, text)
    print(f"{'Updated the comment' if existing else 'Commented'} on pull request {pull.number}.")
    workflow.set_outputs({"comment-url": url})
    if args.no_review or not measured.commit or not (existing or any(cell.diagnosis for cell in broken_here(report))):
        return
    try:
        if pull.head in ("", measured.commit):
            diff = Diff(pull, _checkout() if event.name == "pull_request" else None)
            Review(pull, sender, measured.commit, report).update(diff)
    except GitHubError as error:
        workflow.say("warning", f"The comment is posted, but the review comments are not up to date. {error}")


def _has_news(report: Report) -> bool:
    changed = any(cell.change not in (None, "unchanged") and cell.status != "skipped" for cell in report.cells)
    failing = any(cell.failing and cell.change is None for cell in report.cells)
    return changed or failing or report.verdict == "fail" or bool(report.notices or report.accepted)


def _outputs(report: Report) -> dict[str, object]:
    return {
        "verdict": report.verdict,
        "cells": len(report.cells),
        "passed": sum(cell.status == "pass" for cell in report.cells),
        "failed": sum(cell.failing and not cell.unfinished for cell in report.cells),
        "regressions": sum(state_of(cell) in _REGRESSIONS for cell in report.cells),
    }


def _checkout() -> Path | None:
    return next((folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists()), None)


def _id(text: str) -> str:
    if not re.fullmatch(ID_PATTERN, text):
        raise argparse.ArgumentTypeError("use up to 64 letters, digits, dots, hyphens and underscores")
    return text


def _number(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a pull request's number")
    return int(text)
