"""Real cells on each provider beyond the CPU's. `scripts/prove-gpu` runs them for one, and keeps what they record."""

import json
import os

import numpy as np
import pytest

from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS, precisions_of
from parity.providers import machine
from tests.support.checks import check
from tests.support.runtimes import require_provider, write_graph
from tests.support.tools import ROOT

MODELS = ROOT / "tests" / "support" / "gpu_models.py"
HEALTHY = {
    "resnet": {"factory": f"{MODELS}:resnet", "inputs": {"x": {"shape": ["batch", 3, 32, 32]}}},
    "transformer": {"factory": f"{MODELS}:transformer", "samples": f"{MODELS}:tokens"},
}
# onnxruntime-ep-webgpu 0.4 cannot normalise fp16 with fp32 statistics, which is what autocast exports.
KNOWN_FAULTS = {("webgpu", "resnet", "amp")}
ON_CUDA = """
import torch

def build():
    return torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU()).cuda()

def build_with_cuda_itself():
    torch.cuda.synchronize()
    return build()

def samples():
    return [torch.randn(2, 4, device="cuda") for _ in range(3)]

def export(model, example, path):
    assert next(model.parameters()).is_cuda
    torch.onnx.export(model, (torch.randn(2, 4).cuda(),), path, dynamo=False)
"""


def providers(wanted):
    proven = os.environ.get("PARITY_PROVE")
    names = [proven] if proven else [name for name, row in PROVIDERS.items() if row.nvidia or row.package]
    marks = {name: [pytest.mark.gpu] * bool(PROVIDERS[name].nvidia) for name in names if wanted(name)}
    return pytest.mark.parametrize("provider", [pytest.param(name, marks=each) for name, each in marks.items()])


every_provider = providers(lambda name: True)
accelerators = providers(lambda name: PROVIDERS[name].nvidia or PROVIDERS[name].package)
nvidia = providers(lambda name: PROVIDERS[name].nvidia)


def run(folder, provider, precisions, models):
    require_provider(provider)
    config = {"providers": [provider], "precisions": list(precisions), "search": False, "models": models}
    (folder / "onnx-parity.yml").write_text(json.dumps(config))
    return check(folder, "--cache-dir", folder / "cache")


@every_provider
def test_every_precision_passes_healthy_models_or_is_not_run(tmp_path, provider, record_property):
    models, precisions = HEALTHY, precisions_of(provider)
    if not os.environ.get("PARITY_PROVE"):
        models = {"transformer": HEALTHY["transformer"]}
        # A software adapter takes long to compile its shaders, and test_webgpu.py runs it in fp16.
        precisions = precisions[:1] if provider == "webgpu" else precisions
    cells = run(tmp_path, provider, precisions, models).report.cells
    ran = [cell for cell in cells if cell.proof]
    passes_first = sorted(cells, key=lambda cell: cell.status != "pass")
    record_property("precisions", json.dumps({cell.precision: cell.status for cell in passes_first}))
    record_property("proof", ran[0].proof.model_dump_json(include={"gpu", "device", "versions"}))

    lacking = [each for each in PRECISIONS if machine.obstacle(provider, PRECISIONS[each].format)]
    faults = [cell for cell in cells if cell.status not in ("pass", "skipped") and cell.precision not in lacking]
    faults = [(cell.model, cell.precision, cell.reason) for cell in faults]
    assert [each for each in faults if (provider, *each[:2]) not in KNOWN_FAULTS] == []
    assert {cell.model for cell in ran if cell.precision == precisions_of(provider)[0]} == set(models)
    for cell in ran:
        assert sum(cell.proof.nodes.values()) > cell.proof.cpu_fallback_nodes
        assert cell.proof.tf32 == (cell.precision == "tf32")
        assert bool(cell.proof.gpu) or not PROVIDERS[provider].nvidia
        if cell.precision == "fp32":
            assert cell.outputs[0].rel_error < 1e-4, "as large as a narrower type's error"
        if cell.proof.types and cell.precision in ("fp32", "fp16", "bf16"):
            assert max(cell.proof.types, key=cell.proof.types.get) == cell.precision


