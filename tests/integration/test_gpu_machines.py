"""The real command on machines with a GPU that is old, unusable or one of several, through a stand-in driver."""

import pytest

from tests.support.checks import check, write_project
from tests.support.faulty_gpu import check_on_stand_ins
from tests.support.repos import Repo
from tests.support.runtimes import write_graph

SQUARE = "(float[4] x) => (float[4] y) { [square] a = Mul(x, x) y = Sqrt(a) }"
HIDDEN_OVERFLOW = {"export": "m.onnx", "inputs": {"x": {"shape": [4], "range": [300, 400]}}}


def project(folder, **settings):
    write_graph(folder / "m.onnx", SQUARE)
    return write_project(
        folder, {"m": HIDDEN_OVERFLOW}, **{"providers": None, "precisions": ["fp32", "fp16"]} | settings
    )


def statuses(run):
    return {f"{cell.provider}/{cell.precision}": cell.status for cell in run.report.cells if cell.status != "skipped"}


@pytest.mark.parametrize(
    ("machine", "why"),
    [
        ({}, "built for the CPU only"),
        ({"driver": {"cuda": 12040}}, "[gpu-cu12]"),
        ({"driver": {"status": 803}}, "DRIVER_MISMATCH"),
        ({"sessions": {"cuda": None}}, "cannot run a tiny model"),
    ],
    ids=["cpu-build", "cuda-12", "broken-driver", "fails-when-tried"],
)
def test_a_gpu_that_is_not_used_leaves_the_check_red_and_the_comment_says_why(tmp_path, machine, why):
    run = check_on_stand_ins(project(tmp_path), "--no-diagnose", **machine)
    assert (run.code, statuses(run)) == (1, {"cpu/fp32": "pass", "cpu/fp16": "pass", "emulated/fp16": "fail"})
    lead = (run.out / "comment.md").read_text().partition("<details>")[0].replace("\\", "")
    assert "GPU was not used" in lead and why in lead


def test_allowing_a_named_gpu_to_be_missing_still_predicts_for_it(tmp_path):
    run = check_on_stand_ins(project(tmp_path, providers=["cuda"]), "--allow-missing", "--no-diagnose")
    assert (run.code, statuses(run)["cuda/fp16"], statuses(run)["emulated/fp16"]) == (1, "unavailable", "fail")


def test_the_prediction_that_stands_in_is_compared_with_the_bases(tmp_path):
    repo = Repo.create(tmp_path / "repo", {"notes": ""})
    project(repo.path)
    repo.git("add", ".")
    repo.git("commit", "-m", "model")
    run = check_on_stand_ins(repo.path, "--base", "HEAD", "--no-diagnose", sessions={"cuda": None})
    assert (run.code, run.cell("m", "emulated").change) == (0, "unchanged")


def test_a_gpu_that_works_needs_no_prediction_and_no_notice(tmp_path):
    run = check_on_stand_ins(project(tmp_path), "--no-diagnose", sessions={"cuda": "Sound"})
    assert ({cell.provider for cell in run.report.cells}, run.report.notices) == ({"cpu", "cuda"}, [])


def test_with_no_gpu_there_is_no_notice(tmp_path):
    assert check(project(tmp_path), "--no-diagnose", env={"CUDA_VISIBLE_DEVICES": ""}).report.notices == []


def test_a_t4_has_no_bf16_and_no_tf32(tmp_path):
    folder = project(tmp_path, providers=["cuda"], precisions=["fp32", "tf32", "bf16"])
    run = check_on_stand_ins(folder, sessions={"cuda": "Sound"}, driver={"capability": 75})
    assert (run.code, statuses(run)) == (3, {"cuda/fp32": "pass", "cuda/bf16": "unavailable", "emulated/bf16": "pass"})
    assert "(compute capability 7.5) has no bf16" in run.cell("m", "cuda", "bf16").reason
    assert "has no tf32" in run.cell("m", "cuda", "tf32").reason


def test_device_id_chooses_among_the_visible_gpus(tmp_path):
    write_graph(tmp_path / "m.onnx", SQUARE)
    models = {str(n): {"export": "m.onnx", "providers": [{"cuda": {"device_id": n}}]} for n in range(3)}
    machine = {"sessions": {"cuda": "Sound"}, "driver": {"gpus": 2}, "env": {"CUDA_VISIBLE_DEVICES": "7,5"}}
    run = check_on_stand_ins(write_project(tmp_path, models), **machine)
    assert [cell.proof and cell.proof.gpu for cell in run.report.cells] == ["Fake 7", "Fake 5", None]
    assert (run.code, run.cell("2").status) == (3, "unavailable")
    assert "`device_id` is 2, and this process sees 2 GPUs" in run.cell("2").reason


def long_chain(folder, length, fused_at):
    steps = [
        f"[n{n}] v{n + 1} = {'Softplus' if n == fused_at else 'Tanh' if n == fused_at + 1 else 'Neg'}(v{n})"
        for n in range(length)
    ]
    write_graph(folder / "m.onnx", f"(float[64] v0) => (float[64] v{length}) {{ {' '.join(steps)} }}")
    return write_project(folder, {"m": {"export": "m.onnx"}}, providers=["tensorrt"])


@pytest.mark.parametrize("fused_at", [99, *(pytest.param(end, marks=pytest.mark.slow) for end in (0, 398))])
def test_a_fusion_among_400_nodes_is_found_in_few_builds_whose_timings_are_shared(tmp_path, fused_at):
    variables = {"BUILDS": str(tmp_path / "builds"), "HF_TOKEN": "hub-secret"}
    run = check_on_stand_ins(long_chain(tmp_path, 400, fused_at), sessions={"tensorrt": "FaultyFusion"}, env=variables)
    cell = run.cell("m")
    assert (cell.diagnosis.stage, [each.node for each in cell.diagnosis.culprits]) == ("provider", [f"n{fused_at + 1}"])
    assert "(Softplus, Tanh)" in cell.diagnosis.summary
    timings = (tmp_path / "builds").read_text().split()
    assert len(timings) <= 9 and len(set(timings)) == 1 and timings[0] != "None"
    assert (run.out / cell.log).read_text() == "Building 400 layers for ***\n"


def test_a_piece_that_the_provider_refuses_clears_nothing(tmp_path):
    run = check_on_stand_ins(
        long_chain(tmp_path, 40, 9), sessions={"tensorrt": "FaultyFusion"}, env={"REFUSED": "Tanh"}
    )
    diagnosis = run.cell("m").diagnosis
    assert (diagnosis.stage, diagnosis.culprits, diagnosis.depth) == ("provider", [], [])
    assert "Not cleared: 40 nodes" in diagnosis.summary and "not searched" in diagnosis.summary
