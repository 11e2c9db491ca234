"""`check` against a base, on real repositories. Each run holds many models, since starting one is what costs."""

import json
import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.support import checks
from tests.support.repos import GIT_ENV, Repo
from tests.support.tools import ROOT

NET = """
import torch

class Net(torch.nn.Module):
    '''`fault` is added only while exporting, so it is the graph's relative error.'''

    def __init__(self, fault=0.0, scale=1.0):
        super().__init__()
        self.fault, self.scale = fault, scale
        self.linear = torch.nn.Linear(4, 3)

    def forward(self, x):
        return self.linear(x) * self.scale * (1 + self.fault if torch.jit.is_tracing() else 1)
"""
SETTINGS = {"providers": ["cpu"], "precisions": ["fp32"], "export": "torchscript", "search": False}
INPUTS = {"x": {"shape": [2, 4]}}


def model(factory="net.py:Net", inputs=INPUTS, outputs=None, **kwargs):
    return {"factory": factory, "inputs": dict(inputs), "kwargs": kwargs, "outputs": outputs or {}}


def config(**models):
    return yaml.safe_dump(json.loads(json.dumps(SETTINGS | {"models": models})))


def factory(body):
    return f"from net import Net\n\ndef build():\n    {body}\n"


@dataclass
class Run:
    code: int
    report: dict
    comment: str

    def cell(self, name):
        [cell] = [cell for cell in self.report["cells"] if cell["model"] == name]
        return cell

    def outcome(self, name):
        return self.cell(name)["status"], self.cell(name)["change"]

    def notices(self, kind):
        return {notice["model"]: notice["text"] for notice in self.report["notices"] if notice["kind"] == kind}


def check(repo, *arguments, environ=None, python=sys.executable):
    out = repo.path.with_name("report")
    env = {key: value for key, value in os.environ.items() if not key.startswith("GITHUB_")}
    env |= GIT_ENV | {"PYTHONPATH": str(ROOT)} | (environ or {})
    command = [python, "-m", "parity", "check", "--out", out, "--no-cache", "--no-diagnose", *arguments]
    done = subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    return Run(done.returncode, json.loads((out / "report.json").read_text()), (out / "comment.md").read_text())


def editable_python(folder, source):
    """An interpreter with this one's packages, and `source` on its path as an editable install puts it."""
    venv.create(folder, symlinks=True)
    [site] = folder.glob("lib/*/site-packages")
    shared = [entry for entry in sys.path if Path(entry).name == "site-packages"]
    (site / "editable.pth").write_text("\n".join([str(source), *shared]))
    return folder / "bin/python"


@pytest.fixture(scope="module")
def pull_request(tmp_path_factory):
    """One pull request that does everything, checked out as GitHub does it."""
    folder = tmp_path_factory.mktemp("pull")
    same = {
        "old_failure": model(fault=0.1),
        "old_error": model() | {"export": "unfinished.py:export"},
        "generated_code": model("through_generated.py:build"),
        "through_import": model("indirect.py:build"),
        "installed": model("installed.nets:build"),
        "broken_base": model("was_broken.py:build"),
        "downloaded_input": model(inputs={"x": {"file": "downloads/x.npy"}}, fault=0.1),
    }
    base = {
        "net.py": NET,
        "unfinished.py": "def export(model, example, path):\n    raise NotImplementedError('not yet')\n",
        "through_generated.py": factory("from generated import FAULT; return Net(FAULT)"),
        "indirect.py": factory("from settings import FAULT; return Net(FAULT)"),
        "settings.py": "FAULT = 0.0",
        "src/installed/__init__.py": "",
        "src/installed/nets.py": factory("return Net()"),
        "was_broken.py": "def build(:",
        "onnx-parity.yml": config(
            **same,
            worse=model(fault=0.1),
            fixed=model(fault=0.1),
            loosened=model(fault=0.1),
            rescaled=model(),
            removed=model(),
        ),
    }
    head = {
        "unfinished.py": "# Moves the error down a line.\n" + base["unfinished.py"],
        "settings.py": "FAULT = 0.1",
        "src/installed/nets.py": factory("return Net(0.1)"),
        "was_broken.py": factory("return Net(0.1)"),
        "onnx-parity.yml": config(
            **same,
            worse=model(fault=0.5),
            fixed=model(),
            loosened=model(fault=0.1, outputs={"*": {"max_error": 0.5}}),
            rescaled=model(scale=2.0),
            added=model(fault=0.1),
        ),
    }
    origin = Repo.create(folder / "origin", base)
    pull = origin.pull_request(head)
    clone = origin.checkout(folder / "clone", pull.merge)
    clone.write({"generated.py": "FAULT = 0.1"})
    (clone.path / "downloads").mkdir()
    np.save(clone.path / "downloads/x.npy", np.linspace(-1, 1, 8, dtype=np.float32).reshape(2, 4))
    before = clone.state()
    run = check(clone, environ=pull.environ(clone), python=editable_python(folder / "venv", clone.path / "src"))
    return run, pull, before, clone.state()


