import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.compare.judge import judge
from parity.config.schema import OutputRule
from tests.support.verdicts import FixedReruns, changed, noisy, normal, pairs_of, verdict

ROWS = np.float32(
    [
        [10, 10, 60, 90, 0.93, 1],
        [100, 20, 180, 70, 0.81, 2],
        [30, 200, 90, 280, 0.74, 1],
        [220, 220, 300, 310, 0.62, 3],
    ]
)
OTHER = np.float32([[400, 400, 450, 470, 0.62, 2]])


def padded(rows):
    return np.vstack([rows, np.zeros((10 - len(rows), 6), np.float32)])[None]


def split(rows):
    return {"0.boxes": rows[:, :4], "0.labels": rows[:, 5].astype(np.int64), "0.scores": rows[:, 4]}


def efficient_nms(rows):
    table = padded(rows)
    return {"0": np.int32([[len(rows)]]), "1": table[..., :4], "2": table[..., 4], "3": table[..., 5].astype(np.int32)}


FORMS = {
    "rows": np.asarray,
    "no labels": lambda rows: rows[:, :5],
    "padded": padded,
    "torchvision": split,
    "tuple with float labels": lambda rows: {"0": rows[:, :4], "1": rows[:, 5], "2": rows[:, 4]},
    "counted": efficient_nms,
    "rows and labels": lambda rows: {"dets": rows[None, :, :5], "labels": rows[None, :, 5].astype(np.int64)},
}
forms = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def detect(reference, result, precision="fp32", reruns=None, **rule):
    return verdict(reference, result, precision, reruns, task="detection", **rule)


@forms
def test_order_is_free(form):
    found = detect(form(ROWS), form(ROWS[::-1]))
    assert (found.status, found.warnings) == ("pass", [])


@forms
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(
    ("result", "words"),
    [
        (ROWS[:0], "ONNX found none of PyTorch's 4 boxes"),
        (ROWS[1:], "missed 1 of PyTorch's 4 boxes"),
        (ROWS[:3], "missed 1 of PyTorch's 4 boxes"),
        (np.vstack([ROWS, OTHER]), "found 1 extra box"),
        (np.vstack([ROWS, ROWS[:1]]), "found 1 extra box"),
        (changed(ROWS, (3, 0), 230), "moved 1 box by up to 10"),
        (changed(ROWS, (1, 4), 0.7), "changed 1 score"),
        (changed(ROWS, (1, 2), np.nan), "NaN"),
        (ROWS * np.float32([0.5, 0.5, 0.5, 0.5, 1, 1]), "none of PyTorch's 4 boxes"),
    ],
)
def test_faults_are_told_in_boxes(form, precision, result, words):
    found = detect(form(ROWS), form(result), precision)
    assert found.status == "fail"
    assert words in found.reason


def test_the_sentence_and_the_counts():
    found = detect(ROWS, ROWS[:0])
    assert found.reason == "ONNX found none of PyTorch's 4 boxes."
    assert found.outputs[0].metrics == {"matched_boxes": 0, "missing_boxes": 4, "extra_boxes": 0, "min_iou": None}
    assert detect(ROWS[:0], ROWS).reason == "ONNX found 4 boxes where PyTorch found none."


@pytest.mark.parametrize("row", range(4))
def test_a_wrong_label_is_a_fault_also_in_last_place(row):
    assert detect(split(ROWS), split(changed(ROWS, (row, 5), 7))).status == "fail"


@forms
def test_nothing_on_either_side_is_inconclusive(form):
    nothing = form(ROWS[:0])
    found = detect([nothing, nothing], [nothing, nothing])
    assert found.status == "inconclusive"
    assert "real samples" in found.reason
    assert detect([nothing, form(ROWS)], [nothing, form(ROWS)]).status == "pass"
    assert detect([nothing, form(ROWS)], [nothing, nothing]).failed_samples == [1]


