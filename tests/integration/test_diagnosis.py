"""Diagnosis beyond the known cases: several culprits, providers' faults, other ways to export, and its limits."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from parity.providers.base import Target
from parity.providers.emulated import EmulatedSession
from tests.support import faulty_gpu
from tests.support.checks import check, line_of, write_project
from tests.support.runtimes import write_graph
from tests.support.tools import ROOT

NETS = """
import time
from collections import OrderedDict
import torch
import torch.nn.functional as F
from torch import nn

class Gate(nn.Module):
    def forward(self, x):
        return x * x.abs().mean((2, 3), keepdim=True)

class Mish(nn.Module):
    def forward(self, x):
        return x * torch.tanh(F.softplus(x))

class Norm(nn.Module):
    def forward(self, x):
        big = x * 2000
        return big / (big * big).mean(1, keepdim=True).sqrt()

class Faint(nn.Module):
    def forward(self, x):
        small = x * 1e-5
        return small / (small * small).mean(1, keepdim=True).sqrt()

class Grow(nn.Module):
    def forward(self, x):
        return x * 1000 * 1000

class Shrink(nn.Module):
    def forward(self, x):
        return x / 1000 / 1000

class Peak(nn.Module):
    def forward(self, x):
        return x / x.max().item()

class Noise(nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x)

