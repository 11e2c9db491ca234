"""The Action under `act`, in repositories as people keep them. The model is a bare file, which needs no torch."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.act import act
from tests.support.fake_github import REPOSITORY, FakeGitHub
from tests.support.fake_pull import FakePull
from tests.support.repos import Repo
from tests.support.runtimes import write_graph

WORKFLOW = """
name: CI
on: [pull_request, push]
jobs:
  parity:
    runs-on: gpu
    strategy: {strategy}
    steps:
      - run: cp -a "$CHECKOUT/." .
      - uses: org/onnx-parity-action@v1
        with: {inputs}
      - run: {after}
"""
CONFIG = """\
providers: [emulated]
precisions: [fp16]
search: false
paths: [models]
models:
  net:
    export: models/net.onnx
    inputs: {x: {range: [%d, 400]}}
"""
PROJECT = """
[project]
name = "net"
version = "1"
requires-python = ">=3.11,<3.13"
dependencies = ["numpy==1.26.4"]
[tool.poetry]
package-mode = false
"""


def graph(folder, op):
    """Wrong in fp16 if `op` is Mul."""
    text = f"(float[64] x) => (float[64] y) {{ [a] s = {op}(x, x) [b] r = Sqrt(s) y = Neg(r) }}"
    return write_graph(folder / "net.onnx", text).read_bytes()


@pytest.fixture
def hub(tmp_path):
    """A repository, its pull request on the fake GitHub, and runs of its workflow."""
    with FakeGitHub() as github:
        remote = FakePull(github)

        class Hub:
            comments, pull = github.comments[remote.number], remote

            def create(self, files=(), strategy=None, after="true", op="Add", **inputs):
                inputs = json.dumps({"runtime": "host", "gpus": "none"} | inputs)
                workflow = WORKFLOW.format(inputs=inputs, strategy=json.dumps(strategy or {}), after=json.dumps(after))
                own = {".github/workflows/ci.yml": workflow, "onnx-parity.yml": CONFIG % 300}
                self.origin = Repo.create(
                    tmp_path / "origin", own | {"models/net.onnx": graph(tmp_path, op), **dict(files)}
                )

            def run(self, files):
                pull = self.origin.pull_request(files, number=remote.number)
                remote.head = pull.head
                return act(tmp_path, self.origin.checkout(tmp_path / pull.merge, pull.merge), pull, github)

            def push(self):
                before, after = self.origin.sha(), self.origin.commit({"models/notes": "new"})
                repository = {"full_name": REPOSITORY, "default_branch": "main"}
                payload = {"ref": "refs/heads/main", "before": before, "after": after, "repository": repository}
                checkout = self.origin.checkout(tmp_path / after, after)
                return act(tmp_path, checkout, None, github, event="push", payload=payload)

        yield Hub()


def uploaded(tmp_path, name="onnx-parity-report"):
    return json.loads((tmp_path / "results" / name / "report.json").read_text())


def locked(folder, tool):
    (folder / "project").mkdir()
    (folder / "project/pyproject.toml").write_text(PROJECT)
    subprocess.run([sys.executable, "-m", "venv", folder / "tools"], check=True)
    subprocess.run([folder / "tools/bin/pip", "install", "--quiet", tool], check=True)
    flags = ["--native-tls"] * (tool == "uv")
    subprocess.run([folder / "tools/bin" / tool, "lock", *flags], cwd=folder / "project", check=True)
    return {name: (folder / "project" / name).read_text() for name in ("pyproject.toml", f"{tool}.lock")}


@pytest.mark.parametrize("tool", ["pip", *(pytest.param(each, marks=pytest.mark.slow) for each in ("uv", "poetry"))])
def test_the_check_is_of_the_repositorys_own_versions(hub, tmp_path, tool):
    tools = f'export PATH="$PATH:{tmp_path}/tools/bin"'
    install, python = {
        "pip": (
            "python3 -m venv --without-pip env; pip --python env/bin/python install -qr requirements.txt",
            "env/bin",
        ),
        "uv": (f"{tools}; uv sync --locked --native-tls", ".venv/bin"),
        "poetry": (f"{tools}; poetry install", "$HOME/.cache/pypoetry/virtualenvs/net-*/bin"),
    }[tool]
    files = {"requirements.txt": "numpy==1.26.4"} if tool == "pip" else locked(tmp_path, tool)
    untouched = "import importlib.util as u, numpy; assert numpy.__version__ == '1.26.4' and not u.find_spec('onnx')"
    hub.create(files, after=f'{python}/python -c "{untouched}"', install=install)

    done = hub.run({"models/notes": "new"})

    assert done.returncode == 0, done.stdout
    versions = uploaded(tmp_path)["environment"]["versions"]
    assert (versions["numpy"], "torch" in versions) == ("1.26.4", False)
    assert ["✅ ONNX parity: 1 cell passes" in each["body"] for each in hub.comments] == [True]


@pytest.mark.slow
def test_two_legs_keep_two_comments_and_one_takes_over_the_comment_of_an_older_release(hub, tmp_path):
    matrix = {"fail-fast": False, "max-parallel": 1, "matrix": {"precision": ["fp16", "bf16"]}}
    hub.create(strategy=matrix, precisions="${{ matrix.precision }}")
    old = {"id": 1, "user": hub.pull.github.author, "body": "<!-- onnx-parity id=default commit= run=0 -->\nOld."}
    hub.comments.append(old)

    done = hub.run({"models/net.onnx": graph(tmp_path, "Mul")})

    legs = {re.search(r"parity\S* \((\w+)\)", each["body"])[1]: each["body"] for each in hub.comments}
    assert (len(hub.comments), old["body"]) == (2, legs["fp16"]), done.stdout
    assert "❌" in legs["fp16"].splitlines()[1] and "✅" in legs["bf16"].splitlines()[1]
    assert (tmp_path / "results/onnx-parity-report.html").read_text().startswith("<!doctype html>")


def test_a_failing_install_is_explained_and_an_untouched_model_needs_none(hub):
    hub.create(install="echo fetching; pip install --no-index -r absent.txt")
    done = hub.run({"README.md": "Only words."})
    assert (done.returncode, "fetching\n" in done.stdout) == (0, False), done.stdout
    assert "✅ ONNX parity: no model is touched" in hub.comments[0]["body"]

    assert hub.run({"models/notes": "new"}).returncode
    (comment,) = hub.comments
    assert "absent.txt" in comment["body"] and "Mend the input `install`" in comment["body"]


@pytest.mark.slow
def test_a_later_job_on_an_empty_runner_has_the_default_branchs_record(hub, tmp_path):
    hub.create({"requirements.txt": "one"}, op="Mul", **{"github-cache": "true"})
    done = hub.push()
    assert done.returncode == 0, done.stdout
    (saved,) = (tmp_path / "results").glob("*.tar")
    shutil.rmtree(tmp_path / "home/.cache/onnx-parity")

    done = hub.run({"requirements.txt": "two"})

    (cell,) = uploaded(tmp_path)["cells"]
    assert (done.returncode, cell["status"], cell["change"]) == (0, "fail", "unchanged"), done.stdout
    assert "run" in cell["reused"]
    assert list((tmp_path / "results").glob("*.tar")) == [saved]


def test_the_fix_is_suggested_and_a_label_accepts_the_regression(hub, tmp_path):
    before, after = CONFIG.replace("%d, 400", "1, 9"), CONFIG % 300
    hub.create({"onnx-parity.yml": before}, op="Mul")
    hub.pull.change("onnx-parity.yml", before, after)
    assert hub.run({"onnx-parity.yml": after}).returncode
    assert "adds the label `parity-accepted`" in hub.comments[0]["body"]
    (remark,) = hub.pull.review_comments
    assert remark["body"].endswith(
        f"```suggestion\n{after.splitlines()[remark['line'] - 1]}\n    keep_fp32: [a, b]\n```"
    )

    hub.pull.labels.append("Parity-Accepted")
    done = hub.run({"README.md": "Later."})
    assert done.returncode == 0, done.stdout
    assert re.search(r"⚠️ ONNX parity: 1 regression.* \(accepted by a label\)", hub.comments[0]["body"])
