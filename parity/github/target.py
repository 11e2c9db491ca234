"""Which pull request a report belongs to, and at which commit. All of it comes from the event, never the report."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from parity.core.event import Event
from parity.github.client import Client, Json, Rejected


@dataclass(frozen=True)
class Run:
    """The workflow run that measured."""

    commit: str = ""
    """The pull request's head, not the test merge. Empty when it is not known."""
    number: int = 0
    """GitHub's run id, which grows with time and stays the same in a rerun. 0 when it is not known."""


class PullRequest:
    def __init__(self, client: Client, number: int) -> None:
        self.client = client
        self.number = number

    @cached_property
    def _now(self) -> Json:
        with contextlib.suppress(Rejected):
            return self.client.get(f"/pulls/{self.number}")
        return {}

    @property
    def head(self) -> str:
        """The head commit now, which may be newer than the event's. Empty where GitHub will not say."""
        return _commit(field(self._now, "head", "sha"))

    @property
    def labels(self) -> list[str] | None:
        """Those that it has now: a rerun's event is as old as the first run. None where GitHub will not say."""
        return label_names(self._now.get("labels"))


def label_names(labels: object) -> list[str] | None:
    return [str(field(each, "name")) for each in labels] if isinstance(labels, list) else None


def queued_number(event: Event) -> int:
    """The pull request that a merge queue's run is for, or 0."""
    found = re.search(r"/pr-(\d+)-\w+$", event.text("merge_group", "head_ref") or "")
    return _whole(found and found[1])


def field(reply: Json, *keys: str) -> object:
    return Event("", reply).get(*keys)


def measuring_run(event: Event, environ: Mapping[str, str], reported_commit: str | None) -> Run:
    if event.name == "workflow_run":
        return Run(_commit(event.get("workflow_run", "head_sha")), _whole(event.get("workflow_run", "id")))
    commit = event.get("pull_request", "head", "sha") or reported_commit
    return Run(_commit(commit), _whole(environ.get("GITHUB_RUN_ID")))


def own_number(event: Event, environ: Mapping[str, str]) -> int:
    """The number of the pull request that started this run, or 0."""
    ref = re.fullmatch(r"refs/pull/(\d+)/\w+", environ.get("GITHUB_REF", ""))
    return _whole(event.get("pull_request", "number") or event.get("number") or (ref and ref[1]))


def follows_pull_request(event: Event) -> bool:
    cause = event.text("workflow_run", "event") or "pull_request"
    return event.name == "workflow_run" and cause.startswith("pull_request")


def followed_number(client: Client, event: Event, base_branch: str | None) -> int:
    """For `workflow_run`: the open pull request whose head the finished run measured, or 0.

    One branch can have several, into different bases. Only among those does the report's `base_branch` choose.
    """
    commit, branch = event.text("workflow_run", "head_sha"), event.text("workflow_run", "head_branch")
    source = event.text("workflow_run", "head_repository", "full_name")
    owner = event.text("workflow_run", "head_repository", "owner", "login") or (source or "").partition("/")[0]
    # The payload lists none for a fork, or else the pull requests into the fork.
    pulls = [
        pull
        for pull in event.get("workflow_run", "pull_requests") or []
        if source in (None, client.settings.repository)
        and field(pull, "base", "repo", "id") == field(pull, "head", "repo", "id")
    ] or [
        pull
        for pull in client.items("/pulls", {"state": "open", "head": f"{owner}:{branch}"})
        if field(pull, "head", "sha") == commit
        and field(pull, "head", "ref") in (None, branch)
        and (source is None or field(pull, "head", "repo", "full_name") in (None, source))
    ]
    pulls.sort(key=lambda pull: field(pull, "base", "ref") != base_branch)
    return _whole(pulls[0].get("number")) if pulls else 0


def _commit(value: object) -> str:
    return value if isinstance(value, str) and re.fullmatch(r"\w{1,64}", value, re.ASCII) else ""


def _whole(value: object) -> int:
    return int(str(value)) if re.fullmatch(r"[0-9]{1,20}", str(value)) else 0
