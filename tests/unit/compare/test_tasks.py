import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from tests.support.verdicts import changed, noisy, noisy_reruns, normal, sigmoid, verdict

LOGITS = normal(4, 1000)
SCENE = 10 * gaussian_filter(normal(2, 3, 64, 64), (0, 0, 3, 3))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@pytest.mark.parametrize("finish", [np.asarray, lambda x: x[..., None, None], lambda x: x.reshape(2, 2, -1), softmax])
def test_a_near_tie_may_flip_but_a_clear_winner_may_not(finish):
    tied, clear = changed(LOGITS, np.s_[0, :2], [5.01, 5]), changed(LOGITS, np.s_[0, :2], [5.3, 5])
    flipped = finish(changed(LOGITS, np.s_[0, :2], [5, 5.01]))

    def rerun(sample, noise):
        return {"output": finish(noisy(tied, 5e-3, noise.seed))}

    found = verdict(finish(tied), flipped, "fp16", rerun, task="classification")
    assert verdict(finish(tied), flipped, "fp16", task="classification").status == "fail"
    assert (found.status, found.outputs[0].metrics) == ("pass", {"top1_agreement": 0.75, "top5_agreement": 1})
    found = verdict(finish(clear), flipped, "fp16", noisy_reruns(finish(clear), 1e-3, "fp16"), task="classification")
    assert "1 of 4 predictions changes class" in found.reason


@pytest.mark.parametrize("precision", ["int8", "int8-dynamic", "int4"])
@pytest.mark.parametrize(("lead", "status"), [(0.5, "pass"), (0.8, "fail")])
@pytest.mark.parametrize(
    "finish",
    [
        np.asarray,
        lambda x: x - np.float32([[40], [70], [100], [130]]),
        softmax,
        lambda x: x[:, :1] - x[:, 1:2],
        lambda x: sigmoid(x[:, :1] - x[:, 1:2]),
        lambda x: sigmoid(x[:, 1:2] - x[:, :1]),
    ],
    ids=["logits", "a language model's offsets", "probabilities", "one logit", "likely", "unlikely"],
)
def test_quantisation_may_not_overturn_a_class_that_is_twice_as_likely(finish, lead, status, precision):
    logits = np.tile(changed(2 * LOGITS, np.s_[:, :2], [[12, 7], [7, 12], [13, 7], [8, 12]]), (50, 1, 1))
    reference, result = (
        np.concatenate([finish(each) for each in changed(logits, np.s_[0, 0, :2], pair)])
        for pair in ([12, 12 - lead], [12 - lead / 2, 12.01 - lead / 2])
    )
    found = verdict(reference, result, precision, lambda *_: {"output": result}, task="classification")
    assert found.status == status
    assert ("1 of 200 predictions changes class" in found.reason) == (status == "fail")


def test_a_class_that_leaves_the_top_five():
    reference = changed(LOGITS, np.s_[0, :6], [9, 8, 7, 6, 5.1, 5])
    result = changed(reference, np.s_[0, 4:6], [5, 5.1])
    assert verdict(reference, result, "fp16").status == "pass"
    assert "top 5" in verdict(reference, result, "fp16", task="classification").reason


def test_the_right_class_does_not_excuse_wrong_scores():
    found = verdict(LOGITS, LOGITS * 2, task="classification")
    assert (found.status, found.outputs[0].metrics["top1_agreement"]) == ("fail", 1)


def test_one_logit_competes_with_its_threshold():
    reference = np.float32([[3], [-2], [4]])
    assert verdict(reference, changed(reference, 1, 2), task="classification").reason.count("1 of 3 predictions")


def test_a_chosen_tolerance_decides_alone():
    assert verdict(SCENE, noisy(SCENE, 0.3), task="segmentation", max_error=0.4).status == "pass"


