from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity import gate
from parity.core.failures import Failure, FailureKind, OutOfMemory, Rejected, rejection
from parity.core.report import Cell, CellFailure, Finding, Output, Report, Status
from parity.gate.changes import with_change
from parity.report.figures import worst_output
from tests.support.verdicts import changed, normal, verdict

BUDGET = 0.01
RIGHT = normal(40)


def output(error, name="y", **more):
    status = "pass" if error <= BUDGET else "fail"
    return Output(**{"name": name, "whole_error": error, "budget": BUDGET, "status": status} | more)


def cell(status, *outputs, **more):
    usual = {
        "fail": {"findings": [Finding(kind="whole", output="y", sizes={0: 0.1})]},
        "error": {"failure": CellFailure(kind="rejected", signature="a")},
    }
    fields = usual.get(status, {}) | more
    return Cell(model="m", provider="cpu", precision="fp32", status=status, outputs=list(outputs), **fields)


def judged(references, results, **rule):
    found = verdict(references, results, **rule)
    assert found.status == "fail"
    return cell("fail", *found.outputs, reason=found.reason, findings=found.findings)


def change(base, head, **options):
    return with_change(head, base, measured=True, **options).change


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
        ("fail", "inconclusive", "worse"),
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


ONE_NAN, ALL_NAN, SHORT = changed(RIGHT, 3, np.nan), RIGHT * np.nan, RIGHT[:3]
DOUBLES = RIGHT.astype(np.float64)


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ([RIGHT * 1.1], [RIGHT * 1.11], "unchanged"),
        ([RIGHT * 1.1], [RIGHT * 1.02], "unchanged"),
        ([RIGHT * 1.1], [RIGHT * 1.15], "worse"),
        ([RIGHT * 1.1], [changed(RIGHT * 1.1, 0, RIGHT[0] + 0.4)], "worse"),
        ([RIGHT * 1.1], [ONE_NAN], "worse"),
        ([RIGHT * 1.1, RIGHT], [RIGHT * 1.1, RIGHT * 1.1], "worse"),
        ([ONE_NAN], [ONE_NAN], "unchanged"),
        ([ALL_NAN], [ONE_NAN], "unchanged"),
        ([ONE_NAN], [ALL_NAN], "worse"),
        ([ONE_NAN], [ONE_NAN * 2], "worse"),
        ([DOUBLES], [DOUBLES], "unchanged"),
        ([DOUBLES], [DOUBLES * 2], "worse"),
        ([DOUBLES], [RIGHT * 2], "worse"),
        ([RIGHT, SHORT], [RIGHT, SHORT[:2]], "unchanged"),
        ([RIGHT, SHORT], [RIGHT, ONE_NAN], "worse"),
        ([RIGHT, SHORT], [RIGHT * 2, SHORT], "worse"),
    ],
)
def test_a_failure_is_old_only_if_the_base_has_the_same_finding_and_no_smaller(before, now, expected):
    references = [RIGHT] * len(before)
    assert change(judged(references, before), judged(references, now)) == expected


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ({"y": 2, "z": 1}, {"y": 2, "z": 1.01}, "worse"),
        ({"y": 2, "z": 1}, {"y": 1, "z": 2}, "worse"),
        ({"y": 2, "z": 1}, {"z": 1, "y": 2}, "unchanged"),
        ({"y": 2}, {"y": 2, "added": 1.1}, "worse"),
        ({"y": 2}, {"renamed": 2}, "unchanged"),
    ],
)
def test_each_output_is_held_against_its_own_past(before, now, expected):
    base, head = (
        judged(dict.fromkeys(scales, RIGHT), {name: RIGHT * scale for name, scale in scales.items()})
        for scales in (before, now)
    )
    assert change(base, head) == expected


def test_samples_correspond_only_while_the_inputs_are_the_same():
    base, head = judged([RIGHT] * 2, [RIGHT * 2, RIGHT]), judged([RIGHT] * 2, [RIGHT, RIGHT * 2])
    assert (change(base, head), change(base, head, same_inputs=False)) == ("worse", "unchanged")


def test_a_failure_with_no_findings_is_never_old():
    assert change(cell("fail", findings=[]), cell("fail", findings=[])) == "worse"


def test_a_failing_detector_that_loses_more_boxes():
    boxes = np.array([[50 * at, 0, 50 * at + 30, 30, 0.9 - at / 100, 1] for at in range(8)], dtype=np.float32)
    one_lost, five_lost = (judged([boxes], [boxes[lost:]], task="detection") for lost in (1, 5))
    assert (change(one_lost, five_lost), change(five_lost, one_lost)) == ("worse", "unchanged")


