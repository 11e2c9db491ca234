"""`onnx-parity comment`: put a report on its pull request and in the job summary."""

import argparse
import os
import re
from pathlib import Path

from parity.core.event import Event, read_event
from parity.core.report import Report
from parity.errors import ExitCode, GitHubError, UsageError
from parity.gate.states import CellState, state_of
from parity.github import target
from parity.github.client import Client, Rejected, Settings
from parity.github.comment import TEXT_LIMIT, Comment
from parity.github.diff import Diff
from parity.github.findings import annotate, findings
from parity.github.review import Review
from parity.github.workflow import ID_PATTERN, SUMMARY_BYTES, Workflow
from parity.report.load import load_report
from parity.report.markdown import render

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


def run(args: argparse.Namespace) -> int:
    """Exits with 0 once the report is shown, whatever its verdict: the gate is `check`'s or `merge`'s."""
    report = load_report(args.report)
    workflow = Workflow(os.environ)
    event = read_event(os.environ) or Event("", {})
    link = args.artifact_url or event.text("workflow_run", "html_url")

    # First all that needs no network, so that GitHub failing loses nothing.
    summarized = workflow.add_summary(render(report, limit=SUMMARY_BYTES - 1024, artifact_url=link))
    workflow.set_outputs(_outputs(report))
    if workflow.active or summarized:
        annotate(workflow, report)
    if args.when == "never":
        return ExitCode.PASS

    number = args.pr or target.own_number(event, os.environ)
    if not number and not target.follows_pull_request(event):
        if not event.name or event.name.startswith("pull_request"):
            raise UsageError("No pull request to comment on. Pass --pr NUMBER, or set GITHUB_EVENT_PATH to its event.")
        print(f"No comment: this `{event.name}` run has no pull request.")
        return ExitCode.PASS
    try:
        with Client(Settings.from_environ(os.environ), "pull-requests: write") as client:
            if number := number or target.followed_number(client, event, report.base.ref if report.base else None):
                _post(target.PullRequest(client, number), report, link, event, args)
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
    return ExitCode.PASS


def _post(pull: target.PullRequest, report: Report, link: str | None, event: Event, args: argparse.Namespace) -> None:
    workflow = Workflow(os.environ)
    measured = target.measuring_run(event, os.environ, report.head.commit)
    comment = Comment(pull, args.id, measured)
    text = render(report, limit=TEXT_LIMIT, artifact_url=link)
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
    if args.no_review or not measured.commit or not (existing or findings(report)):
        return
    try:
        if pull.head in ("", measured.commit):
            diff = Diff(pull, _checkout() if event.name == "pull_request" else None)
            Review(pull, args.id, measured.commit, report).update(diff)
    except GitHubError as error:
        workflow.say("warning", f"The comment is posted, but the review comments are not up to date. {error}")


def _has_news(report: Report) -> bool:
    changed = any(cell.change not in (None, "unchanged") and cell.status != "skipped" for cell in report.cells)
    failing = any(cell.failing and cell.change is None for cell in report.cells)
    return changed or failing or report.verdict == "fail" or bool(report.notices)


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