def test_matching_features_do_not_make_up_for_no_detections():
    outputs = {"rows": ROWS[:0], "features": normal(3, 9)}
    assert judge(pairs_of(outputs, outputs), "fp32", {"rows": OutputRule(task="detection")}).status == "inconclusive"


@forms
def test_a_box_at_a_declared_threshold_is_no_alarm(form):
    marginal = changed(ROWS, (3, 4), 0.5002)
    for sides in ((marginal, ROWS[:3]), (ROWS[:3], marginal)):
        found = detect(*map(form, sides), "fp16", score_threshold=0.5)
        assert found.status == "pass"
        assert "1 box lay at the score threshold" in found.reason
        assert detect(*map(form, sides), "fp16", score_threshold=0.49).status == "fail"
        assert detect(*map(form, sides), "fp32", score_threshold=0.5).status == "fail"


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("score", [0.25, 0.5, 0.50002, 0.6])
def test_no_threshold_is_guessed(precision, score):
    reference = changed(ROWS, (3, 4), score)
    assert detect(reference, ROWS[:3], precision, FixedReruns(reference)).status == "fail"


def test_only_a_marginal_box_compares_nothing():
    assert detect(changed(OTHER, (0, 4), 0.25), OTHER[:0], score_threshold=0.25).status == "inconclusive"


@forms
def test_a_tie_at_the_top_k_cut_is_no_alarm(form):
    swapped = np.vstack([ROWS[:3], OTHER])
    assert detect(form(ROWS), form(swapped)).status == "pass"
    assert detect(form(ROWS), form(changed(swapped, (3, 4), 0.58))).status == "fail"
    assert detect(form(ROWS[3:]), form(OTHER)).status == "fail"


def test_a_rerun_shows_ties_in_nms_and_at_an_unknown_threshold():
    rival = changed(ROWS, np.s_[1, :4], ROWS[1, :4] + 6)
    for result in (rival, ROWS[:3]):
        assert detect(ROWS, result, reruns=FixedReruns(ROWS, result)).status == "pass"
        assert detect(ROWS, result, reruns=FixedReruns(ROWS, ROWS)).status == "fail"


def test_no_rerun_excuses_the_loss_of_everything():
    reruns = FixedReruns(ROWS[:0])
    assert (detect(ROWS, ROWS[:0], reruns=reruns).status, reruns.calls) == ("fail", [])


def test_boxes_do_not_match_across_the_batch():
    reference = np.vstack([padded(ROWS[:2]), padded(ROWS[2:])])
    assert detect(reference, reference[::-1]).status == "fail"
    assert "shape" in detect(reference, reference[:1]).reason


def test_masks_follow_their_boxes():
    masks = normal(4, 1, 8, 8)
    reference, turned = split(ROWS) | {"0.masks": masks}, split(ROWS[::-1])
    assert detect(reference, turned | {"0.masks": masks[::-1]}).status == "pass"
    assert "`0.masks`" in detect(reference, turned | {"0.masks": masks}).reason
    assert detect(reference, turned | {"0.masks": masks[::-1] * np.float32(1.0003)}).status == "pass"
    assert detect(reference, turned).status == "fail"
    assert detect(reference, turned | {"0.masks": masks[:2]}).status == "fail"


def test_outputs_that_disagree_with_each_other():
    assert detect(efficient_nms(ROWS), efficient_nms(ROWS) | {"0": np.int32([[2]])}).status == "fail"
    assert detect(split(ROWS), split(ROWS) | {"0.scores": ROWS[:2, 4]}).status == "fail"
    assert detect(split(ROWS), {"0.boxes": ROWS[:, :4]}).status == "fail"


def test_scores_and_labels_join_boxes_that_alone_have_the_task():
    pairs = pairs_of(split(ROWS), split(ROWS[::-1]))
    assert judge(pairs, "fp32", {"*.boxes": OutputRule(task="detection")}).status == "pass"


