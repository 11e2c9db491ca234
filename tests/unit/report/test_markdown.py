import re
import shlex
import time

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from parity.core.report import BaseCell, DepthPoint, Diagnosis, Fix, Notice, Output
from parity.report.depth import text_plot
from parity.report.load import load_report
from parity.report.markdown import explain, render
from tests.support.reports import STORED, any_report, cell, diagnosis, obeyed_by_runner, on_github, report

quick = settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}
OUR_TAGS = {
    "h3",
    "p",
    "sub",
    "strong",
    "em",
    "code",
    "pre",
    "ul",
    "li",
    "blockquote",
    "details",
    "summary",
    *TABLE_TAGS,
}


def unfolded(comment):
    return on_github(comment).text(outside=["details"])


def snippets(comment):
    return [yaml.safe_load(block) for block in re.findall(r"(?s)```yaml\n(.*?)\n```", comment)]


def test_a_regression_is_told_without_unfolding():
    comment = render(load_report(STORED / "v1.json"), artifact_url="https://example.com/a (1)")
    assert "| ❌ | unet | cuda · fp16 | 9.8e-3 | **4.5e-1** | 5.0e-2 | 33% of pixels change class |" in comment
    assert "[Full report](https://example.com/a%20%281%29)" in comment
    assert snippets(comment) == [{"keep_fp32": ["encoder.blocks.0.0.se", "encoder.blocks.0.1.se"]}]
    for fact in (
        "a1b2c3d against main at 9f8e7d6",
        "1 reused cached work · NVIDIA H100 · 48 s",
        "returns 0 on CUDA",
        "ReduceMean in encoder.blocks.0.0.se, encoder.blocks.0.1.se (models/unet.py:41)",
        "Verified by a rerun: the error is then 1.0e-2",
        "onnx-parity check --model unet --providers cuda --precisions fp16",
        "reproducers/unet-cuda-fp16",
        "went from 0.02 to 0.05",
        "TensorRT is not installed",
        "Give real samples",
        "may return 0 on CUDA",
        "is a prediction",
    ):
        assert fact in unfolded(comment)


def test_old_failures_proof_and_reuse_are_folded():
    comment = render(load_report(STORED / "v1.json"))
    for fact in ("timed out", "CUDAExecutionProvider", "2 in unet", "export for 1 cell", "onnxruntime 1.27.0"):
        assert fact in on_github(comment).text()
        assert fact not in unfolded(comment)


def test_an_old_failure_that_blocks_is_not_folded():
    assert "It is old." in unfolded(render(report(cell("error", "unchanged", reason="It is old."), fail_on="failure")))


def test_a_pass_says_why_and_how_close_it_came():
    near = cell(precision="fp16", reason="It is rounding.", outputs=[Output(name="y", rel_error=0.04, budget=0.05)])
    assert "unet · cpu · fp16, 4.0e-2 against 5.0e-2. It is rounding." in unfolded(render(report(cell(), near)))


def test_the_row_is_the_failing_output_with_the_same_output_of_the_base():
    loose = Output(name="a", rel_error=0.9, budget=1.0, status="pass")
    tight = Output(name="b", rel_error=0.0502, budget=0.05, status="fail", finding="it drifts")
    base = BaseCell(status="pass", outputs=[loose, Output(name="b", rel_error=0.002)])
    comment = render(report(cell("fail", "regressed", outputs=[loose, tight], base=base)))
    assert "| 2.0e-3 | **5.02e-2** | 5.00e-2 | `b`: it drifts |" in comment


def test_an_emulated_cell_is_always_called_a_prediction():
    emulated = cell("fail", provider="emulated", precision="fp16", diagnosis=diagnosis("norm"), warnings=["Mind."])
    for text in (render(report(emulated)), explain(emulated, report(emulated))):
        assert text.count("emulated · fp16") == text.count("emulated · fp16 (predicted)") > 0
        assert "No GPU ran it" in text


def test_cells_with_one_cause_share_one_explanation():
    cells = [
        cell("fail", provider=provider, precision="fp16", diagnosis=diagnosis("norm", summary=f"`norm` on {provider}."))
        for provider in ("cuda", "tensorrt")
    ]
    other = cell("fail", provider="cuda", precision="bf16", diagnosis=diagnosis("head"))
    comment = render(report(*cells, other))
    assert "**unet · cuda · fp16, tensorrt · fp16**" in comment
    assert snippets(comment) == [{"keep_fp32": ["norm"]}, {"keep_fp32": ["head"]}]
    assert comment.count("join the lists") == 2


def test_only_a_verified_fix_is_called_rerun():
    proven = cell("fail", diagnosis=diagnosis("norm"))
    unproven = cell("fail", provider="cuda", diagnosis=diagnosis("norm", verified=False))
    whole = report(proven, unproven)
    assert "rerun" not in explain(unproven, whole).lower()
    assert render(whole).count("rerun") == render(whole).count("Not verified") == 1


