"""Faults that the declared samples do not meet: what the search finds, says and leaves alone."""

import shutil

import numpy as np
import pytest

from parity import gate
from tests.support.checks import check, line_of, write_project
from tests.support.faulty_gpu import check_on_stand_ins
from tests.support.repos import GIT_ENV, Repo

NETS = """

import torch
from torch import nn

def exporting():
    return torch.onnx.is_in_onnx_export()

class Net(nn.Module):
    def __init__(self, faults="", limit=0):
        super().__init__()
        self.faults, self.limit = faults.split(), limit
        self.weight = nn.Parameter(torch.linspace(0.5, 1.5, 4))

    def forward(self, x):
        y = x * self.weight
        if "long" in self.faults and x.shape[1] > self.limit:
            y = y * 2
        if "exactly" in self.faults and x.shape[1] == self.limit:
            y = y * 2
        if "len" in self.faults and len(x[0]) > self.limit:
            y = y * 2
        if "chunks" in self.faults:
            y = torch.cat([y[at : at + self.limit] for at in range(0, len(x), self.limit)])
        if "cropped" in self.faults:
            y = (y[: self.limit] if len(x) > self.limit else y).mean(0) + 1
        if "rare" in self.faults and exporting():
            y = y.clamp(max=self.limit)
        if "bright" in self.faults and x.max() > self.limit:
            y = y / 255
        if "zeros" in self.faults and exporting():
            y = y + (x.abs().sum() == 0)
        if "remainder" in self.faults:
            y = x % 0.3
        if "square" in self.faults:
            y = (y * 30).square() / 900
        if "refusing" in self.faults:
            assert x.shape[1] > 4 and x.abs().sum() > 0
            assert x.shape[1] < 10_000_000
        return y

class Ranked(nn.Module):
    def forward(self, x):
        flipped = x.flip(-1).argmax(-1)
        return (x.shape[-1] - 1 - flipped if exporting() else x.argmax(-1)), x * 2

class Beside(nn.Module):
    def forward(self, x):
        best, y = Ranked()(x)
        return best, y + exporting() * 0.01 * (x.abs().sum() == 0) + 1

class Hash(nn.Module):
    def forward(self, ids):
        total = (ids * 1_000_000_007 * 998_244).sum(1)
        return total % 97

def batches():
    return [torch.randn(8, 6, 4), torch.randn(7, 9, 4), torch.randn(5, 7, 4)]

def samples():
    return [torch.randn(2, 6, 4), torch.randn(2, 9, 4)]
"""


def net(faults="", limit=0, shape=("batch", "steps", 4), **keys):
    inputs = {"inputs": {"x": {"shape": shape} | keys.pop("x", {})}} if "samples" not in keys else {}
    return {"factory": "nets.py:Net", "kwargs": {"faults": faults, "limit": limit}, **inputs, **keys}


