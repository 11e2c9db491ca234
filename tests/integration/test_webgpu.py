"""What is particular to the real WebGPU provider. It keeps threads that no fork survives, so it runs in workers."""

import json

import pytest

from tests.support.checks import check, write_project
from tests.support.runtimes import require_provider, write_graph
from tests.support.tools import ROOT

MIXED = "(float[8] x, int64[8] n) => (float[8] y, int64[8] m) { s = Sin(x) [cosine] y = Cos(s) m = Mod(n, n) }"


def on_webgpu(**options):
    inputs = {"n": {"range": [1, 9]}}
    return {"export": "m.onnx", "inputs": inputs, "providers": [{"webgpu": options}]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    require_provider("webgpu")
    folder = tmp_path_factory.mktemp("webgpu")
    write_graph(folder / "m.onnx", MIXED)
    models = {
        "plain": on_webgpu() | {"precisions": ["fp16", "bf16", "int8"]},
        "forced": on_webgpu(forceCpuNodeNames="cosine"),
        "misspelt": on_webgpu(preferedLayout="NCHW"),
        "fusion": {
            "factory": f"{ROOT}/tests/cases/small/ort_layernorm_fusion.py:build",
            "inputs": {"x": {"shape": [2, 5, 8]}},
            "export": "dynamo",
            "providers": ["webgpu"],
        },
    }
    return check(write_project(folder, models))


def test_the_proof_has_the_adapter_the_placement_and_the_types(run):
    cell = run.cell("plain", None, "fp16")
    assert (cell.status, cell.proof.cpu_fallback_nodes, cell.proof.types) == ("pass", 1, {"fp16": 2, "int64": 1})
    assert "CPUExecutionProvider ran 1 (Mod)" in json.dumps(cell.warnings)
    assert (cell.proof.gpu is None) == cell.proof.device.endswith("a software adapter")
    assert cell.proof.device in (run.out / "comment.md").read_text().partition("<details>")[0].replace("\\", "")


def test_a_precision_that_it_lacks_is_skipped(run):
    assert run.cell("plain", None, "bf16").status == run.cell("plain", None, "int8").status == "skipped"


def test_an_option_reaches_it_in_its_own_case_and_a_misspelt_one_is_not_ignored(run):
    assert run.cell("forced").proof.cpu_fallback_nodes == 2
    assert "Did you mean `preferredLayout`" in run.cell("misspelt").reason


def test_a_graph_pass_is_found_and_switched_off(run):
    diagnosis = run.cell("fusion").diagnosis
    assert (diagnosis.stage, diagnosis.fix.verified) == ("optimizer", True)