def test_tolerances_apply_to_matched_boxes():
    shifted = ROWS + np.float32([1, 1, 1, 1, 0, 0])
    assert detect(ROWS, shifted).status == "fail"
    assert detect(ROWS, shifted, atol=1.5).status == "pass"
    assert detect(ROWS, shifted, max_error=0.05).status == "pass"
    assert detect(ROWS, shifted[1:], atol=1.5).status == "fail"


def crowd(count, seed):
    rng = np.random.default_rng(seed)
    corner, size = rng.uniform(0, 600, (count, 2)), rng.uniform(-5, 80, (count, 2))
    columns = [corner, corner + size, rng.uniform(0.31, 1, count), rng.integers(3, size=count)]
    return np.column_stack(columns).astype(np.float32)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_a_long_list_excuses_nothing(precision):
    grid = np.float32([[100 * n, 0, 100 * n + 50, 50, 0.97 - n / 97, 1] for n in range(40)])
    faults = (
        changed(grid, (0, 4), 0.01),
        changed(grid, np.s_[0, [0, 2]], [17, 67]),
        np.vstack([grid, grid[:1] + np.float32([3, 3, 3, 3, -0.001, 0])]),
    )
    for result in faults:
        found = detect(grid, result, precision, FixedReruns(grid))
        assert (found.status, found.outputs[0].view, found.outputs[0].budget) == ("fail", "boxes", 0)


def test_a_rerun_that_moves_a_small_box_as_far_excuses_it():
    reference = np.vstack([ROWS, np.float32([[20, 20, 26, 26, 0.5, 1]])])
    result = changed(reference, (4, 0), 20.6)
    assert detect(reference, result, "fp16", FixedReruns(changed(reference, (4, 2), 25.7))).status == "pass"
    assert detect(reference, result, "fp16", FixedReruns(reference)).status == "fail"


def test_a_rerun_of_a_mask_follows_its_box():
    masks = normal(4, 16, 16) * np.float32([1, 1, 1, 1e-4])[:, None, None]
    reference, result = (split(ROWS) | {"0.masks": each} for each in (masks, noisy(masks, 2e-3)))
    turned = split(ROWS[::-1]) | {"0.masks": noisy(masks, 2e-3, seed=5)[::-1]}
    assert detect(reference, result, "fp16", FixedReruns(turned)).status == "pass"
    assert detect(reference, result, "fp16", FixedReruns(reference)).status == "fail"


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 150) | st.just(3000), st.integers(0, 99))
def test_any_shuffled_crowd_matches_in_fp16_until_its_best_box_is_lost(count, seed):
    reference = crowd(count, seed)
    result = np.random.default_rng(seed).permutation(reference).astype(np.float16)
    assert detect(reference, result, "fp16").outputs[0].metrics["matched_boxes"] == count
    assert detect(reference, result, "fp16").status == "pass"
    lost = np.delete(result, result[:, 4].argmax(), axis=0).astype(np.float32)
    assert detect(reference.astype(np.float16).astype(np.float32), lost).status == "fail"


@pytest.mark.parametrize("nudge", [0.1, -0.1])
def test_a_rerun_that_has_the_box_once_does_not_excuse_its_double(nudge):
    double = ROWS[:1] + np.float32([nudge, 0, 0, 0, 0, 0])
    rerun = np.vstack([double, ROWS[1:]])
    assert "1 extra box" in detect(ROWS, np.vstack([ROWS, double]), "fp16", FixedReruns(rerun)).reason


@pytest.mark.parametrize(
    "other", [ROWS[0] + np.float32([25, 0, 25, 0, 0, 0]), changed(ROWS[0], 5, 2)], ids=["place", "label"]
)
def test_a_rerun_that_trades_a_box_for_another_neither_loses_its_object_nor_doubles_it(other):
    traded = changed(ROWS, 0, other)
    reruns = FixedReruns(traded)
    assert detect(ROWS, traded, "bf16", reruns).status == "pass"
    assert "missed 1 of" in detect(ROWS, ROWS[1:], "bf16", reruns).reason
    assert "1 extra box" in detect(ROWS, np.vstack([ROWS, other]), "bf16", reruns).reason
