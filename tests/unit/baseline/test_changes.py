from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.baseline.changes import with_change
from parity.compare.judge import Pair, judge
from parity.config.schema import OutputRule
from parity.report import gate
from parity.report.schema import Cell, Output, Report, Status

BUDGET = 0.01


def output(error, name="y", **more):
    status = "pass" if error is not None and error <= BUDGET else "fail"
    return Output(**{"name": name, "rel_error": error, "budget": BUDGET, "status": status} | more)


def cell(status, *outputs, reason=""):
    return Cell(model="m", provider="cpu", precision="fp32", status=status, outputs=list(outputs), reason=reason)


def change(base, head):
    return with_change(head, base, measured=True).change


def blocks(head):
    return gate.blocks(head, Report(verdict="pass", cells=[head]))


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ("pass", "pass", "unchanged"),
        ("pass", "fail", "regressed"),
        ("pass", "error", "regressed"),
        ("pass", "inconclusive", "worse"),
        ("pass", "unavailable", "not-compared"),
        ("fail", "pass", "fixed"),
        ("fail", "fail", "unchanged"),
        ("fail", "error", "worse"),
        ("fail", "inconclusive", "not-compared"),
        ("fail", "skipped", "not-compared"),
        ("error", "pass", "fixed"),
        ("error", "fail", "not-compared"),
        ("error", "error", "unchanged"),
        ("inconclusive", "pass", "not-compared"),
        ("inconclusive", "fail", "not-compared"),
        ("inconclusive", "inconclusive", "unchanged"),
        ("unavailable", "fail", "not-compared"),
        ("skipped", "error", "not-compared"),
        ("skipped", "skipped", "unchanged"),
    ],
)
def test_statuses(base, head, expected):
    assert change(cell(base), cell(head)) == expected


def test_a_failure_with_no_base_cell_gates():
    new, unknown = (with_change(cell("fail"), None, measured=measured) for measured in (True, False))
    assert (new.change, unknown.change) == ("new", "not-compared")
    assert blocks(new) and blocks(unknown)


def test_the_bases_figures_are_kept_and_the_argument_is_left_alone():
    head, base = cell("fail", output(0.5)), cell("pass", output(0.001), reason="Rounding.")
    kept = with_change(head, base, measured=True).base
    assert (kept.status, kept.reason, kept.outputs) == ("pass", "Rounding.", base.outputs)
    assert head.change is None


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ([output(0.1)], [output(0.19)], "unchanged"),
        ([output(0.1)], [output(0.2)], "worse"),
        ([output(0.1)], [output(0.02)], "unchanged"),
        ([output(0.1)], [output(None)], "worse"),
        ([output(None)], [output(0.1)], "unchanged"),
        ([output(None, finding="12 NaN")], [output(None, finding="1,300 NaN")], "unchanged"),
        ([output(None, finding="12 NaN")], [output(None, finding="shape [1] for [2]")], "worse"),
        ([output(0.1, peak_error=0.2)], [output(0.11, peak_error=0.9)], "worse"),
        ([output(0.9), output(0.001, "z")], [output(0.9), output(0.011, "z")], "worse"),
        ([output(0.9), output(0.001, "z")], [output(0.9), output(0.009, "z")], "unchanged"),
        ([output(0.9), output(0.001, "z")], [output(0.001), output(0.9, "z")], "worse"),
        ([output(0.9), output(0.001, "z")], [output(0.001, "z"), output(0.9)], "unchanged"),
        ([output(0.9)], [output(0.9), output(0.1, "added")], "worse"),
        ([output(0.9)], [output(0.9, "renamed")], "unchanged"),
        ([output(1e-7, status="fail")], [output(9e-7, status="fail")], "unchanged"),
    ],
)
def test_a_cell_that_fails_on_both_sides(before, now, expected):
    assert change(cell("fail", *before), cell("fail", *now)) == expected


def judged(references, results, **rule):
    pairs = [Pair({"y": one}, {"y": other}, {}) for one, other in zip(references, results, strict=True)]
    verdict = judge(pairs, "fp32", {"*": OutputRule(**rule)})
    assert verdict.status == "fail"
    return cell("fail", *verdict.outputs, reason=verdict.reason).model_copy(
        update={"failed_samples": verdict.failed_samples}
    )


