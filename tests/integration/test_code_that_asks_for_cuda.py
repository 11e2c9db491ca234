"""Export scripts that call `.cuda()`, and autocast, with no GPU and with a stand-in for one."""

import json

import pytest

from tests.support.checks import check, line_of, write_project
from tests.support.faulty_gpu import check_on_stand_ins

NETS = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, device="cpu"):
        super().__init__()
        self.linear, self.device = nn.Linear(4, 4), device
    def forward(self, x):
        return self.linear(x.to(self.device)) + torch.ones(4, device=self.device)

def build():
    return Net("cuda:0").cuda()  # the factory

def samples():
    return [torch.randn(2, 4).cuda() for _ in range(3)]  # the samples

def export(model, example, path):
    torch.onnx.export(model.cuda(), (example[0].cuda(),), path, dynamo=False)  # the export

def mistaken():
    return Net(size=3)

class Power(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
    def forward(self, x):
        big = self.linear(x * 3000)
        with torch.autocast("cuda", enabled=False):
            huge = self.linear(x * 1e6) / 1e6
        return big / big.pow(2).mean(-1, keepdim=True).sqrt() + huge
"""
# Stands in for a PyTorch that can use the GPU: CUDA starts only where one is visible, and notes who used it.
WORKING_CUDA = """
import os, torch
from nets import Net

def start():
    if not os.environ["CUDA_VISIBLE_DEVICES"]:
        raise RuntimeError("No CUDA GPUs are available")
    with open("started", "a") as log:
        print(os.environ["CUDA_VISIBLE_DEVICES"], file=log)

torch.cuda.init = torch.cuda.synchronize = start

def build(device):
    torch.cuda.synchronize()
    return Net(device)

def export(model, example, path):
    torch.cuda.synchronize()
    torch.onnx.export(model, example, path, dynamo=False)
"""
PLAIN = {"factory": "nets.py:Net", "inputs": {"x": {"shape": ["batch", 4]}}}
AMP = PLAIN | {"factory": "nets.py:Power", "providers": ["emulated"], "precisions": ["amp"]}
MODELS = {
    "factory": PLAIN | {"factory": "nets.py:build", "export": "dynamo"},
    "samples": {"factory": "nets.py:Net", "samples": "nets.py:samples"},
    "export": PLAIN | {"export": "nets.py:export", "inputs": {"x": {"shape": [2, 4]}}},
    "forward": PLAIN | {"kwargs": {"device": "cuda"}},
    "mistaken": PLAIN | {"factory": "nets.py:mistaken"},
    "amp": AMP,
    "amp-dynamo": AMP | {"export": "dynamo"},
}


@pytest.fixture(scope="module")
def no_gpu(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("no-gpu"), MODELS, {"nets.py": NETS})
    return check(folder, env={"CUDA_VISIBLE_DEVICES": ""})


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    real = {
        "needs-it": PLAIN | {"factory": "working.py:build", "kwargs": {"device": "cuda"}},
        "exports-on-it": MODELS["export"] | {"factory": "working.py:Net", "export": "working.py:export"},
    }
    files = {"nets.py": NETS, "working.py": WORKING_CUDA}
    return check_on_stand_ins(write_project(tmp_path_factory.mktemp("gpu"), MODELS | real, files))


@pytest.mark.parametrize("model", ["factory", "samples", "export"])
def test_with_no_gpu_the_line_and_the_remedy_are_named(no_gpu, model):
    cell = no_gpu.cell(model)
    assert cell.status == "error"
    assert line_of(no_gpu.out.parent / "nets.py", f"# the {model}") in cell.reason
    assert "asks for CUDA, and this machine has no GPU" in cell.reason


@pytest.mark.parametrize("model", ["factory", "samples", "export", "forward", "needs-it", "exports-on-it"])
def test_with_a_gpu_it_works(gpu, model):
    assert gpu.cell(model).status == "pass", gpu.cell(model).reason


def test_the_gpu_itself_is_used_where_it_matters_or_the_cell_says_why_not(gpu):
    assert (gpu.out.parent / "started").read_text().split() == ["0"] * 3
    assert gpu.cell("exports-on-it").warnings == []
    assert "on the CPU instead. PyTorch" in gpu.cell("export").warnings[0]


def test_another_mistake_is_not_put_down_to_cuda(no_gpu, gpu):
    assert "CUDA" not in no_gpu.cell("mistaken").reason
    assert gpu.cell("mistaken").reason == no_gpu.cell("mistaken").reason


@pytest.mark.parametrize("model", ["amp", "amp-dynamo"])
def test_the_cpus_autocast_has_no_overflow_that_cudas_would_not_have_and_says_why_it_ran(no_gpu, gpu, model):
    for run, why in ((no_gpu, "has no GPU"), (gpu, "cannot use the GPU")):
        cell = run.cell(model)
        assert (cell.status, cell.outputs[0].rel_error > 1e-5) == ("pass", True), cell.reason
        assert why in json.dumps(cell.warnings)
