"""Pull requests that must not pass as "already failing", each beside a control that stays green."""

import pytest

from parity import gate
from tests.support.checks import check, write_project
from tests.support.repos import GIT_ENV, Repo

NET = """
import json, os, signal, time
import torch

class Net(torch.nn.Module):
    def __init__(self, fault="", error=0.0):
        super().__init__()
        self.fault, self.error, self.linear = fault, error, torch.nn.Linear(4, 8)

    def forward(self, x):
        y = self.linear(x)
        if self.fault == "dead":
            return y * torch.nan
        if not torch.jit.is_tracing():
            return y
        y = y * (1 + self.error)
        match self.fault:
            case "crash": os.kill(os.getpid(), signal.SIGSEGV)
            case "hang": time.sleep(600)
            case "hoard": raise MemoryError
            case "unsupported": return y + torch.linalg.eigvals(y[:2, :2]).real.sum()
            case "one-nan": return torch.where(torch.arange(8) == 0, torch.nan, y)
            case "all-nan": return y * torch.nan
            case "baked-batch": return y.reshape(int(y.shape[0]), 8)
            case "double": return y.double()
            case "large-inputs": return self.linear(x.clamp(max=10))
        return y

def by_variable():
    with open(os.path.join(os.environ["GITHUB_WORKSPACE"], "error.json")) as file:
        return Net(error=json.load(file))

def by_path(path):
    with open(path) as file:
        return Net(error=json.load(file))

def by_package():
    import package
    return Net(error=package.ERROR)
"""


def model(fault="", error=0.0, reach=(-1, 1), **keys):
    inputs = {"x": {"shape": ["batch", 4], "range": reach}}
    kwargs = {"fault": fault, "error": error}
    return {"factory": "net.py:Net", "kwargs": kwargs, "inputs": inputs, "dims": {"batch": [2, 1]}} | keys


def built_by(function, **kwargs):
    return model(factory=f"net.py:{function}", kwargs=kwargs)


def commit(repo, models, files=None):
    write_project(repo.path, models, {"net.py": NET, ".gitignore": "__pycache__\n"} | (files or {}))
    return repo.commit()


def run(repo, *arguments, **variables):
    return check(repo.path, "--no-diagnose", *arguments, env=GIT_ENV | variables, out="../report")


BLOCKED = {
    "crash": (model("crash"),) * 2,
    "timeout": (model("hang", timeout=8),) * 2,
    "memory": (model("hoard"),) * 2,
    "more-nan": (model("one-nan"), model("all-nan")),
    "error-then-refusal": (model(error=0.001), model("baked-batch", 0.001)),
    "dtype-then-values": (model("double"), model("double", 0.5)),
    "other-inputs": (model("large-inputs"), model("large-inputs", reach=(0, 255))),
    "only-nan": (model(), model("dead")),
    "through-a-variable": (built_by("by_variable"),) * 2,
}
GREEN = {
    "old-rejection": (model("unsupported"),) * 2,
    "old-nan": (model("one-nan"),) * 2,
    "old-error": (model(error=0.001),) * 2,
    "old-refusal": (model("baked-batch"),) * 2,
    "old-dtype": (model("double"),) * 2,
    "other-inputs-that-pass": (model("large-inputs"), model("large-inputs", reach=(-5, 5))),
    "old-error-on-other-inputs": (model(error=0.1), model(error=0.1, reach=(-1, 1.2))),
    "always-only-nan": (model("dead"),) * 2,
}


@pytest.fixture(scope="module")
def pull_request(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("gate").resolve() / "repo")
    by_path = {
        "through-a-path": built_by("by_path", path=str(repo.path / "error.json")),
        "unchanged-file": built_by("by_path", path=str(repo.path / "old.json")),
    }
    for side, error in enumerate(("0.0", "0.5")):
        models = {name: sides[side] for name, sides in (BLOCKED | GREEN).items()}
        commit(repo, models | by_path, {"error.json": error, "old.json": "0.5"})
    return run(repo, "--base", "HEAD~1", GITHUB_WORKSPACE=str(repo.path))


@pytest.mark.parametrize("name", [*BLOCKED, "through-a-path"])
def test_it_blocks(pull_request, name):
    assert gate.blocks(pull_request.cell(name), pull_request.report), pull_request.cell(name)


@pytest.mark.parametrize("name", [*GREEN, "unchanged-file"])
def test_its_control_does_not(pull_request, name):
    cell = pull_request.cell(name)
    assert (cell.change, gate.blocks(cell, pull_request.report)) == ("unchanged", False), cell
    assert cell.failing == name.startswith(("old", "unchanged"))


def test_what_stopped_a_cell_has_a_type(pull_request):
    names = ("crash", "timeout", "memory", "old-rejection")
    assert [pull_request.cell(name).failure.kind for name in names] == ["crash", "timeout", "memory", "rejected"]


def test_after_a_change_of_packages_only_a_record_shows_a_failure_to_be_old(tmp_path):
    repo, models = Repo.create(tmp_path / "repo"), {"broken": built_by("by_package"), "old": model(error=0.1)}
    cache, site = ("--cache-dir", tmp_path / "cache"), tmp_path / "site-packages"
    site.mkdir()

    def changes(*arguments):
        done = run(repo, *arguments, PYTHONPATH=str(site))
        return [cell.change for cell in done.report.cells], done

    (site / "package.py").write_text("ERROR = 0.0")
    commit(repo, models, {"requirements.txt": "package==1"})
    changes(*cache)
    (site / "package.py").write_text("ERROR = 0.25")
    commit(repo, models, {"requirements.txt": "package==2"})

    assert changes("--base", "HEAD~1", *cache)[0] == ["regressed", "unchanged"]
    found, without = changes("--base", "HEAD~1")
    assert (found, without.code) == (["not-compared", "not-compared"], 1)
    assert "`requirements.txt` changed" in without.cell("old").warnings[-1]


def test_a_run_that_skips_every_cell_fails(tmp_path):
    write_project(tmp_path, {"m": model()}, {"net.py": NET})
    assert [check(tmp_path, "--precisions", each).code for each in ("tf32", "tf32,fp32")] == [1, 0]


def test_an_override_accepts_a_failure_in_its_own_cells_only(tmp_path):
    tolerant = {"outputs": {"*": {"max_error": 0.3}}}
    models = {name: model(error=0.17) for name in ("narrow", "known")}
    models |= {"wide": model(error=0.17, **tolerant), "mended": model()}
    overrides = [
        {"select": "narrow/*/fp16", **tolerant},
        {"select": ["known", "mended/cpu/fp16"], "known_failure": "waiting for a release"},
    ]
    write_project(tmp_path, models, {"net.py": NET}, precisions=["fp32", "fp16"], overrides=overrides)

    done = check(tmp_path, "--no-diagnose")

    blocking = [(cell.model, cell.precision) for cell in done.report.cells if gate.blocks(cell, done.report)]
    assert blocking == [("narrow", "fp32")]
    assert done.cell("known", "cpu", "fp32").status == "fail"
    assert "waiting for a release" in (done.out / "comment.md").read_text()
    assert any("Only the tolerance" in each for each in done.cell("wide", "cpu", "fp32").warnings)
    [notice] = done.report.notices
    assert (notice.model, "`cpu/fp16`" in notice.text) == ("mended", True)
    assert check(tmp_path, "--no-diagnose", "--model", "known", "--fail-on", "failure").code == 0