def test_the_snippet_and_the_command_hold_the_exact_names():
    fix = Fix(keep_fp32=["*.se", "0", "a`b"], disabled_optimizers=["LayerNormFusion"])
    failing = cell("fail", model="-my net; x", diagnosis=diagnosis("norm", fix=fix))
    text = explain(failing, report(failing, command=["onnx-parity", "check", "--config", "a b.yml"]))
    assert snippets(text) == [{"keep_fp32": ["*.se", "0", "a`b"], "disabled_optimizers": ["LayerNormFusion"]}]
    assert shlex.split(re.search("Reproduce: `(.*)`", text)[1])[2:5] == ["--config", "a b.yml", "--model=-my net; x"]


@pytest.mark.parametrize("command", [[], ["sh", "-c", "something else"]])
def test_only_our_own_command_is_offered(command):
    assert "Reproduce" not in render(report(cell("fail"), command=command))


def test_compare_is_reproduced_without_a_model_flag():
    comment = render(report(cell("fail"), command=["onnx-parity", "compare", "a.onnx"]))
    assert "`onnx-parity compare a.onnx --providers cpu --precisions fp32`" in comment


def test_a_diagnosis_that_found_nothing_does_not_hide_the_reason():
    failing = cell("fail", reason="The shapes differ.", diagnosis=Diagnosis(summary="It ran out of time."))
    assert "The shapes differ. It ran out of time." in explain(failing, report(failing))


def test_the_text_plot_keeps_a_single_spike_and_marks_it():
    points = [DepthPoint(node="n", own=1e-4, accumulated=1e-4 if i < 240 else None) for i in range(480)]
    points[240] = DepthPoint(node="n", own=1.0, accumulated=1.0, culprit=True)
    own, accumulated, marks = text_plot(points).splitlines()
    assert "▁" * 24 + "█" + "▁" * 23 in own
    assert own.index("█") == marks.index("^") == accumulated.index("!")


def crowd(status, change):
    pairs = [(provider, precision) for provider in ("cpu", "cuda") for precision in ("fp32", "fp16")]
    outputs = [Output(name=f"output_{i}", rel_error=0.01, budget=0.05) for i in range(3)]
    return [
        cell(status, change, model=f"模型-{i}", provider=a, precision=b, outputs=outputs, diagnosis=diagnosis(f"m{i}"))
        for i in range(125)
        for a, b in pairs
    ]


@pytest.mark.parametrize("others", [("pass", "unchanged"), ("fail", "unchanged"), ("fail", "new"), ("pass", "fixed")])
@pytest.mark.parametrize("limit", [65_000, 4000])
def test_500_cells_fit_and_lead_with_the_regression(others, limit):
    notices = [Notice(kind="loosened", text=f"Tolerance {i}.") for i in range(200)]
    notices.append(Notice(kind="reference-changed", text="PyTorch's output changed."))
    last = cell("fail", "regressed", model="last", diagnosis=diagnosis("norm"))
    comment = render(report(*crowd(*others), last, notices=notices), limit=limit)
    assert len(comment.encode()) <= limit
    assert "| ❌ | last |" in comment.splitlines()[5]
    assert snippets(comment)[0] == {"keep_fp32": ["norm"]}
    assert "PyTorch's output changed." in unfolded(comment)
    assert re.search("Left out to fit.*Errors per output", unfolded(comment))
    assert not on_github(comment).open


def test_the_time_to_render_grows_in_step_with_one_models_cells():
    def seconds(count):
        whole = report(
            *(cell("fail", diagnosis=diagnosis(f"layer{i}", fix=Fix(keep_fp32=["a"]))) for i in range(count))
        )
        started = time.process_time()
        render(whole)
        return time.process_time() - started

    assert seconds(2000) < 30 * seconds(200)


def test_nothing_is_dropped_from_a_comment_that_just_fits():
    whole = load_report(STORED / "v1.json")
    size = len(render(whole).encode())
    assert render(whole, limit=size) == render(whole)
    assert "Left out to fit" in render(whole, limit=size - 1)


def test_huge_text_costs_no_other_cell_its_place():
    fix = Fix(keep_fp32=[f"node_{i}" for i in range(20_000)])
    huge = cell("error", model="m" * 10**5, reason="x" * 10**6, diagnosis=diagnosis("norm", fix=fix))
    comment = render(report(huge, cell("fail", diagnosis=diagnosis("head"))))
    assert snippets(comment) == [{"keep_fp32": ["head"]}]
    assert "too long for a comment" in comment
    assert "Left out" not in comment


@quick
@given(any_report, st.just(65_000) | st.integers(0, 3000))
def test_no_text_in_a_report_is_more_than_text(whole, limit):
    comment = render(whole, limit=limit)
    assert len(comment.encode()) <= limit
    for text in [comment, *(explain(each, whole) for each in whole.cells)]:
        page = on_github(text)
        assert {tag for tag, _ in page.tags} <= OUR_TAGS
        assert not page.open
        assert "<!--" not in text
        assert not obeyed_by_runner(text)
        assert not re.search(r"@\w|#\d|(?i:gh)-\d|\$|:smile:", page.text(outside=["code"]))
        rows = [line for line in text.splitlines() if line.startswith("| ")]
        assert page.count("tr") + page.count("table") == len(rows)
        assert page.count("td") + 2 * page.count("th") == sum(len(re.findall(r" \|", row)) for row in rows)