def test_real_findings_with_no_figure():
    right = np.arange(1, 7, dtype=np.float32)
    one_nan, all_nan, short = np.where(right > 5, np.nan, right), right * np.nan, right[:3]

    def between(before, now):
        return change(judged([right, right], before), judged([right, right], now))

    assert between([right, all_nan], [right, one_nan]) == "unchanged"
    assert between([right, short], [right, short[:2]]) == "unchanged"
    assert between([right, short], [right, one_nan]) == "worse"
    assert between([right, short], [right * 2, short]) == "worse"


def test_a_failing_detector_that_loses_more_boxes():
    boxes = np.array([[50 * at, 0, 50 * at + 30, 30, 0.9 - at / 100, 1] for at in range(8)], dtype=np.float32)
    one_lost, five_lost = (judged([boxes], [boxes[lost:]], task="detection") for lost in (1, 5))
    assert (change(one_lost, five_lost), change(five_lost, one_lost)) == ("worse", "unchanged")


def test_a_passing_cell_with_no_budget_has_the_default_noise_floor():
    before, noisy, drifted = (cell("pass", output(error, budget=None)) for error in (1e-8, 1e-6, 1e-3))
    assert (change(before, noisy), change(before, drifted)) == ("unchanged", "worse")


def test_failures_with_no_failing_output_are_told_apart_by_their_reason():
    base = cell("fail", reason="PyTorch disagrees with itself by 0.31.")
    assert change(base, cell("fail", reason="PyTorch disagrees with itself by 0.29.")) == "unchanged"
    assert change(base, cell("fail", reason="The graph has 1 output, not 2.")) == "worse"


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [(0.001, 0.0029, "unchanged"), (0.001, 0.0031, "worse"), (0.0, 0.0009, "unchanged"), (0.0, 0.0011, "worse")],
)
def test_a_passing_cell_drifts_without_gating(before, now, expected):
    head = with_change(cell("pass", output(now)), cell("pass", output(before)), measured=True)
    assert (head.change, blocks(head)) == (expected, False)


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ("No rule for fft at /tmp/a1/tree/m.py:12", "No rule for fft at models/m.py:40", "unchanged"),
        ("Bad node_Conv_12 in <Net at 0x7f01>", "Bad node_Conv_15 in <Net at 0x7fee>", "unchanged"),
        ("No rule for aten::fft", "No rule for aten::svd", "not-compared"),
        ("Killed by signal 9", "Killed by signal 11", "not-compared"),
        ("No module named 'einops'", "No module named 'einops'", "not-compared"),
        ("`w.pt` is a Git LFS pointer", "`w.pt` is a Git LFS pointer", "not-compared"),
    ],
)
def test_an_error_is_old_only_if_it_is_the_same_and_not_the_environments(before, now, expected):
    assert change(cell("error", reason=before), cell("error", reason=now)) == expected


def test_a_base_that_only_lacked_a_file_was_not_fixed():
    assert change(cell("error", reason="`m.onnx` does not exist."), cell("pass")) == "not-compared"


def test_a_model_that_stops_giving_results_is_pointed_out():
    [warning] = with_change(cell("inconclusive"), cell("pass"), measured=True).warnings
    assert "gives none" in warning
    base, head = (cell("pass", output(0.0), output(0.0, "boxes", status=each)) for each in ("pass", "inconclusive"))
    [warning] = with_change(head, base, measured=True).warnings
    assert "`boxes`" in warning


outputs = st.builds(output, st.none() | st.floats(0, 10), st.sampled_from("abc"))
cells = st.builds(
    lambda status, items, reason: cell(status, *items, reason=reason),
    st.sampled_from(get_args(Status)),
    st.lists(outputs, max_size=3, unique_by=lambda each: each.name),
    st.sampled_from(["", "One cause.", "Another."]),
)


@settings(derandomize=True, deadline=None, database=None)
@given(cells, cells)
def test_only_a_failure_of_the_same_kind_is_let_through(base, head):
    result = with_change(head, base, measured=True)
    assert not head.failing or blocks(result) or base.status == head.status
    assert result.change != "fixed" or head.status == "pass"
    assert change(head, head) == "unchanged"
