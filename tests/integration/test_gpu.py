"""Real cells on an NVIDIA GPU."""

import json
import subprocess
import sys

import numpy as np
import pytest

from parity.names import GPU_PROVIDERS, PRECISIONS
from parity.providers import machine
from tests.support.runtimes import write_graph
from tests.support.tools import ROOT

pytestmark = pytest.mark.gpu

MODELS = ROOT / "tests" / "support" / "gpu_models.py"
HEALTHY = {
    "resnet": {"factory": f"{MODELS}:resnet", "inputs": {"x": {"shape": ["batch", 3, 64, 64]}}},
    "transformer": {"factory": f"{MODELS}:transformer", "samples": f"{MODELS}:tokens"},
}
RUNTIMES = {
    "cuda": ["CUDAExecutionProvider"],
    "tensorrt": ["TensorrtExecutionProvider"],
    "trt-engine": ["tensorrt", "tensorrt_rtx"],
}


def cells(folder, provider, precisions, model):
    """The cells by precision."""
    if obstacle := machine.obstacle(provider):
        pytest.skip(obstacle)
    config = {"providers": [provider], "precisions": list(precisions), "models": {"model": model}}
    (folder / "onnx-parity.yml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "parity", "check", "--cache-dir", folder / "cache"]
    subprocess.run(command, cwd=folder, check=False)
    report = json.loads((folder / "parity-report" / "report.json").read_text())
    return {cell["precision"]: cell for cell in report["cells"]}


@pytest.mark.parametrize("model", HEALTHY)
@pytest.mark.parametrize("provider", GPU_PROVIDERS)
def test_every_precision_passes_a_healthy_model(tmp_path, provider, model):
    found = cells(tmp_path, provider, PRECISIONS, HEALTHY[model])
    assert {precision: cell["reason"] for precision, cell in found.items() if cell["status"] != "pass"} == {}
    for precision in PRECISIONS:
        proof = found[precision]["proof"]
        assert proof["runtime"] in RUNTIMES[provider]
        assert proof["nodes"][proof["runtime"]] > 0
        assert (proof["gpu"], proof["tf32"]) in [(gpu.name, precision == "tf32") for gpu in machine.gpus()]
    assert found["fp32"]["outputs"][0]["rel_error"] < 1e-4, "as large as TF32's error"


@pytest.mark.parametrize("provider", ["cuda", "trt-engine"])
def test_an_output_whose_size_depends_on_the_data(tmp_path, provider):
    text = "(float[4, 5] x) => (int64[2, N] y) { positive = Relu(x) y = NonZero(positive) }"
    write_graph(tmp_path / "model.onnx", text, opset=17)
    cell = cells(tmp_path, provider, ["fp32"], {"export": "model.onnx"})["fp32"]
    assert cell["status"] == "pass", cell["reason"]


@pytest.mark.parametrize("provider", GPU_PROVIDERS)
def test_new_weights_never_meet_the_old_engine(tmp_path, provider):
    for weights in ([1, 2, 3], [7, 8, 9]):
        text = "(float[N, 3] x) => (float[N, 3] y) { y = Mul(x, w) }"
        write_graph(tmp_path / "model.onnx", text, weights={"w": np.float32(weights)})
        cell = cells(tmp_path, provider, ["fp32"], {"export": "model.onnx"})["fp32"]
        assert cell["status"] == "pass", cell["reason"]


@pytest.mark.parametrize("provider", GPU_PROVIDERS)
def test_a_graph_that_only_the_cpu_can_run_is_no_pass(tmp_path, provider):
    write_graph(tmp_path / "model.onnx", "(float[3, 3] x) => (float y) { y = Det(x) }")
    cell = cells(tmp_path, provider, ["fp32"], {"export": "model.onnx"})["fp32"]
    assert cell["status"] == "error"
    assert "Det" in cell["reason"]


def test_the_b2_unet_meets_cudas_fp16_reduce_mean_fault(tmp_path):
    model = {
        "factory": f"{MODELS}:unet",
        "kwargs": {"encoder": "timm-efficientnet-b2", "classes": 5},
        "inputs": {"x": {"shape": [1, 3, 512, 512]}},
        "outputs": {"*": {"task": "segmentation"}},
    }
    found = cells(tmp_path, "cuda", ["fp32", "fp16"], model)
    assert (found["fp32"]["status"], found["fp16"]["status"]) == ("pass", "fail")
    diagnosis = found["fp16"]["diagnosis"]
    assert diagnosis["stage"] == "provider"
    assert {each["module"] for each in diagnosis["culprits"]} == {"encoder.blocks.0.0.se", "encoder.blocks.0.1.se"}
    assert diagnosis["fix"]["verified"]
