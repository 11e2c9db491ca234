"""Issues, timelines, labels and an hourly limit for the fake GitHub."""

import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from tests.support.fake_github import REPOSITORY, Reply, error, person

REPORTER = person("reporter")
MAINTAINER = person("maintainer")
STALE_BOT = {"login": "stale[bot]", "id": 7, "type": "Bot"}


def ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")


class FakeIssues:
    def __init__(self, github):
        self.github = github
        self.issues = {}
        self.events = defaultdict(list)
        self.labels = {}
        self._allowance = None
        for verb, template, handler in (
            ("GET", "/issues", self._list),
            ("GET", "/issues/{issue_number}/timeline", self._timeline),
            ("POST", "/issues/{issue_number}/comments", self._comment),
            ("POST", "/issues/{issue_number}/labels", self._add_labels),
            ("DELETE", "/issues/{issue_number}/labels/{name}", self._remove_label),
            ("GET", "/labels/{name}", lambda r: self.labels.get(r.args["name"]) or error(404, "Not Found")),
            ("POST", "/labels", lambda r: Reply(201, self.labels.setdefault(r.body["name"], r.body))),
        ):
            github.route(verb, template, self._limited(handler))

    def open(self, *said, days=90, **fields):
        """An issue opened that long ago, on which the reporter said these things a day later."""
        number = len(self.issues) + 1
        self.issues[number] = {
            "number": number,
            "state": "open",
            "title": "Outputs differ",
            "body": "The exported model gives other numbers.",
            "user": REPORTER,
            "labels": [],
            "html_url": f"https://github.example/{REPOSITORY}/issues/{number}",
            "created_at": ago(days),
            "updated_at": ago(days),
        } | fields
        for body in said:
            self.say(number, body, days=days - 1)
        return number

    def say(self, number, body, user=REPORTER, days=0):
        association = "MEMBER" if user == MAINTAINER else "NONE"
        when = self._touch(number, days)
        return self.github.add_comment(
            number, body, user, author_association=association, created_at=when, updated_at=when
        )

    def happen(self, number, event, actor=MAINTAINER, days=0, **fields):
        self.events[number].append({"event": event, "actor": actor, "created_at": self._touch(number, days), **fields})

    def label(self, number, name, actor=MAINTAINER, days=0):
        self.issues[number]["labels"].append({"name": name})
        self.happen(number, "labeled", actor, days, label={"name": name, "color": "ededed"})

    def unlabel(self, number, name, actor=MAINTAINER, days=0):
        self.issues[number]["labels"].remove({"name": name})
        self.happen(number, "unlabeled", actor, days, label={"name": name, "color": "ededed"})

    def pull_request(self, number, body, merged_days=60, repository=REPOSITORY):
        """A pull request that mentions the issue. It is not merged if `merged_days` is None."""
        pull = {
            "title": "Handle the edge case",
            "body": body,
            "user": MAINTAINER,
            "repository_url": f"https://api.github.example/repos/{repository}",
            "html_url": f"https://github.example/{repository}/pull/9000",
            "pull_request": {"merged_at": None if merged_days is None else ago(merged_days)},
        }
        self.happen(number, "cross-referenced", days=70, source={"type": "issue", "issue": pull})

    def with_label(self, name="reported-resolved"):
        return {number for number, issue in self.issues.items() if {"name": name} in issue["labels"]}

    def new_hour(self, allowance):
        self._allowance = allowance

    def _touch(self, number, days):
        when = ago(days)
        self.issues[number]["updated_at"] = max(self.issues[number]["updated_at"], when)
        return when

    def _limited(self, handler):
        def limited(request):
            if self._allowance is None:
                return handler(request)
            spent = self._allowance == 0
            self._allowance = max(self._allowance - 1, 0)
            self.github.headers = {
                "x-ratelimit-remaining": self._allowance,
                "x-ratelimit-reset": int(time.time()) + 3000,
            }
            return error(403, "API rate limit exceeded") if spent else handler(request)

        return limited

    def _list(self, request):
        assert request.query["state"] == "open"
        return [issue | {"comments": len(self.github.comments[number])} for number, issue in self.issues.items()]

    def _timeline(self, request):
        number = request.args["issue_number"]
        comments = [
            comment | {"event": "commented", "actor": comment["user"]} for comment in self.github.comments[number]
        ]
        return sorted(comments + self.events[number], key=lambda event: event["created_at"])

    def _comment(self, request):
        return Reply(201, self.say(request.args["issue_number"], request.body["body"], self.github.author))

    def _add_labels(self, request):
        number = request.args["issue_number"]
        for name in request.body["labels"]:
            assert name in self.labels
            self.label(number, name, self.github.author)
        return self.issues[number]["labels"]

    def _remove_label(self, request):
        number = request.args["issue_number"]
        self.unlabel(number, request.args["name"], self.github.author)
        return self.issues[number]["labels"]