@providers(lambda name: name in ("cuda", "trt-engine", "openvino"))
def test_an_output_whose_size_depends_on_the_data(tmp_path, provider):
    text = "(float[4, 5] x) => (int64[2, N] y) { positive = Relu(x) y = NonZero(positive) }"
    write_graph(tmp_path / "model.onnx", text, opset=17)
    cell = run(tmp_path, provider, ["fp32"], {"m": {"export": "model.onnx"}}).cell("m")
    assert cell.status == "pass", cell.reason


@accelerators
def test_a_run_is_reused_but_never_for_new_weights(tmp_path, provider):
    for weights, reused in (([1, 2, 3], []), ([1, 2, 3], ["run"]), ([7, 8, 9], [])):
        text = "(float[N, 3] x) => (float[N, 3] y) { y = Mul(x, w) }"
        write_graph(tmp_path / "model.onnx", text, weights={"w": np.float32(weights)})
        cell = run(tmp_path, provider, ["fp32"], {"m": {"export": "model.onnx"}}).cell("m")
        assert (cell.status, cell.reused) == ("pass", reused), cell.reason


@accelerators
def test_a_graph_that_only_the_cpu_can_run_is_no_pass(tmp_path, provider):
    write_graph(tmp_path / "model.onnx", "(float[3, 3] x) => (float y) { y = Det(x) }")
    cell = run(tmp_path, provider, ["fp32"], {"m": {"export": "model.onnx"}}).cell("m")
    assert (cell.status, cell.diagnosis.stage) == ("error", "provider")
    assert "Det" in cell.reason


@providers(lambda name: name == "openvino")
def test_a_misspelt_option_is_not_blamed_on_the_graph(tmp_path, provider):
    write_graph(tmp_path / "model.onnx", "(float[3] x) => (float[3] y) { y = Sin(x) }")
    model = {"export": "model.onnx", "provider_options": {provider: {"NUM_STREEMS": "1"}}}
    cell = run(tmp_path, provider, ["fp32"], {"m": model}).cell("m")
    assert (cell.status, cell.failure.kind, cell.diagnosis) == ("error", "options", None)
    assert "NUM_STREEMS" in cell.reason


@nvidia
def test_code_that_asks_for_cuda_gets_it_and_so_does_amp(tmp_path, provider):
    (tmp_path / "net.py").write_text(ON_CUDA)
    model = {"factory": "net.py:build", "samples": "net.py:samples"}
    models = {"a": model, "b": model | {"export": "net.py:export", "factory": "net.py:build_with_cuda_itself"}}
    cells = run(tmp_path, provider, ["fp32", "amp"], models).report.cells
    assert [(cell.status, [each for each in cell.warnings if "CPU" in each]) for cell in cells] == [("pass", [])] * 4


@pytest.mark.slow
@every_provider
def test_the_b2_unet(tmp_path, provider, record_property):
    """Its fp16 `ReduceMean` over 256 × 256 is wrong on CUDA and on WebGPU."""
    model = {
        "factory": f"{ROOT / 'tests/cases/real/models.py'}:unet",
        "kwargs": {"encoder": "timm-efficientnet-b2", "classes": 5},
        "inputs": {"x": {"shape": [1, 3, 512, 512]}},
        "outputs": {"*": {"task": "segmentation"}},
    }
    wide, half = run(tmp_path, provider, ["fp32", "fp16"], {"unet": model}).report.cells
    blamed = [each.module for each in half.diagnosis.culprits] if half.diagnosis else []
    error = half.outputs[0].rel_error if half.outputs else None
    record_property("fp16", json.dumps({"status": half.status, "error": error, "culprits": blamed}))

    assert wide.status == ("skipped" if PROVIDERS[provider].predicts else "pass"), wide.reason
    if provider in ("cuda", "webgpu"):
        assert (half.status, half.diagnosis.stage) == ("fail", "provider")
        assert blamed[:2] == ["encoder.blocks.0.0.se", "encoder.blocks.0.1.se"]
        assert provider != "cuda" or half.diagnosis.fix.verified
    else:
        assert half.status in ("pass", "skipped") or blamed, half.reason
