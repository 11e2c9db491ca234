import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from parity import cli
from parity.github import client
from tests.support.fake_github import FakeGitHub
from tests.support.fake_pull import FakePull


@dataclass
class Job:
    """Runs `onnx-parity comment` as a workflow's step would."""

    github: FakeGitHub
    pull: FakePull
    folder: Path
    monkeypatch: pytest.MonkeyPatch

    def comment(self, report, *flags, commit=None, name="pull_request", payload=None, **variables):
        if payload is None:
            payload = {"pull_request": {"number": self.pull.number, "head": {"sha": commit or self.pull.head}}}
        (self.folder / "report.json").write_text(report if isinstance(report, str) else report.to_json())
        (self.folder / "event.json").write_text(json.dumps(payload))
        for file in ("summary", "outputs"):
            (self.folder / file).write_text("")
        environ = {
            **self.github.environ(),
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary"),
            "GITHUB_OUTPUT": str(self.folder / "outputs"),
            **variables,
        }
        with self.monkeypatch.context() as patch:
            for key in [key for key in os.environ if key.startswith(("GITHUB_", "GH_"))]:
                patch.delenv(key)
            for key, value in environ.items():
                patch.setenv(key, value)
            patch.setattr(client, "FIRST_BACKOFF", 0)
            patch.chdir(self.folder)
            return cli.main(["comment", "report.json", *flags])

    @property
    def bodies(self):
        return [comment["body"] for comment in self.github.comments[self.pull.number]]

    @property
    def summary(self):
        return (self.folder / "summary").read_text()

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in (self.folder / "outputs").read_text().splitlines())


@pytest.fixture
def job(tmp_path, monkeypatch):
    with FakeGitHub() as github:
        yield Job(github, FakePull(github), tmp_path, monkeypatch)
