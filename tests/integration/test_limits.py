"""The interface, the size and the latency against the base's, on a real repository."""

import numpy as np
import pytest

from tests.support.checks import check, write_project
from tests.support.repos import GIT_ENV, Repo
from tests.support.runtimes import write_graph

NETS = """
import torch

class Net(torch.nn.Module):
    def __init__(self, width=4, output="y"):
        super().__init__()
        self.layers, self.output = torch.nn.Sequential(torch.nn.Linear(4, width), torch.nn.Linear(width, 3)), output
    def forward(self, x):
        return {self.output: self.layers(x)}
"""
STRICT = {"size": "10%", "interface": "stable"}


def net(shape=("batch", 4), opset=17, limits=None, **kwargs):
    keys = {"factory": "nets.py:Net", "inputs": {"x": {"shape": shape}}, "kwargs": kwargs}
    return keys | {"opset": opset, "limits": limits or {}}


def products(folder, name, count):
    steps = " ".join(f"x{at + 1} = MatMul(x{at}, w)" for at in range(count))
    weight = np.linalg.qr(np.random.default_rng(0).normal(size=(256, 256)))[0].astype(np.float32)
    write_graph(
        folder / name,
        f"(float[64, 256] x0) => (float[64, 256] y) {{ {steps} y = Neg(x{count}) }}",
        weights={"w": weight},
    )
    return {"export": name, "limits": {"latency": "25%"}}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("limits") / "repo")
    changed = {
        "renamed": net(output="z"),
        "frozen": net(shape=(2, 4)),
        "raised": net(opset=18),
        "grown": net(width=999),
    }
    gated = {"strict-renamed": net(output="z", limits=STRICT), "strict-grown": net(width=16, limits=STRICT)}
    same = {"same": net(limits=STRICT), "as-fast": products(repo.path, "same.onnx", 8)}
    base = dict.fromkeys(changed, net()) | dict.fromkeys(gated, net(limits=STRICT)) | {"freed": net(shape=(2, 4))}
    base["was-broken"] = net(limits=STRICT, unknown=1)
    gated["was-broken"] = net(limits=STRICT)
    write_project(repo.path, base | same | {"slower": products(repo.path, "slower.onnx", 8)}, {"nets.py": NETS})
    repo.commit()
    write_project(
        repo.path, changed | gated | {"freed": net()} | same | {"slower": products(repo.path, "slower.onnx", 24)}
    )
    repo.commit()
    return repo


@pytest.fixture(scope="module")
def run(repo):
    return check(repo.path, "--base=HEAD^", env=GIT_ENV, out=repo.path.with_name("report"))


@pytest.mark.parametrize(
    ("model", "kind", "gates", "words"),
    [
        ("renamed", "interface", False, "output `y` is now `z`"),
        ("frozen", "interface", False, "axis 0 of input `x` is frozen at 2"),
        ("raised", "interface", False, "from 17 to 18"),
        ("grown", "size", False, "times as much"),
        ("strict-renamed", "interface", True, "`interface: stable`"),
        ("strict-grown", "size", True, "past the limit of 10%"),
        ("was-broken", "loosened", False, "not held to its `limits`"),
        ("slower", "latency", True, "past the limit of 25%"),
    ],
)
def test_a_change_gets_a_notice_and_a_limit_makes_it_gate(run, model, kind, gates, words):
    (notice,) = (each for each in run.report.notices if (each.model, each.kind) == (model, kind))
    assert notice.gates == gates
    assert words in notice.text


def test_what_breaks_no_one_gets_none(run):
    assert [each for each in run.report.notices if each.model in ("same", "as-fast", "freed")] == []


def test_only_the_limits_fail_the_run(run):
    assert (run.code, {cell.status for cell in run.report.cells}) == (1, {"pass"})
    assert "❌" in (run.out / "comment.md").read_text().splitlines()[0]
    assert (run.out / "junit.xml").read_text().count('<failure type="limit"') == 3


def test_latency_is_measured_only_where_it_is_asked_for(run):
    assert {cell.model for cell in run.report.cells if cell.latency_ms} == {"as-fast", "slower"}
    assert run.cell("slower").latency_ms > 1.5 * run.cell("slower").base.latency_ms
