import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from parity.core.report import Excuse
from tests.support.verdicts import FixedReruns, changed, noisy, normal, reruns_of, verdict

SCENE = gaussian_filter(normal(1, 4, 96, 96), (0, 0, 3, 3))


def argmax(x, nudge=None):
    return x.argmax(1)


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize(
    ("reference", "result"),
    [
        (np.arange(10_000).reshape(100, 100), changed(np.arange(10_000), 77, 78).reshape(100, 100)),
        (np.array([3001]), np.array([3000])),
        (np.array(2**60 + 1), np.array(2**60)),
        (np.array([True, False]), np.array([True, True])),
        (np.arange(5), np.arange(5, dtype=np.int32)),
    ],
)
def test_ids_and_counts_are_exact(precision, reference, result):
    assert verdict(reference, reference, precision).status == "pass"
    assert verdict(reference, result, precision).status == "fail"
    assert verdict(reference, result, precision, FixedReruns(reference)).status == "fail"


def test_the_error_of_integers_is_the_share_that_differs():
    found = verdict(np.arange(4), np.array([0, 1, 2, 9]))
    assert (found.reason, found.outputs[0].rel_error) == ("1 of 4 values differs.", 0.25)
    assert verdict(np.arange(4), np.array([0, 1, 2, 9]), max_error=0.25).status == "pass"
    assert verdict(np.arange(4), np.arange(4) + 1, atol=1).status == "pass"