class Choice(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.narrow = nn.Conv2d(4, 4, 1), nn.Conv2d(4, 4, 1)
    def forward(self, x):
        return self.wide(x) if x.shape[-1] > 16 else self.narrow(x)

class Exporting(Choice):
    def forward(self, x):
        return self.wide(x) if torch.onnx.is_in_onnx_export() else self.narrow(x)

class Steps(nn.Module):
    def forward(self, x):
        for _ in range(x.shape[-1]):
            x = x + 0.1 * x.roll(1, -1)
        return x

class Total(nn.Module):
    def forward(self, x):
        return (x.abs() * 2e4).cumsum(-1) / 1e5

class Calm(nn.Module):
    def forward(self, x):
        return x / 2 if x.max() > 100 else x

class Shuffle(nn.Module):
    def forward(self, x):
        return F.channel_shuffle(x, 2)

class Upcast(nn.Module):
    def forward(self, x):
        return F.conv2d(x * 300, torch.full((4, 4, 1, 1), 300.0)).float() / 90_000

def chain(*kinds):
    layers = OrderedDict(stem=nn.Conv2d(3, 4, 1))
    for number, kind in enumerate(kinds):
        layers[f"{kind.lower()}{number}"] = globals()[kind]() if kind != "Pool" else nn.AvgPool2d(4)
        if kind != "Grow":
            layers[f"mix{number}"] = nn.Conv2d(4, 4, 1, bias=False)
    return nn.Sequential(layers)

def build(kinds):
    return chain(*kinds)

class Wrapper(nn.Module):
    def __init__(self, net):
        super().__init__()
        self.net = net
    def forward(self, image):
        return self.net(image)

def wrapped(model, example, path):
    torch.onnx.export(Wrapper(model), example, path, dynamo=False)

def wrapped_dynamo(model, example, path):
    torch.onnx.export(Wrapper(model).eval(), example, path, dynamo=True, verbose=False)

def nameless(model, example, path):
    import onnx
    wrapped(model, example, path)
    graph = onnx.load(path)
    for node in graph.graph.node:
        node.name = node.doc_string = ""
    onnx.save(graph, path)

def other_weights(model, example, path):
    model.mix0.weight.data *= 2
    torch.onnx.export(model.half(), tuple(x.half() for x in example), path, dynamo=False)
"""
EMULATED = {"providers": ["emulated"], "precisions": ["fp16"]}


def chain(*kinds, size=8, **keys):
    return {
        "factory": "nets.py:build",
        "kwargs": {"kinds": kinds},
        "inputs": {"x": {"shape": [2, 3, size, size]}},
    } | keys


MODELS = {
    "two-overflows": chain("Norm", "Mish", "Norm", providers=["emulated"], precisions=["fp16", "bf16"]),
    "kept-before": chain("Norm", "Mish", "Norm", keep_fp32=["norm0"], **EMULATED),
    "underflow": chain("Faint", **EMULATED),
    "carried": chain("Grow", "Shrink", **EMULATED),
    "own-function": chain("Mish", "Norm", export="nets.py:wrapped", **EMULATED),
    "own-dynamo": chain("Mish", "Norm", export="nets.py:wrapped_dynamo", **EMULATED),
    "amp": chain("Upcast", providers=["emulated"], precisions=["amp"]),
    "other-weights": chain("Mish", export={"fp32": "torchscript", "fp16": "nets.py:other_weights"}, **EMULATED),
    "two-baked": chain("Peak", "Mish", "Peak", precisions=["fp32", "fp16"]),
    "nameless": chain("Mish", "Peak", export="nets.py:nameless"),
    "branch": chain("Choice", size="side", dims={"side": [8, 32]}),
    "other-way": chain("Exporting"),
    "fixed-axis": chain("Steps", size="side", dims={"side": [4, 6]}, export="dynamo"),
    "fp32-operator": chain("Total", **EMULATED),
    "unsupported": chain("Shuffle"),
    "latent": chain("Calm"),
    "two-random": chain("Noise", "Mish", "Noise"),
    "kernel": chain("Gate", "Gate", "Pool", "Gate", size=256, providers=["cuda"], precisions=["fp32", "fp16"]),
    "fusion": chain("Gate", "Mish", "Gate", "Mish", providers=["tensorrt"]),
    "hurried": chain("Norm", diagnosis_timeout=1e-9, **EMULATED),
    "bare": {"export": "bare.onnx", "inputs": {"x": {"shape": [4], "range": [300, 400]}}, **EMULATED},
    "against": {"export": "other.onnx", "reference": "bare.onnx"},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("diagnosis"), MODELS, {"nets.py": NETS})
    graph = "(float[4] x) => (float[4] y) {{ a = Neg(x) [square] b = {}(a, a) c = Abs(b) y = Sqrt(c) }}"
    write_graph(folder / "bare.onnx", graph.format("Mul"))
    write_graph(folder / "other.onnx", graph.format("Add"))
    sessions = {"cuda": "FaultyKernel", "tensorrt": "FaultyFusion"}
    return faulty_gpu.check_on_stand_ins(folder, "--keep-graphs", sessions=sessions)


@pytest.mark.parametrize(
    ("cell", "stage", "culprits", "fix"),
    [
        (("two-overflows", None, "fp16"), "precision", ["norm0", "norm2"], ["norm0", "norm2"]),
        (("kept-before",), "precision", ["norm2"], ["norm0", "norm2"]),
        (("underflow",), "precision", ["faint0"], ["faint0"]),
        (("carried",), "precision", ["grow0"], ["grow0", "shrink1"]),
        (("own-function",), "precision", ["norm1"], ["norm1"]),
        (("own-dynamo",), "precision", ["norm1"], ["norm1"]),
        (("amp",), "precision", ["upcast0"], ["upcast0"]),
        (("other-weights",), "export", ["mix0"], None),
        (("two-baked", None, "fp32"), "export", ["peak0", "peak2"], None),
        (("nameless",), "export", ["peak1"], None),
        (("branch",), "export", ["choice0"], None),
        (("other-way",), "export", ["exporting0"], None),
        (("fixed-axis",), "export", ["steps0"], None),
        (("two-random",), "reference", ["noise0", "noise2"], None),
        (("kernel", None, "fp16"), "provider", ["gate0", "gate1"], ["gate0", "gate1", "gate3"]),
        (("fusion",), "provider", ["mish1", "mish3"], None),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_stage_culprits_and_fix(run, cell, stage, culprits, fix):
    diagnosis = run.cell(*cell).diagnosis
    assert (diagnosis.stage, list(dict.fromkeys(run.blamed(*cell)))) == (stage, culprits), diagnosis.summary
    assert (diagnosis.fix and diagnosis.fix.keep_fp32) == fix
    assert not fix or diagnosis.fix.verified


@pytest.mark.parametrize("cell", [("two-overflows", None, "fp16"), ("own-function",), ("own-dynamo",)], ids=str)
def test_the_source_is_the_line_that_overflows(run, cell):
    culprit = run.cell(*cell).diagnosis.culprits[0]
    assert (culprit.op, culprit.source) == ("Mul", line_of(run.out.parent / "nets.py", "(big * big)"))


def test_the_healthy_neighbours_pass(run):
    assert run.cell("two-overflows", None, "bf16").status == run.cell("kernel", None, "fp32").status == "pass"


def test_an_operator_left_in_fp32_is_blamed_for_a_result_that_does_not_fit(run):
    assert [culprit.op for culprit in run.cell("fp32-operator").diagnosis.culprits] == ["CumSum"]


def test_an_export_that_fails_is_tried_with_the_other_exporter(run):
    cell = run.cell("unsupported")
    assert (cell.status, cell.diagnosis.stage) == ("error", "export")
    assert "Set `export: dynamo`" in cell.diagnosis.summary
    assert "channel_shuffle" in (run.out / "comment.md").read_text().replace("\\", "")


def test_a_frozen_branch_that_no_sample_takes_gets_a_warning(run):
    cell = run.cell("latent")
    assert cell.status == "pass"
    assert line_of(run.out.parent / "nets.py", "x.max() > 100") in cell.warnings[0]


def test_the_symptom_is_called_by_its_name(run):
    assert "returns 0 on cuda" in run.cell("kernel", None, "fp16").diagnosis.summary
    assert "underflows fp16" in run.cell("underflow").diagnosis.summary


def test_cells_with_one_cause_share_one_diagnosis(run):
    assert run.cell("two-baked", None, "fp32").diagnosis == run.cell("two-baked", None, "fp16").diagnosis


@pytest.mark.parametrize(("model", "stage", "op"), [("bare", "precision", "Mul"), ("against", "export", "Add")])
def test_a_bare_file_gets_its_node(run, model, stage, op):
    diagnosis = run.cell(model).diagnosis
    assert diagnosis.stage == stage
    assert [(each.module, each.node, each.op) for each in diagnosis.culprits] == [(None, "square", op)]


def test_own_error_stands_out_at_the_culprit_and_accumulated_error_after_it(run):
    depth = run.cell("kernel", None, "fp16").diagnosis.depth
    assert [point.op for point in depth if point.own > 0.5] == [point.op for point in depth if point.culprit]
    assert [point.op for point in depth if point.culprit] == ["ReduceMean"] * 2
    assert depth[0].accumulated < 0.01 < 0.05 < depth[-1].accumulated


def test_the_reproducer_shows_the_fault_by_itself(run):
    folder = run.out / run.cell("kernel", None, "fp16").diagnosis.reproducer
    assert [node.op_type for node in onnx.load(folder / "model.onnx").graph.node if node.input] == ["ReduceMean"]
    inputs, expected = dict(np.load(folder / "inputs.npz")), dict(np.load(folder / "expected.npz"))
    (faulty,) = faulty_gpu.FaultyKernel(folder / "model.onnx", Target(provider="cpu"), {}).run(inputs).values()
    assert not faulty.any()
    assert all(truth.all() for truth in expected.values())
    script = subprocess.run([sys.executable, folder / "run.py"], capture_output=True, text=True, check=True)
    assert float(script.stdout.split()[-1]) < 1e-2  # The stand-in's script runs on the CPU, which is right.


def test_running_out_of_time_keeps_the_verdict_and_blames_nothing(run):
    cell = run.cell("hurried")
    assert (cell.status, cell.diagnosis.stage, cell.diagnosis.culprits) == ("fail", None, [])
    assert "`diagnosis_timeout`" in cell.diagnosis.summary


def test_the_fix_works_in_a_users_own_script_as_the_docs_show(run, tmp_path):
    folder = run.out.parent
    fp32 = check(folder, "--model=carried", "--providers=cpu", "--precisions=fp32", "--keep-graphs", out="fp32")
    script = (ROOT / "docs" / "shipping.md").read_text().split("```python\n")[2].partition("```")[0]
    onnx.save(onnx.load(fp32.out / fp32.cell("carried").graph), tmp_path / "model.onnx")
    (tmp_path / "parity-report").mkdir()
    only = run.report.model_copy(update={"cells": [run.cell("carried")]})
    (tmp_path / "parity-report" / "report.json").write_text(only.to_json())

    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

    converted = onnx.load(tmp_path / "model-fp16.onnx")
    assert any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in converted.graph.initializer)
    session = EmulatedSession(tmp_path / "model-fp16.onnx", Target(provider="emulated"), {})
    assert np.isfinite(session.run({"x": np.ones((2, 3, 8, 8), np.float32)})["output"]).all()