@pytest.mark.parametrize(
    ("name", "status", "change"),
    [
        ("through_import", "fail", "regressed"),
        ("installed", "fail", "regressed"),
        ("old_failure", "fail", "unchanged"),
        ("old_error", "error", "unchanged"),
        ("downloaded_input", "fail", "unchanged"),
        ("worse", "fail", "worse"),
        ("fixed", "pass", "fixed"),
        ("added", "fail", "new"),
        ("broken_base", "fail", "not-compared"),
        ("generated_code", "fail", "not-compared"),
        ("rescaled", "pass", "unchanged"),
    ],
)
def test_each_cell_gets_its_change(pull_request, name, status, change):
    run = pull_request[0]
    assert run.outcome(name) == (status, change), run.cell(name)


def test_the_report_names_the_pull_requests_commits_and_fails(pull_request):
    run, pull, *_ = pull_request
    assert (run.code, run.report["verdict"]) == (1, "fail")
    assert run.report["head"] == {"commit": pull.head, "ref": "feature"}
    assert run.report["base"] == {"commit": pull.base, "ref": "main"}
    assert "2 regressions" in run.comment


def test_both_sides_have_their_own_figures(pull_request):
    cell = pull_request[0].cell("worse")
    errors = [side["outputs"][0]["rel_error"] for side in (cell["base"], cell)]
    assert errors == pytest.approx([0.1, 0.5], rel=1e-3)


def test_the_reviewer_is_told_what_no_cell_shows(pull_request):
    run = pull_request[0]
    assert list(run.notices("loosened")) == ["loosened"]
    assert list(run.notices("removed")) == ["removed"]
    assert list(run.notices("reference-changed")) == ["rescaled"]
    assert set(run.notices("base-unmeasured")) == {"broken_base", "generated_code"}
    assert "max_error" in run.comment


def test_the_checkout_is_untouched(pull_request):
    *_, before, after = pull_request
    assert after == before


@pytest.fixture
def failing(tmp_path):
    return Repo.create(tmp_path / "repo", {"net.py": NET, "onnx-parity.yml": config(m=model(fault=0.1))})


def test_an_old_failure_does_not_block_even_when_the_config_moves(failing):
    failing.commit({"onnx-parity.yml": None, ".github/onnx-parity.yml": config(m=model(fault=0.1))})
    run = check(failing, "--base", "HEAD~1")
    assert (run.code, run.report["verdict"], run.outcome("m")) == (0, "pass", ("fail", "unchanged"))
    assert run.report["notices"] == []


def test_a_base_with_a_broken_config_excuses_nothing(failing):
    base = failing.commit({"onnx-parity.yml": "models: ["})
    failing.commit({"onnx-parity.yml": config(m=model(fault=0.1))})
    run = check(failing, "--base", base)
    assert (run.code, run.outcome("m")) == (1, ("fail", "not-compared"))
    assert run.notices("base-unmeasured")


def test_a_base_that_cannot_be_fetched_excuses_nothing(failing, tmp_path):
    pull = failing.pull_request({"README.md": ""})
    clone = failing.checkout(tmp_path / "clone", pull.merge)
    clone.git("remote", "set-url", "origin", tmp_path / "gone")
    run = check(clone, environ=pull.environ(clone))
    assert (run.code, run.outcome("m")) == (1, ("fail", "not-compared"))
    assert "cannot be fetched" in run.comment


def test_the_pull_request_that_adds_the_config_is_not_red_for_old_faults(tmp_path):
    nets = (
        NET
        + """
class Frozen(torch.nn.Module):
    def forward(self, x):
        return x / x.max().item()
"""
    )
    repo = Repo.create(tmp_path / "repo", {"net.py": nets, "edited.py": factory("return Net()")})
    models = {name: model(f"{name}.py:build") for name in ("edited", "glue")}
    models |= {"old": model(fault=0.1), "brand_new": model("brand_new.py:Frozen")}
    glue = "from net import Frozen\n\ndef build():\n    return Frozen()\n"
    repo.commit(
        {
            "onnx-parity.yml": config(**models),
            "edited.py": factory("return Net(0.1)"),
            "glue.py": glue,
            "brand_new.py": nets,
        }
    )
    run = checks.check(repo.path, "--base=HEAD^", env=GIT_ENV, out="../report")
    changes = {cell.model: cell.change for cell in run.report.cells if cell.failing}
    assert changes == {"old": "unchanged", "glue": "unchanged", "edited": "regressed", "brand_new": "new"}