def test_a_passing_cell_with_no_budget_has_the_default_noise_floor():
    before, noisy, drifted = (cell("pass", output(error, budget=None)) for error in (1e-8, 1e-6, 1e-3))
    assert (change(before, noisy), change(before, drifted)) == ("unchanged", "worse")


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [(0.001, 0.0029, "unchanged"), (0.001, 0.0031, "worse"), (0.0, 0.0009, "unchanged"), (0.0, 0.0011, "worse")],
)
def test_a_passing_cell_drifts_without_gating(before, now, expected):
    head = with_change(cell("pass", output(now)), cell("pass", output(before)), measured=True)
    assert (head.change, blocks(head)) == (expected, False)


@pytest.mark.parametrize(
    ("before", "now", "same"),
    [
        ("No rule for fft at /tmp/a1/tree/m.py:12", "No rule for fft at models/m.py:40", True),
        ("Bad node_Conv_12 in <Net at 0x7f01>", "Bad node_Conv_15 in <Net at 0x7fee>", True),
        ("No rule for aten::fft", "No rule for aten::svd", False),
    ],
)
def test_a_rejection_is_old_only_if_it_is_the_same(before, now, same):
    base, head = (
        cell("error", failure=CellFailure(kind="rejected", signature=rejection("", ValueError(text)).signature))
        for text in (before, now)
    )
    assert change(base, head) == ("unchanged" if same else "not-compared")


@pytest.mark.parametrize(
    ("cause", "kind"),
    [
        (NotImplementedError("aten::fft"), Rejected),
        (ModuleNotFoundError("einops"), Failure),
        (FileNotFoundError("w.pt"), Failure),
        (MemoryError(), OutOfMemory),
        (RuntimeError("std::bad_alloc"), OutOfMemory),
    ],
)
def test_a_fault_of_the_machine_is_no_rejection_however_it_is_wrapped(cause, kind):
    wrapped = RuntimeError("The export failed")
    wrapped.__cause__ = cause
    assert type(rejection("", wrapped)) is kind


@pytest.mark.parametrize("kind", get_args(FailureKind))
def test_an_error_that_checked_nothing_is_never_old(kind):
    stopped = cell("error", failure=CellFailure(kind=kind))
    assert blocks(with_change(stopped, stopped, measured=True)) == (kind != "rejected")
    assert change(stopped, cell("pass")) == ("fixed" if kind == "rejected" else "not-compared")


def test_a_model_that_stops_giving_results_is_pointed_out():
    lost = with_change(cell("inconclusive"), cell("pass"), measured=True)
    assert blocks(lost) and "gives none" in lost.warnings[0]
    assert not blocks(with_change(cell("inconclusive"), cell("inconclusive"), measured=True))
    base, head = (cell("pass", output(0.0), output(0.0, "boxes", status=each)) for each in ("pass", "inconclusive"))
    [warning] = with_change(head, base, measured=True).warnings
    assert "`boxes`" in warning


findings = st.builds(
    Finding,
    kind=st.sampled_from(["whole", "peak", "nan", "shape"]),
    output=st.sampled_from("ab"),
    sizes=st.dictionaries(st.integers(0, 2), st.floats(0.02, 10), min_size=1),
    limit=st.just(BUDGET),
)
cells = st.builds(
    lambda status, found, reason: cell(status, reason=reason, findings=found if status == "fail" else []),
    st.sampled_from(get_args(Status)),
    st.lists(findings, min_size=1, max_size=3, unique_by=lambda each: (each.kind, each.output)),
    st.text(max_size=5),
)


@given(cells, cells, st.text())
def test_only_a_failure_of_the_same_kind_is_let_through_whatever_its_words(base, head, words):
    result = with_change(head, base, measured=True)
    assert not head.failing or blocks(result) or base.status == head.status
    assert result.change != "fixed" or head.status == "pass"
    assert change(head, head) == "unchanged"
    assert change(base.model_copy(update={"reason": words}), head) == result.change


def test_a_smaller_fault_beside_an_old_one_is_new_and_is_the_one_shown():
    right = normal(16, 8)
    old = changed(right, np.s_[:, 0], 0)
    assert change(judged(right, old), judged(right, changed(old, np.s_[:, 7], right[:, 7] / 2))) == "worse"

    base, head = (judged({"p": right, "q": right}, {"p": old, "q": right * scale}) for scale in (1, 1.01))
    assert worst_output(with_change(head, base, measured=True)).name == "q"


def test_a_fixed_cell_shows_the_output_that_failed():
    base, head = (cell(status, output(error, "p"), output(0.002, "q")) for status, error in (("fail", 1), ("pass", 0)))
    assert worst_output(with_change(head, base, measured=True)).name == "p"
