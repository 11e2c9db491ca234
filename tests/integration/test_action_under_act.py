"""The real action.yml under `act`, with real git, torch and ONNX Runtime, against the fake GitHub."""

import json

import pytest

from tests.support.act import UPLOAD, act
from tests.support.fake_github import TOKEN, FakeGitHub
from tests.support.fake_issues import FakeIssues
from tests.support.fake_pull import FakePull
from tests.support.reports import cell, report
from tests.support.repos import Repo
from tests.support.runtimes import require_provider
from tests.support.tools import ROOT

WORKFLOW = """
on: pull_request
jobs:
  parity:
    runs-on: gpu
    env:
      GITHUB_TOKEN: ${{ github.token }}
    steps:
      # act's own stand-in for actions/checkout leaves out .git.
      - run: cp -a "$CHECKOUT/." .
      - id: parity
        uses: org/onnx-parity-action@v1
        with:
          runtime: host
          gpus: none
          install: echo "The environment:" && env && cat .git/config
      - if: always()
        run: cmp parity-report/report.json "${{ steps.parity.outputs.report }}"
      - if: always()
        run: echo "${{ steps.parity.outputs.verdict }} ${{ steps.parity.outputs.regressions }}" >"$RESULTS/outputs"
"""
CONFIG = """
providers: [cpu]
precisions: [fp32]
models:
  net:
    factory: net.py:Net
    export: torchscript
    inputs:
      x: {shape: [batch, 8]}
"""
MODEL = """\
import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(8, 4)

    def forward(self, x):
        return self.linear(x / {scale})
"""
# Tracing turns a Python number into a constant, which is right only for the export example.
RIGHT, WRONG, MENDED = (MODEL.format(scale=scale) for scale in ("2", "float(x.abs().max())", "x.abs().max()"))


def test_a_regression_and_then_its_mending_share_one_comment(tmp_path):
    files = {".github/workflows/parity.yml": WORKFLOW, "onnx-parity.yml": CONFIG, "net.py": RIGHT}
    origin = Repo.create(tmp_path / "origin", files)
    with FakeGitHub() as github:
        remote = FakePull(github)

        def push(model):
            pull = origin.pull_request({"net.py": model}, number=remote.number)
            remote.head = pull.head
            remote.change("net.py", RIGHT, model)
            checkout = origin.checkout(tmp_path / pull.merge, pull.merge)
            checkout.git("config", "http.https://github.com/.extraheader", f"AUTHORIZATION: basic {TOKEN}")
            assert checkout.git("rev-list", "--count", "HEAD") == "1"
            done = act(tmp_path, checkout, pull, github)
            assert "The environment:" in done.stdout and TOKEN not in done.stdout, done.stdout
            written = json.loads((tmp_path / "results/onnx-parity-report/report.json").read_text())
            assert written["cells"], done.stdout
            assert (written["head"]["commit"], written["base"]["commit"]) == (pull.head, pull.base), done.stdout
            return done, (tmp_path / "results/outputs").read_text().split()

        done, outputs = push(WRONG)
        assert (done.returncode, outputs) == (1, ["fail", "1"]), done.stdout
        [comment] = github.comments[remote.number]
        assert "❌ ONNX parity: 1 regression" in comment["body"]
        assert "https://github.example/artifacts/1" in comment["body"]
        [remark] = remote.review_comments
        assert (remark["path"], remark["line"]) == ("net.py", len(WRONG.splitlines()))
        assert f"file=net.py,line={remark['line']}," in done.stdout

        done, outputs = push(MENDED)
        assert (done.returncode, outputs) == (0, ["pass", "0"]), done.stdout
        assert github.comments[remote.number] == [comment]
        assert "✅ ONNX parity" in comment["body"]
        assert remote.review_comments == [remark] and "**Fixed.**" in remark["body"]


@pytest.mark.slow
def test_a_kernels_fault_is_put_down_to_the_provider_on_a_runner_with_no_gpu(tmp_path):
    require_provider("webgpu")
    config = "models: {net: {factory: net.py:build, export: torchscript, inputs: {image: [1, 3, 256, 256]}}}"
    faulty = (ROOT / "tests/cases/backends/large_mean.py").read_text()
    workflow = WORKFLOW.replace("gpus: none", "providers: emulated,webgpu\n          precisions: fp16")
    files = {".github/workflows/parity.yml": workflow, "onnx-parity.yml": config}
    origin = Repo.create(tmp_path / "origin", files | {"net.py": faulty.replace("fixed=False", "fixed=True")})
    with FakeGitHub() as github:
        remote = FakePull(github)
        pull = origin.pull_request({"net.py": faulty}, number=remote.number)
        remote.head = pull.head
        done = act(tmp_path, origin.checkout(tmp_path / "work", pull.merge), pull, github)

        assert done.returncode == 1, done.stdout
        [comment] = github.comments[remote.number]
        lead = comment["body"].partition("<details>")[0]
        wanted = ["1 regression", "webgpu · fp16**, provider fault", "`ReduceMean`", "keep_fp32: [squeeze]"]
        assert [phrase for phrase in wanted if phrase not in lead] == [], lead


def test_a_failed_upload_loses_neither_the_comment_nor_the_verdict(tmp_path):
    workflow = WORKFLOW.replace("runtime: host", "mode: merge").replace("gpus: none", "reports: report.json")
    files = {".github/workflows/parity.yml": workflow, "report.json": report(cell()).to_json()}
    origin = Repo.create(tmp_path / "origin", files)
    pull = origin.pull_request({"notes": ""}, number=7)
    with FakeGitHub() as github:
        broken = UPLOAD.replace("cp -rT", "false").replace("https://github.example/artifacts/1", "")
        done = act(tmp_path, origin.checkout(tmp_path / "work", pull.merge), pull, github, broken)
        assert done.returncode == 0, done.stdout
        assert ["✅ ONNX parity" in comment["body"] for comment in github.comments[7]] == [True]
        assert not (tmp_path / "results/onnx-parity-report").exists()


def test_triage_mode_labels_a_resolved_issue(tmp_path):
    workflow = (ROOT / "examples/workflows/triage.yml").read_text().replace("ubuntu-latest", "gpu")
    origin = Repo.create(tmp_path / "origin", {".github/workflows/triage.yml": workflow})
    with FakeGitHub() as github:
        issues = FakeIssues(github)
        solved, _ = issues.open("Upgrading fixed it, thanks."), issues.open("Thanks, I will try that tomorrow.")
        done = act(tmp_path, origin, None, github, event="schedule", payload={"schedule": "23 4 * * *"})
        assert (done.returncode, issues.with_label()) == (0, {solved}), done.stdout