HALVES = {"providers": ["emulated"], "precisions": ["fp16"]}
MODELS = {
    "threshold": net("long", 300),
    "one-size": net("exactly", 77),
    "len": net("len", 5000),
    "len-out-of-reach": net("len", 10_000_000),
    "own-batches": net("exactly", 77, samples="nets.py:batches"),
    "chunks": net("chunks", 2000, shape=["batch", 4]),
    "cropped": net("cropped", 3000, shape=["time", 4]),
    "rare": net("rare", 4, shape=[1, 4]),
    "within-dims": net("exactly", 20, dims={"steps": [16, 40]}),
    "beyond-dims": net("long", 300, dims={"steps": [16, 40]}),
    "out-of-reach": net("long", 10_000_000),
    "in-range": net("bright", 254.9, shape=[1, 2, 4], x={"range": [0, 255]}),
    "bright": net("bright", 50),
    "own-samples": net("zeros", samples="nets.py:samples"),
    "refusing": net("refusing zeros"),
    "tie": net(factory="nets.py:Ranked", kwargs={}),
    "beside-a-tie": net(factory="nets.py:Beside", kwargs={}),
    "remainder": net("remainder", export="dynamo"),
    "headroom": net("square", **HALVES),
    "counted": net(search=7),
    "switched-off": net("long", 300, search=False),
    "hash": {"factory": "nets.py:Hash", "inputs": {"ids": {"shape": [4, 6], "dtype": "int64", "range": [0, 500]}}},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return check(write_project(tmp_path_factory.mktemp("search"), MODELS, {"nets.py": NETS}, search=True))


@pytest.mark.parametrize(
    ("model", "status", "words"),
    [
        ("threshold", "fail", "wrong when `steps` is 301 or more"),
        ("one-size", "fail", "wrong when `steps` is 77"),
        ("len", "fail", "wrong when `steps` is 5001 or more"),
        ("own-batches", "pass", "is 77"),
        ("chunks", "fail", "wrong when `batch` is 2001 or more"),
        ("cropped", "fail", "wrong when `time` is 3"),
        ("rare", "fail", "wrong when `x` is as large as ordinary values get"),
        ("within-dims", "fail", "wrong when `steps` is 20"),
        ("in-range", "fail", "range"),
        ("beside-a-tie", "fail", "`x` is all zeros"),
        ("beyond-dims", "pass", "wrong when `steps` is 301 or more"),
        ("bright", "pass", "wrong when `x` is shifted by"),
        ("own-samples", "pass", "wrong when `x` is all zeros"),
    ],
)
def test_a_find_fails_the_cell_only_inside_the_declared_inputs(run, model, status, words):
    cell = run.cell(model)
    assert (cell.status, cell.counterexample.declared) == (status, status == "fail")
    assert words in cell.counterexample.description
    assert cell.counterexample.description.partition(" ")[2] in (run.out / "comment.md").read_text()


@pytest.mark.parametrize(
    "model", ["refusing", "tie", "remainder", "headroom", "out-of-reach", "counted", "switched-off"]
)
def test_what_is_no_fault_or_was_not_tried_gives_no_counterexample(run, model):
    assert (run.cell(model).status, run.cell(model).counterexample) == ("pass", None)


def test_a_pass_says_what_was_covered_and_what_was_not(run):
    assert (run.cell("counted").coverage.inputs, run.cell("switched-off").coverage) == (7, None)
    assert run.cell("out-of-reach").coverage.unreached == [line_of(run.out.parent / "nets.py", '"long" in')]
    assert all(run.cell(model).warnings for model in ("out-of-reach", "len-out-of-reach"))
    assert run.cell("refusing").coverage.unreached == []
    assert "`steps` from 1 to 4,097" in (run.out / "comment.md").read_text()
    assert any("overflows on inputs" in each for each in run.cell("headroom").warnings)


@pytest.mark.parametrize(("model", "op", "line"), [("threshold", "if", '"long" in'), ("hash", "ReduceSum", ".sum(1)")])
def test_the_culprit_is_the_line_that_makes_the_fault(run, model, op, line):
    culprit = run.cell(model).diagnosis.culprits[0]
    assert (culprit.op, culprit.source) == (op, line_of(run.out.parent / "nets.py", line))


def test_the_counterexample_is_small_and_fails_again_as_a_file(run, tmp_path):
    shutil.copy(run.out / run.cell("threshold").counterexample.file, tmp_path / "b.npz")
    assert np.load(tmp_path / "b.npz")["x"].shape == (1, 301, 4)
    np.savez(tmp_path / "a.npz", x=np.ones((2, 16, 4), np.float32))
    write_project(tmp_path, {"m": net("long", 300, x={"file": "*.npz"})}, {"nets.py": NETS})
    assert 1 in check(tmp_path, "--no-diagnose").cell("m").failed_samples


def test_an_old_find_does_not_block_and_hides_no_new_one(tmp_path):
    repo, old = Repo.create(tmp_path / "repo"), net("long", 300)
    for models in (
        {"old": old, "new": net(), "beside": old, "unsearched": old},
        {"old": old, "new": old, "beside": net("long zeros", 300), "unsearched": old | {"search": False}},
    ):
        write_project(repo.path, models, {"nets.py": NETS}, search=True)
        repo.commit()
    run = check(repo.path, "--base=HEAD~1", "--no-diagnose", env=GIT_ENV, out="../report")
    assert [cell.change for cell in run.report.cells[:3]] == ["unchanged", "regressed", "worse"]
    assert [gate.blocks(cell, run.report) for cell in run.report.cells] == [False, True, True, False]
    assert [notice.text for notice in run.report.notices] == ["`unsearched` is no longer searched."]


@pytest.mark.slow
def test_cached_inputs_follow_code_that_only_they_reach(tmp_path):
    code = """
    import torch
    class Net(torch.nn.Module):
        def forward(self, x):
            return x * (__import__("rare").FACTOR if x.shape[1] > 100 else 2)
    """
    model = net(factory="net.py:Net", kwargs={})
    folder = write_project(tmp_path / "m", {"m": model}, {"net.py": code, "rare.py": "FACTOR = 2"}, search=True)
    arguments = ("--cache-dir", tmp_path / "cache", "--no-diagnose")
    assert check(folder, *arguments).code == 0
    (folder / "rare.py").write_text("FACTOR = 3")
    assert [check(folder, *arguments, *more).code for more in ([], ["--no-search"])] == [1, 0]


def test_the_search_costs_one_more_engine(tmp_path):
    write_project(tmp_path, {"m": net()}, {"nets.py": NETS}, search=True, providers=["tensorrt"])
    builds = tmp_path / "builds"
    run = check_on_stand_ins(tmp_path, sessions={"tensorrt": "FaultyFusion"}, env={"BUILDS": str(builds)})
    assert len(builds.read_text().splitlines()) == 2
    assert run.cell("m").coverage.sizes == {"batch": (1, 3), "steps": (16, 24)}


def test_the_same_inputs_are_tried_in_any_run(run):
    again = check(run.out.parent, "--model=threshold", "--no-diagnose", out="again")
    assert again.cell("threshold").findings == run.cell("threshold").findings