FORMS = {
    "logits": lambda x: x,
    "channels last": lambda x: x.transpose(0, 2, 3, 1),
    "unbatched": lambda x: x[0],
    "one channel": lambda x: x[:, :1],
    "no channel": lambda x: x[:, 0],
    "probabilities": lambda x: sigmoid(x[:, :1]),
    "volume": lambda x: x.reshape(2, 3, 16, 16, 16),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_masks_in_each_form(form):
    inputs = {"x": normal(2, 3, 64, 64)}

    def rerun(sample, noise):
        return {"output": form(noisy(SCENE, 0.02, 10 + noise.seed))}

    healthy = verdict(form(SCENE), form(noisy(SCENE, 0.02)), "fp16", rerun, inputs, task="segmentation")
    assert healthy.status == "pass"
    assert 0 < healthy.outputs[0].metrics["pixels_changed"] < 0.03
    assert 1 < sum(key.startswith("iou_class") for key in healthy.outputs[0].metrics) <= 3
    broken = verdict(form(SCENE), form(noisy(SCENE, 0.6)), "fp16", inputs=inputs, task="segmentation")
    assert broken.reason.endswith("% of pixels change class.")
    blank = verdict(form(SCENE), form(SCENE * 0 - 1), "fp16", inputs=inputs, task="segmentation")
    assert "mask is blank" in blank.reason


def test_the_figures_of_a_mask():
    reference = changed(np.zeros((1, 10, 10), np.int64), np.s_[:, :4], 2)
    found = verdict(reference, changed(reference, np.s_[:, :2], 0), task="segmentation")
    expected = {"pixels_changed": 0.2, "mean_iou": 0.625, "iou_class_0": 0.75, "iou_class_2": 0.5}
    assert (found.reason, found.outputs[0].metrics) == ("20% of pixels change class.", pytest.approx(expected))
    assert "constant (all class 2)" in verdict(reference, reference * 0 + 2, task="segmentation").reason


def test_a_faint_object_that_vanishes_is_a_fault_within_the_tensor_budget():
    reference = changed(normal(1, 1, 64, 64) - 8, np.s_[..., :6, :6], 0.3)
    result = changed(reference, np.s_[..., :6, :6], -0.1)
    found = verdict(reference, result, "fp16", noisy_reruns(reference, 1e-3, "fp16"), task="segmentation")
    assert found.outputs[0].whole_error < 0.01
    assert "blank" in found.reason


def test_a_small_class_that_vanishes():
    reference = changed(SCENE, np.s_[:, 2], -4)
    reference[:, :, :8, :8] = np.float32([1, 0, 1.1])[:, None, None]
    result = changed(reference, np.s_[:, 2, :8, :8], 0.95)
    assert "2 is gone from the mask" in verdict(reference, result, "fp16", task="segmentation").reason


def test_classes_that_tie_everywhere_are_no_alarm():
    reference = 1 + 1e-4 * SCENE
    reruns = noisy_reruns(reference, 5e-4, "fp16")
    found = verdict(reference, reference.astype(np.float16), "fp16", reruns, task="segmentation")
    assert found.status == "pass"
    assert any("does not show that predictions survive" in each for each in found.warnings)


@pytest.mark.parametrize(("rows", "warns"), [(1, False), (3, True)])
def test_a_pass_warns_when_ties_change_many_predictions(rows, warns):
    tied, flipped = (changed(LOGITS, np.s_[:rows, :2], scores) for scores in ([5.01, 5], [5, 5.01]))
    found = verdict(tied, flipped, "int8", noisy_reruns(tied, 5e-3, "int8"), task="classification")
    assert (found.status, any("class in 75% of `output`" in each for each in found.warnings)) == ("pass", warns)
    assert len(found.warnings) == warns


def test_a_mask_that_is_blank_in_pytorch_too_gets_a_warning():
    blank = SCENE[:, :1] - 50
    assert "blank or constant in every sample" in verdict(blank, blank, task="segmentation").warnings[0]


def test_one_bad_row_among_many_embeddings():
    reference = normal(500, 384)
    result = changed(reference, 17, noisy(reference[17], 0.2))
    found = verdict(reference, result, "fp16", task="embedding")
    assert found.status == "fail"
    cosine = result[17] @ reference[17] / np.linalg.norm(result[17]) / np.linalg.norm(reference[17])
    assert found.outputs[0].metrics["min_cosine"] == pytest.approx(cosine)


def test_padding_rows_have_no_direction():
    reference = changed(normal(8, 32), 3, 0)
    assert verdict(reference, noisy(reference, 1e-7), task="embedding").status == "pass"


@pytest.mark.parametrize(
    ("task", "shape"),
    [("segmentation", (4, 10)), ("embedding", ()), ("detection", (1, 84, 100)), ("detection", (9, 6))],
)
def test_a_task_that_does_not_fit_is_said_so(task, shape):
    reference = normal(*shape)
    found = verdict(reference, reference, task=task)
    assert found.status == "pass"
    assert f"does not fit the task {task}" in found.warnings[0]
    assert verdict(reference, reference * 2, task=task).status == "fail"


@pytest.mark.parametrize(("lead", "status"), [(0.2, "pass"), (0.9, "fail")])
def test_rounding_that_overturns_a_clear_lead_is_itself_the_fault(lead, status):
    reference = changed(normal(4, 1000) - 7, np.s_[0, :2], [0, -lead])
    result = changed(noisy(reference, 0.03), np.s_[0, :2], [-lead / 2 - 0.01, -lead / 2])
    result[1:] = reference[1:]
    assert (
        verdict(reference, result, "int8", noisy_reruns(reference, 0.03, "int8"), task="classification").status
        == status
    )
