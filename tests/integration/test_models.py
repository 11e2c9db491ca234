"""Declaring models: inputs, outputs, weights and exports in all their forms, and what a mistake reads like."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from safetensors.torch import save_model

from tests.support.checks import check, line_of, write_project
from tests.support.runtimes import write_graph

NETS = """
import dataclasses
import torch
from torch import nn

class Linear(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 3)
    def forward(self, x):
        return self.head(x)

class Wrong(Linear):
    def forward(self, x):
        return self.head(x) + float(torch.jit.is_tracing())

class Keywords(Linear):
    def forward(self, a, scale=2.0, b=None):
        return self.head(a) * scale - self.head(b)

@dataclasses.dataclass
class Result:
    logits: torch.Tensor
    parts: dict

class Nested(Linear):
    def forward(self, batch, flags):
        y = self.head(batch["pair"][0] - batch["pair"][1])
        parts = {"positive": y > 0, "ids": batch["ids"] + 1, "none": y[:0], "rows": y.shape[0]}
        return Result(y * flags[:, None], parts), None

def nested_samples():
    for rows in (2, 5):
        batch = {"pair": [torch.randn(rows, 4), torch.randn(rows, 4)], "ids": torch.arange(rows)}
        yield batch, torch.rand(rows) > 0.3

class Lazy(nn.Module):
    def forward(self, x):
        if not hasattr(self, "head"):
            self.head = nn.Linear(4, 3)
        return self.head(x)

class Tied(Linear):
    def __init__(self):
        super().__init__()
        self.again = nn.Linear(4, 3)
        self.again.weight = self.head.weight

class Peak(Linear):
    def forward(self, x):
        return self.head(x) / x.max().item()

class Baked(Linear):
    def forward(self, x):
        return self.head(x).view(int(x.shape[0]), 3)

class Growing(Linear):
    table = torch.ones(0, 1)
    def forward(self, x):
        if len(self.table) < x.shape[0]:
            self.table = torch.arange(x.shape[0])[:, None] + 1.0
        return self.head(x) * self.table[: x.shape[0]]

class Pairs(Linear):
    def forward(self, x):
        return self.head(x).reshape(-1, 6)

class Branch(Linear):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda y: (y * y).sqrt(), lambda y: torch.maximum(y, y * 2), (self.head(x),))

class Two(Linear):
    def forward(self, x):
        return {"a": self.head(x), "b": x * 2}

class Faint(Linear):
    def forward(self, x):
        return 1 + self.head(x) * 1e-12

class Levels(Linear):
    def forward(self, x):
        return ((x + 0.01 * self.head(x).sum(1, keepdim=True)).sigmoid() * 255).to(torch.uint8)

class LongSum(nn.Module):
    def forward(self, x):
        return x.sum(0)

class Overflowing(Linear):
    def forward(self, x):
        return self.head(x) * 4096 * 4096 / 4096 / 4096

def dwindling():
    layers = [nn.Sequential(nn.Linear(4, 4, bias=False), nn.BatchNorm1d(4)) for _ in range(8)]
    for linear, _ in layers:
        linear.weight.data = torch.eye(4) * 0.05
    return nn.Sequential(*layers)

def half():
    return Linear().half()

def scripted():
    return torch.jit.script(Linear())

def one_sample():
    return [torch.randn(2, 4)]

def uneven():
    return [(torch.randn(2, 4),), (torch.randn(2, 4), torch.randn(2, 4))]

def own_export(model, example, path):
    torch.onnx.export(model, example, path, dynamo=False)