@pytest.mark.parametrize("decide", [argmax, lambda x: x > 2, lambda x: (x > 2).astype(np.float32)])
def test_a_tie_needs_a_rerun_that_breaks_it(decide):
    logits = np.float32([[2.0001, 2.0003, -1.1], [0.1, 3.1, -2.1]])
    rounded = decide(np.float32([[2.0003, 1.9999, -1.1], [0.1, 3.1, -2.1]]))
    reruns = reruns_of(lambda x, _: decide(x), [logits])
    found = verdict(decide(logits), rounded, "fp16", reruns)
    assert (found.status, found.outputs[0].excuses) == ("pass", [Excuse(kind="tie", count=1)])
    assert "1 label changed at a tie" in found.reason
    assert verdict(decide(logits), rounded, "fp16").status == "fail"
    assert verdict(decide(logits), decide(-logits), "fp16", reruns).status == "fail"


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("labels", [np.float32([20001, 28003, 15005]), (np.arange(4096) // 28).astype(np.uint8)])
def test_labels_that_are_off_by_one_are_not_a_small_error(precision, labels):
    assert verdict(labels, labels + 1, precision, FixedReruns(labels)).status == "fail"


def test_a_rerun_tells_a_tie_from_a_wrong_label():
    x = np.float32([[2, 2.0001, -1], [0, 3, 1], [5, 0, 1]])
    reruns = reruns_of(argmax, [x])
    found = verdict(argmax(x), np.array([0, 1, 0]), "fp16", reruns)
    assert found.status == "pass"
    assert verdict(argmax(x), np.array([2, 1, 0]), "fp16", reruns).status == "fail"
    assert verdict(argmax(x), np.array([1, 2, 0]), "fp16", reruns).status == "fail"


def test_a_different_rule_for_exact_ties_is_a_fault():
    def model(x, nudge=None):
        return np.rint(x).astype(np.int64)

    x = np.arange(20, dtype=np.float32) / 2
    assert verdict(model(x), np.floor(x + 0.5).astype(np.int64), reruns=reruns_of(model, [x])).status == "fail"


def test_integers_too_fine_for_the_precision_are_not_ties():
    def model(x, nudge=None):
        return x.astype(np.int64)

    x = np.arange(5000, 5200, dtype=np.float32)
    assert verdict(model(x), model(x.astype(np.float16)), "fp16", reruns_of(model, [x])).status == "fail"


@pytest.mark.parametrize("task", ["tensor", "segmentation"])
def test_a_label_map_may_move_its_borders_but_not_gain_a_patch(task):
    reruns = reruns_of(lambda x, nudge: argmax(nudge(x + 0.4)), [SCENE])
    reference, rounded = argmax(SCENE), argmax(noisy(SCENE, 3e-3))
    assert (reference != rounded).sum() > 8
    assert verdict(reference, rounded, "fp16", reruns, task=task).status == "pass"
    patch = np.s_[:, 10:22, 10:22]
    assert verdict(reference, changed(rounded, patch, (reference[patch] + 1) % 4), "fp16", reruns).status == "fail"
    assert verdict(reference, changed(rounded, (0, 5, 5), 200), "fp16", reruns).status == "fail"
    assert verdict(reference, np.roll(reference, 1, axis=2), "fp16", reruns, task=task).status == "fail"


def test_with_no_rerun_not_even_a_border_may_move():
    mask = changed(np.zeros((64, 64), bool), np.s_[5:8, 5:8], True)
    assert verdict(mask, changed(mask, (5, 8), True), "fp16").status == "fail"


def test_an_8_bit_image_may_be_a_level_off_where_rounding_makes_it_so():
    def model(x, nudge=None):
        return x.astype(np.uint8)

    pixels = 128 + 40 * normal(64, 64, 3).clip(-3, 3)
    reruns = reruns_of(model, [pixels])
    assert verdict(model(pixels), model(pixels.astype(np.float16)), "fp16", reruns).status == "pass"
    assert verdict(model(pixels), model(np.rint(pixels)), "fp16", reruns).status == "fail"
    assert verdict(model(pixels), model(pixels)[..., ::-1], "fp16", reruns).status == "fail"


PACKINGS = {
    "stacked last": lambda ids, scores: np.stack([ids, scores], -1),
    "stacked between": lambda ids, scores: np.stack([ids, scores], 1),
    "side by side": lambda ids, scores: np.hstack([scores, ids]),
}


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
@pytest.mark.parametrize(("classes", "status"), [(2000, "pass"), (5000, "fail")])
def test_ids_that_are_packed_beside_scores_are_exact_too(pack, classes, status):
    def model(x, nudge=None):
        ids = np.argsort(-x)[:, :5]
        return np.float32(pack(ids, np.take_along_axis(x, ids, 1)))

    x = normal(8, classes)
    rounded = model(x.astype(np.float16)).astype(np.float16).astype(np.float32)
    found = verdict(model(x), rounded, "fp16", reruns_of(model, [x]))
    assert (found.status, "whole numbers differ" in found.reason) == (status, status == "fail")
    assert verdict(model(x), rounded, "fp16", max_error=1).status == "pass"


def test_a_packed_label_may_change_at_a_tie():
    def model(x, nudge=None):
        return np.float32(np.column_stack([x.argmax(1), x.max(1)]))

    x = changed(normal(20, 400), (0, [300, 30]), [5.1001, 5.1])
    reruns = reruns_of(model, [x])
    assert verdict(model(x), changed(model(x), (0, 0), 30), "fp16", reruns).status == "pass"
    assert verdict(model(x), changed(model(x), (0, 0), 301), "fp16", reruns).status == "fail"


@pytest.mark.parametrize("column", [np.full(20, 4097), np.arange(20) % 2 * -10_001], ids=["constant", "fill"])
def test_a_whole_number_that_is_no_label_may_be_rounded(column):
    reference = np.float32(np.column_stack([column, normal(20, 3)]))
    assert verdict(reference, reference.astype(np.float16).astype(np.float32), "fp16").status == "pass"


def test_a_packed_tie_is_no_error_of_the_values_beside_it():
    def model(x, nudge=None):
        return np.float32(np.column_stack([x.argmax(1), x.max(1) / 10]))

    x = changed(normal(50, 4), 0, [3.1001, 0, 0, 3.1])
    reruns, tied = reruns_of(model, [x]), changed(model(x), (0, 0), 3)
    found = verdict(model(x), tied, "fp16", reruns)
    assert (found.status, "1 label changed at a tie" in found.reason) == ("pass", True)
    assert verdict(model(x), changed(tied, (7, 1), 0.9), "fp16", reruns).status == "fail"


@pytest.mark.parametrize("seed", range(5))
def test_rounded_corners_are_amounts_though_no_row_repeats_one(seed):
    def model(x, nudge=None):
        return np.rint(x)

    x = np.float32([400, 550, 700, 850]) + 20 * normal(20, 4, seed=seed)
    reruns, rounded = reruns_of(model, [x]), model(x.astype(np.float16).astype(np.float32))
    assert (rounded != model(x)).sum() > 4
    assert verdict(model(x), rounded, "fp16", reruns).status == "pass"
    assert verdict(model(x), changed(rounded, (3, 0), rounded[3, 0] + 9), "fp16", reruns).status == "fail"


@pytest.mark.parametrize(("in_a_rerun", "status"), [(901, "pass"), (12, "fail"), (900, "fail")])
def test_packed_numbers_that_rounding_only_nudges_are_held_as_floats(in_a_rerun, status):
    reference = np.float32(np.column_stack([900 + 10 * np.arange(20), normal(20)]))
    reruns = FixedReruns(changed(reference, (0, 0), in_a_rerun))
    assert verdict(reference, changed(reference, (5, 0), 951), "fp16", reruns).status == status
