"""Detectors' heads before NMS."""

import numpy as np
import pytest

from tests.support.verdicts import FixedReruns, changed, normal, verdict

OBJECTS = np.arange(6) * 50


def rows(objectness=False, corners=False, extra=0):
    """[1, anchors, columns], with large boxes, beside whose size a shift is small."""
    random = np.random.default_rng(0)
    centres, sizes = random.uniform(200, 440, (400, 2)), random.uniform(150, 350, (400, 2))
    scores = random.uniform(0, 0.9 if objectness else 0.02, (400, 10))
    scores[:, 0] = random.uniform(0, 0.02, 400)
    scores[OBJECTS, 0], scores[OBJECTS, 3] = 0.9, 0.95
    boxes = [centres - sizes / 2, centres + sizes / 2] if corners else [centres, sizes]
    return np.concatenate([*boxes, scores, normal(400, extra)], axis=1)[None].astype(np.float32)


def halved(values):
    return values.astype(np.float16).astype(np.float32)


@pytest.mark.parametrize("form", [{}, {"objectness": True}, {"corners": True}, {"extra": 32}], ids=str)
@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
def test_a_shift_of_six_pixels_is_not_rounding(form, axes):
    head = rows(**form)
    shifted = changed(head, np.s_[..., 0], head[..., 0] + 6)
    healthy, moved = (
        verdict(head.transpose(axes), halved(each).transpose(axes), "fp16", task="detection")
        for each in (head, shifted)
    )
    assert (healthy.status, healthy.outputs[0].finding) == ("pass", "6 boxes before NMS matched")
    assert moved.status == "fail"
    assert "moved 6 of 6 boxes" in moved.reason


@pytest.mark.parametrize(("anchor", "score"), [(50, 0.8), (51, 0.4)])
def test_a_score_that_changes_on_either_side_of_the_threshold(anchor, score):
    found = verdict(rows(), changed(rows(), (0, anchor, 7), score), "fp16", task="detection")
    assert "changed the scores of 1" in found.reason


def test_with_nothing_detected_the_best_anchors_are_judged():
    head = changed(rows(), np.s_[:, OBJECTS, 4:], 0.01)
    assert "the 20 best" in verdict(head, halved(head), "fp16", task="detection").warnings[0]
    assert verdict(head, changed(head, np.s_[..., 1], head[..., 1] + 6), "fp16", task="detection").status == "fail"


@pytest.mark.parametrize("background", [True, False])
def test_logits_and_boxes_in_any_order_of_queries(background):
    logits = changed(normal(1, 400, 11) - 6, np.s_[..., -1], 5 if background else -9)
    head = {"logits": changed(logits, np.s_[:, OBJECTS, 2], 9), "pred_boxes": rows()[..., :4] / 640}
    shuffled = {name: halved(each[:, ::-1]) for name, each in head.items()}
    found = verdict(head, shuffled, "fp16", task="detection")
    assert (found.status, found.warnings) == ("pass", [])
    shuffled["pred_boxes"][..., 0] += 6 / 640
    assert "moved 6 of 6 boxes" in verdict(head, shuffled, "fp16", task="detection").reason


@pytest.mark.parametrize("result", [rows()[:, :300], rows()[0], changed(rows(), (0, 1, 0), np.nan), {"other": rows()}])
def test_a_head_that_has_lost_its_form(result):
    assert verdict(rows(), result, "fp16", task="detection").status == "fail"


def test_two_tables_of_boxes_beside_one_of_logits():
    head = {"logits": normal(1, 400, 11), "boxes": rows()[..., :4], "anchors": rows()[..., :4] + 1}
    assert verdict(head, head, task="detection").status == "pass"
    assert verdict(head, head | {"anchors": head["boxes"] + 30}, task="detection").status == "fail"


def queries():
    logits = changed(changed(normal(1, 400, 11) - 6, np.s_[..., -1], 5), np.s_[:, OBJECTS, 2], 9)
    return {"logits": logits, "pred_boxes": rows()[..., :4] / 640}


def thrown(head, anchors, by=250):
    """With these anchors' boxes far from where they were, and everything rounded."""
    if isinstance(head, dict):
        return {"logits": halved(head["logits"]), "pred_boxes": thrown(head["pred_boxes"], anchors, by / 640)}
    return halved(changed(head, np.s_[:, anchors, 3], head[:, anchors, 3] + by))


@pytest.mark.parametrize("head", [rows(), queries()], ids=["one table", "queries"])
@pytest.mark.parametrize(
    ("moved", "in_reruns", "threshold", "status"),
    [
        pytest.param([7, 8], [7, 8], None, "pass", id="empty, and rounding does as much"),
        pytest.param([7, 8], [7], None, "fail", id="one that rounding leaves alone"),
        pytest.param([7, 50], [7, 50], None, "fail", id="a detection"),
        pytest.param(np.s_[301:], np.s_[301:], None, "fail", id="too many"),
        pytest.param([7, 8], [7, 8], 1e-9, "fail", id="kept by the user's threshold"),
    ],
)
def test_the_box_of_an_anchor_that_finds_nothing(head, moved, in_reruns, threshold, status):
    reruns = FixedReruns(thrown(head, in_reruns, 200))
    found = verdict(head, thrown(head, moved), "fp16", reruns, task="detection", score_threshold=threshold)
    assert found.status == status
    assert status == "fail" or any("Rounding moves 2 boxes" in each for each in found.warnings)


def test_the_figures_count_the_boxes_that_were_left_out():
    found = verdict(rows(), thrown(rows(), [7, 8]), "fp16", FixedReruns(thrown(rows(), [7, 8])), task="detection")
    (output,) = found.outputs
    assert output.max_abs == pytest.approx(250, abs=1)
    assert [(each.kind, each.count) for each in output.excuses] == [("rounding", 2)]
    assert "by up to 250" in found.warnings[0]


def test_a_failure_blames_no_box_that_was_excused():
    wrong = thrown(thrown(rows(), [7]), [9], 40)
    found = verdict(rows(), wrong, "fp16", FixedReruns(thrown(rows(), [7])), task="detection")
    assert found.status == "fail"
    assert "index 9 of axis 1" in found.reason


def test_empty_boxes_are_excused_in_any_order_of_queries_and_axes():
    turned = {name: each[:, ::-1] for name, each in thrown(queries(), [7]).items()}
    assert verdict(queries(), turned, "fp16", FixedReruns(thrown(queries(), [7])), task="detection").status == "pass"
    want, got = rows().transpose(0, 2, 1), thrown(rows(), [7]).transpose(0, 2, 1)
    assert verdict(want, got, "fp16", FixedReruns(got), task="detection").status == "pass"
    assert verdict(want, got, "fp16", task="detection").status == "fail"


@pytest.mark.parametrize("wrong", ["logits", "pred_boxes"])
def test_a_fault_is_told_of_the_output_that_holds_it(wrong):
    want = queries()
    found = verdict(want, want | {wrong: want[wrong] * 0.5}, "fp16", task="detection")
    assert [output.name for output in found.outputs if output.status == "fail"] == [wrong]
    assert f"Before NMS, ONNX {'changed the scores' if wrong == 'logits' else 'moved'}" in found.reason