def drops_an_output(model, example, path):
    class First(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = model
        def forward(self, x):
            return self.inner(x)["a"]
    torch.onnx.export(First(), example, path, dynamo=False)

def spoils_the_model(model, example, path):
    model.head.bias.data += 1
    own_export(model, example, path)

def writes_nothing(model, example, path):
    pass

def not_a_module():
    return 3
"""
X = {"x": {"shape": [2, 4]}}
BATCH = {"x": {"shape": ["batch", 4]}}


def net(name, inputs=X, **keys):
    return {"factory": f"nets.py:{name}", **({} if "samples" in keys else {"inputs": inputs}), **keys}


PASSING = {
    "by-name": net("Keywords", {"b": {"shape": [2, 4]}, "a": {"shape": [2, 4]}}),
    "in-order": net("Linear", {"image": {"shape": [2, 4], "range": [0, 1]}}),
    "nested": net("Nested", samples="nets.py:nested_samples"),
    "nested-dynamo": net("Nested", samples="nets.py:nested_samples", export="dynamo"),
    "batch-of-one": net("Linear", BATCH, dims={"batch": [1, 3]}, export="dynamo"),
    "own-function": net("Keywords", {"a": {"shape": [2, 4]}, "b": {"shape": [2, 4]}}, export="nets.py:own_export"),
    "file-and-weights": net("Linear", weights="linear.safetensors", export="linear.onnx"),
    "state-dict": net("Linear", weights="linear.pt", export="linear.onnx"),
    "lazy-weights": net("Lazy", weights="linear.pt", export="linear.onnx"),
    "tied-weights": net("Tied", weights="tied.safetensors"),
    "bare-file": {"export": "linear.onnx"},
    "files": net("Linear", {"x": {"file": "data/*.npy"}}),
    "package": {"factory": "zoo.linear:build", "inputs": X},
    "package-file": {"factory": "zoo/linear.py:build", "inputs": X},
    "shadowing-name": {"factory": "json/net.py:Linear", "inputs": X},
    "named-like-its-folder": {"factory": "unet/unet.py:Linear", "inputs": X},
    "script": {"factory": "my-scripts/net.v2.py:Linear", "inputs": X},
    "half": net("half"),
    "scripted": net("scripted", BATCH),
    "rejected-size": net("Pairs", BATCH),
    "long-sum": net("LongSum", {"x": {"shape": [400_000, 2], "range": [0, 1]}}),
    "levels": net("Levels", {"x": {"shape": [200, 4]}}, precisions=["int8"]),
    "tolerated": net("Wrong", outputs={"*": {"atol": 1.5}}),
}
FAILING = {
    "one-sample": (net("Peak", samples="nets.py:one_sample"), "sample 1"),
    "baked-size": (net("Baked", BATCH), "runs the first sample, but not sample"),
    "growing-table": (net("Growing", BATCH), "runs the first sample, but not sample"),
    "static-export": (net("Linear", BATCH, export="nets.py:own_export"), "runs the first sample, but not sample"),
    "dropped-output": (net("Two", export="nets.py:drops_an_output"), "`b`"),
    "other-weights": (net("Linear", export="linear.onnx"), "off by"),
    "spoiled-model": (net("Linear", export="nets.py:spoils_the_model"), "off by"),
}
MISTAKES = {
    "no-callable": (net("Liner"), "Liner", "Did you mean `Linear`?"),
    "no-module": ({"factory": "zoo.liner:build", "inputs": X}, "zoo.liner", "Did you mean `linear`?"),
    "bad-import": ({"factory": "broken.py:build", "inputs": X}, "broken.py:build", "(at broken.py:2)"),
    "bad-shape": (net("Linear", {"x": {"shape": [2, 77]}}), "shape", "x: float32[2, 77]"),
    "bad-kwargs": (net("Linear", kwargs={"depth": 2}), "factory", "depth"),
    "not-a-module": (net("not_a_module"), "not_a_module", "torch.nn.Module"),
    "wrong-keys": (net("Linear", weights="prefixed.pt"), "prefixed.pt", "`backbone.head.weight`"),
    "pickled-model": (net("Linear", weights="whole.pt"), "whole.pt", "state_dict()"),
    "uneven": (net("Keywords", samples="nets.py:uneven"), "nets.py:uneven", "One graph cannot take both"),
    "no-file": (net("Linear", export="nets.py:writes_nothing"), "writes_nothing", "wrote no file"),
    "stray-rule": (net("Two", outputs={"aa": {"max_error": 1}}), "aa:", "Did you mean `a`?"),
}
ALL = ["fp32", "tf32", "fp16", "bf16", "amp", "int8"]
MATRIX = {
    "matrix": net("Linear", BATCH, providers=["cpu", "emulated"], precisions=ALL, export="dynamo"),
    "own-halves": net("Linear", providers=["emulated"], precisions=["fp16", "bf16"], export={"fp16": "dynamo"}),
    "branch": net("Branch", providers=["cpu", "emulated"], precisions=["fp16"], export="dynamo"),
    "untrained": net("dwindling", providers=["emulated"], precisions=["fp16"]),
    "faint": net("Faint"),
    "hidden-overflow": net("Overflowing", precisions=["fp16"]),
    "stray-keep": net("Linear", precisions=["fp16"], keep_fp32=["haed"]),
    "mislabelled": net("Linear", precisions=["fp16"], export={"fp16": "nets.py:own_export"}),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    files = {
        "nets.py": NETS,
        "broken.py": "import os\nimport no_such_library\n",
        "zoo/__init__.py": "",
        "zoo/parts.py": "from nets import Linear",
        "zoo/linear.py": "from .parts import Linear as build",
        "json/net.py": "from .parts import Linear",
        "unet/unet.py": "from .parts import Linear",
        "my-scripts/net.v2.py": "from parts import Linear",
        **{f"{name}/parts.py": "from nets import Linear" for name in ("json", "unet", "my-scripts")},
    }
    named = {name: case[0] for name, case in (FAILING | MISTAKES).items()}
    write_project(folder, PASSING | named | MATRIX, files)
    namespace = {"__name__": __name__}
    exec(NETS, namespace)
    torch.manual_seed(7)
    linear = namespace["Linear"]()
    save_model(linear, folder / "linear.safetensors")
    save_model(namespace["Tied"](), folder / "tied.safetensors")
    torch.save({"state_dict": linear.state_dict(), "epoch": 3}, folder / "linear.pt")
    torch.save({f"backbone.{key}": value for key, value in linear.state_dict().items()}, folder / "prefixed.pt")
    torch.save(linear.head, folder / "whole.pt")
    weights = {name: each.detach().numpy() for name, each in linear.head.named_parameters()}
    gemm = "(float[n, 4] i) => (float[n, 3] o) { o = Gemm<transB=1>(i, weight, bias) }"
    write_graph(folder / "linear.onnx", gemm, weights=weights)
    (folder / "data").mkdir()
    for rows in (2, 3):
        np.save(folder / "data" / f"{rows}.npy", np.random.default_rng(rows).normal(size=(rows, 4)))
    before = set(folder.rglob("*"))
    result = check(folder, "--keep-graphs")
    result.new_files = {path for path in set(folder.rglob("*")) - before if not path.is_relative_to(result.out)}
    return result


@pytest.mark.parametrize("model", PASSING)
def test_a_right_export_passes(run, model):
    if model == "scripted" and not hasattr(torch.jit, "script"):
        pytest.skip("this torch has no torch.jit.script")
    assert run.cell(model).status == "pass", run.cell(model).reason


@pytest.mark.parametrize("model", FAILING)
def test_a_wrong_export_fails(run, model):
    cell = run.cell(model)
    assert (cell.status, cell.diagnosis.stage) == ("fail", "export")
    assert FAILING[model][1] in cell.reason


@pytest.mark.parametrize("model", MISTAKES)
def test_a_mistake_names_its_line_and_its_cause(run, model):
    cell, (_, on_line, cause) = run.cell(model), MISTAKES[model]
    assert cell.status == "error"
    file, line, _ = cell.reason.split(":", 2)
    assert on_line in (run.out.parent / file).read_text().splitlines()[int(line) - 1], cell.reason
    assert cause in cell.reason


@pytest.mark.parametrize("model", ["nested", "nested-dynamo"])
def test_nested_outputs_keep_their_key_paths(run, model):
    names = ["0.logits", "0.parts.positive", "0.parts.ids", "0.parts.none", "0.parts.rows"]
    assert [output.name for output in run.cell(model).outputs] == names


def test_a_size_that_the_model_rejects_is_dropped_only_when_it_was_invented(run):
    assert run.cell("rejected-size").warnings == ["Not checked, as the model itself rejects it: batch=1, batch=3."]


def test_a_baked_size_is_traced_to_its_line(run):
    (culprit,) = run.cell("baked-size").diagnosis.culprits
    assert (culprit.module, culprit.op) == ("", "Reshape")
    assert culprit.source == line_of(run.out.parent / "nets.py", "int(x.shape[0])")


def test_an_axis_that_was_not_exported_dynamic_blames_no_layer(run):
    diagnosis = run.cell("static-export").diagnosis
    assert diagnosis.culprits == []
    assert "dynamic" in diagnosis.summary


def test_every_pair_with_a_meaning_runs(run):
    statuses = {(cell.provider, cell.precision): cell.status for cell in run.report.cells if cell.model == "matrix"}
    ran = {("cpu", each) for each in ("fp32", "fp16", "amp", "int8")}
    ran |= {("emulated", each) for each in ("fp16", "bf16", "amp")}
    assert statuses == {pair: "pass" if pair in ran else "skipped" for pair in statuses}
    assert len(statuses) == 12


def test_each_precision_really_rounds(run):
    def error(*cell):
        return run.cell("matrix", *cell).outputs[0].rel_error

    assert error("cpu", "fp32") < 1e-6 < error("emulated", "fp16") < error("emulated", "bf16")
    assert error("emulated", "amp") > 1e-6
    assert error("cpu", "int8") > 1e-3


@pytest.mark.parametrize("model", ["own-halves", "branch"])
def test_half_models_and_branches_run_in_halves(run, model):
    cells = [cell for cell in run.report.cells if cell.model == model]
    assert [(cell.status, cell.outputs[0].rel_error > 1e-6) for cell in cells] == [("pass", True)] * 2


@pytest.mark.parametrize(
    ("model", "warning"),
    [
        ("stray-keep", "Did you mean `head`?"),
        ("mislabelled", "computes in fp32"),
        ("half", "half-precision weights"),
        ("untrained", "the variance of 8 BatchNorm layers was set"),
        ("hidden-overflow", "The CPU computes this fp16 graph in fp32, which hides a fault"),
    ],
)
def test_what_is_not_as_it_seems_gets_a_warning(run, model, warning):
    assert any(warning in each for each in run.cell(model).warnings)


def test_an_untrained_model_gets_a_check_that_means_something_or_none(run):
    assert (run.cell("untrained").status, run.cell("faint").status) == ("pass", "inconclusive")
    assert "barely depend on the inputs" in run.cell("faint").reason


def test_a_kept_graph_runs_by_itself(run):
    cell = run.cell("matrix", "cpu", "fp16")
    session = onnxruntime.InferenceSession(run.out / cell.graph)
    assert session.run(None, {"x": np.ones((7, 4), np.float32)})[0].shape == (7, 3)
    assert "head.weight" in [tensor.name for tensor in onnx.load(run.out / cell.graph).graph.initializer]


def test_nothing_but_the_report_is_written_into_the_users_tree(run):
    assert run.new_files == set()
    assert run.code == 1
