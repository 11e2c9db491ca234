import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from tests.support.verdicts import FixedProbes, ModelProbes, changed, noisy, normal, verdict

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
    assert verdict(reference, result, precision, FixedProbes(reference, [reference] * 3)).status == "fail"


def test_the_error_of_integers_is_the_share_that_differs():
    found = verdict(np.arange(4), np.array([0, 1, 2, 9]))
    assert (found.reason, found.outputs[0].rel_error) == ("1 of 4 values differs.", 0.25)
    assert verdict(np.arange(4), np.array([0, 1, 2, 9]), max_error=0.25).status == "pass"
    assert verdict(np.arange(4), np.arange(4) + 1, atol=1).status == "pass"


@pytest.mark.parametrize("decide", [argmax, lambda x: x > 0, lambda x: (x > 0).astype(np.float32)])
def test_labels_follow_a_tie_in_the_scores_beside_them(decide):
    logits = np.float32([[2, 2.001, -1], [0.0001, 3, -2]])
    rounded = np.float32([[2.001, 2, -1], [-0.0001, 3, -2]])
    reference = {"logits": logits, "label": decide(logits)}
    assert verdict(reference, {"logits": rounded, "label": decide(rounded)}, "fp16").status == "pass"
    assert verdict(reference, {"logits": logits, "label": decide(-logits)}, "fp16").status == "fail"


def test_top_k_may_order_equal_scores_either_way():
    def top(*indices):
        return {"values": np.float32([[9, 5, 5, 2, 0, 0]]), "indices": np.array([indices])}

    reference = top(4, 1, 7, 3, 0, 2)
    assert verdict(reference, top(4, 7, 1, 3, 2, 8)).status == "pass"
    assert verdict(reference, top(1, 4, 7, 3, 0, 2)).status == "fail"
    assert verdict(reference, top(4, 1, 7, 8, 0, 2)).status == "fail"
    assert verdict(reference, top(4, 1, 1, 3, 0, 2)).status == "fail"


def test_a_rerun_tells_a_tie_from_a_wrong_label():
    x = np.float32([[2, 2.0001, -1], [0, 3, 1], [5, 0, 1]])
    probes = ModelProbes(argmax, [x])
    found = verdict(argmax(x), np.array([0, 1, 0]), "fp16", probes)
    assert (found.status, found.outputs[0].finding) == ("pass", "ties flip 1 value")
    assert verdict(argmax(x), np.array([2, 1, 0]), "fp16", probes).status == "fail"
    assert verdict(argmax(x), np.array([1, 2, 0]), "fp16", probes).status == "fail"


def test_a_different_rule_for_exact_ties_is_a_fault():
    def model(x, nudge=None):
        return np.rint(x).astype(np.int64)

    x = np.arange(20, dtype=np.float32) / 2
    assert verdict(model(x), np.floor(x + 0.5).astype(np.int64), probes=ModelProbes(model, [x])).status == "fail"


def test_integers_too_fine_for_the_precision_are_not_ties():
    def model(x, nudge=None):
        return x.astype(np.int64)

    x = np.arange(5000, 5200, dtype=np.float32)
    assert verdict(model(x), model(x.astype(np.float16)), "fp16", ModelProbes(model, [x])).status == "fail"


@pytest.mark.parametrize("probes", [None, ModelProbes(lambda x, nudge: argmax(nudge(x + 0.2)), [SCENE])])
@pytest.mark.parametrize("task", ["tensor", "segmentation"])
def test_a_label_map_may_move_its_borders_but_not_gain_a_patch(probes, task):
    reference, rounded = argmax(SCENE), argmax(noisy(SCENE, 3e-3))
    assert (reference != rounded).sum() > 8
    assert verdict(reference, rounded, "fp16", probes, task=task).status == "pass"
    patch = np.s_[:, 10:22, 10:22]
    assert verdict(reference, changed(rounded, patch, (reference[patch] + 1) % 4), "fp16", probes).status == "fail"
    assert verdict(reference, changed(rounded, (0, 5, 5), 200), "fp16", probes).status == "fail"
    assert verdict(reference, np.roll(reference, 1, axis=2), "fp16", probes, task=task).status == "fail"


def test_with_no_rerun_a_table_of_ids_is_not_a_map_and_a_mask_may_not_go_blank():
    ids = np.random.default_rng(0).integers(10, size=(100, 100))
    assert verdict(ids, changed(ids, (5, 5), ids[5, 6])).status == "fail"
    mask = changed(np.zeros((64, 64), bool), np.s_[5:8, 5:8], True)
    assert verdict(mask, changed(mask, (5, 8), True)).status == "pass"
    assert verdict(mask, np.zeros_like(mask), "fp16").status == "fail"


def test_an_8_bit_image_may_be_a_level_off():
    pixels = 128 + 40 * normal(64, 64, 3).clip(-3, 3)
    reference = pixels.astype(np.uint8)
    assert verdict(reference, pixels.astype(np.float16).astype(np.uint8), "fp16").status == "pass"
    assert verdict(reference, np.rint(pixels).astype(np.uint8)).status == "fail"
    assert verdict(reference, reference[..., ::-1], "fp16").status == "fail"
