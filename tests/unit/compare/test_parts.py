import numpy as np
import pytest

from parity.core.precisions import budget
from tests.support.verdicts import FixedReruns, changed, noisy, noisy_reruns, normal, reruns_of, sigmoid, verdict


def rows(count, seed=0, classes=2):
    """Pixel boxes beside scores."""
    values = sigmoid(normal(count, 4 + classes, seed=seed))
    values[:, :4] *= 640
    return values


def quantised(values):
    step = (values.max() - min(values.min(), 0)) / 255
    return np.round(values / step) * step


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16", "int8"])
@pytest.mark.parametrize("arrange", [np.asarray, np.transpose, lambda x: x.T.reshape(1, 6, 6, 6), np.ravel])
def test_scores_lost_beside_boxes_on_any_axis(precision, arrange):
    reference = rows(36)
    found = verdict(arrange(reference), arrange(changed(reference, np.s_[:, 4:], 0)), precision)
    assert found.status == "fail"


def test_the_figure_that_is_shown_is_the_one_that_failed():
    reference = rows(36)
    found = verdict(reference, quantised(reference), "int8")
    (output,) = found.outputs
    assert found.reason.startswith("The values under 3")
    assert (output.view, output.budget) == ("small-values", budget("int8").part)
    assert output.whole_error < budget("int8").relative < output.budget < output.rel_error


@pytest.mark.parametrize("fill", [-100, -1e3, -5e3])
@pytest.mark.parametrize(("precision", "factor"), [("fp32", 1.05), ("fp16", 1.3), ("int8", -1)])
def test_logits_scattered_among_moderate_fills(fill, precision, factor):
    logits, masked = normal(32, 64), normal(32, 64, seed=9) > 0
    reference = changed(logits, masked, fill)
    assert verdict(reference, changed(noisy(logits, 1e-7), masked, fill), precision).status == "pass"
    assert verdict(reference, changed(factor * logits, masked, fill), precision).status == "fail"


def test_one_token_beside_a_massive_activation():
    reference = changed(normal(1, 512, 64), (0, 0, 0), 3e3)
    found = verdict(reference, changed(reference, np.s_[:, -1], 0), "fp16")
    assert found.reason == "The values at index 511 of axis 1 are off by 100% of their size."


def test_one_row_that_loses_its_spread_beside_rows_with_other_offsets():
    reference = normal(16, 500) - 10 * np.arange(5, 21, dtype=np.float32)[:, None]
    assert verdict(reference, changed(reference, 9, reference[9, ::-1]), "fp16").outputs[0].view == "spread"


def test_one_score_of_many_classes_is_lost():
    reference = rows(200, classes=80)
    assert verdict(reference, changed(reference, np.s_[:, 30], 0), "fp16").status == "fail"


def test_a_ladder_of_scales_does_not_hide_the_smallest():
    reference = normal(100, 5) * np.float32([600, 100, 20, 4, 0.8])
    assert verdict(reference, changed(reference, np.s_[:, 4], 0), "fp16").status == "fail"


@pytest.mark.parametrize("width", [12, 64])
def test_a_small_channel_that_is_only_scaled(width):
    reference = normal(100, width)
    reference[:, 3] *= 0.02
    for precision in ("fp16", "int8"):
        assert verdict(reference, changed(reference, np.s_[:, 3], -reference[:, 3]), precision).status == "fail"
    assert verdict(reference, changed(reference, np.s_[:, 3], 1.3 * reference[:, 3]), "fp16").status == "fail"


def test_one_row_is_enough():
    references = [rows(1, seed, classes=1) for seed in range(3)]
    found = verdict(references, [changed(one, (0, 4), 0) for one in references], "int8")
    assert found.status == "fail"


def test_scores_ruined_in_one_sample_only():
    references = [rows(20, seed) for seed in range(30)]
    results = [*references[:-1], changed(references[-1], np.s_[:, 4:], 0.5)]
    assert verdict(references, results, "fp16").failed_samples == [29]


def test_fp32_holds_small_channels_to_a_tighter_limit():
    reference = rows(50)
    assert verdict(reference, reference * np.float32([1, 1, 1, 1, 1.01, 1])).status == "fail"
    assert verdict(reference, reference * np.float32([1, 1, 1, 1, 1.00001, 1])).status == "pass"


def test_boxes_and_scores_in_fp16_are_fine():
    reference = rows(50)
    assert verdict(reference, reference.astype(np.float16), "fp16").status == "pass"


@pytest.mark.parametrize(("precision", "level"), [("fp32", 3e-7), ("fp16", 1e-3), ("int8", 0.03)])
@pytest.mark.parametrize("size", [0, 1e-7])
def test_a_channel_of_noise_around_zero_is_no_alarm(precision, level, size):
    reference = normal(100, 6)
    reference[:, 2] *= size
    found = verdict(reference, noisy(reference, level), precision, noisy_reruns(reference, level, precision))
    assert found.status == "pass"
    assert [excuse.kind for excuse in found.outputs[0].excuses] == ["rounding"] * bool(size)


def test_garbage_in_padding_that_should_be_zero():
    reference = changed(normal(400, 64), 7, 0)
    assert "index 7 of axis 0" in verdict(reference, changed(reference, 7, 0.3), "fp16").reason


@pytest.mark.parametrize(("precision", "level"), [("fp32", 1e-6), ("fp16", 5e-3), ("int8", 0.02)])
def test_probabilities_near_zero_are_no_alarm(precision, level):
    logits = normal(200, 5) + np.float32([2, 0, -6, -12, -20])
    result = sigmoid(noisy(logits, level))
    result = quantised(result) if precision == "int8" else (result - np.float32(0.5)) + np.float32(0.5)
    assert verdict(sigmoid(logits), result, precision).status == "pass"


@pytest.mark.parametrize(("precision", "level"), [("fp32", 1e-6), ("fp16", 1e-3), ("int8", 0.02)])
@pytest.mark.parametrize("variation", [1, 0.01])
@pytest.mark.parametrize("activation", [np.asarray, lambda x: x.clip(min=0)])
def test_channels_that_are_small_by_chance_are_no_alarm(precision, level, variation, activation):
    """An untrained head's outputs hardly depend on the input, so a logit near zero stays there in every sample."""
    for seed in range(25):
        weights, centre = normal(16, 2 + seed % 9, seed=seed), normal(16, seed=seed + 100)
        samples = [centre + variation * normal(1 + seed % 4, 16, seed=seed * 3 + n) for n in range(3)]

        def model(x, nudge=np.asarray, weights=weights):
            return activation(nudge(x @ nudge(weights)))

        references = [model(x) for x in samples]
        results = [activation(noisy(x @ weights, level, seed=n)) for n, x in enumerate(samples)]
        found = verdict(references, results, precision, reruns_of(model, samples))
        assert found.status != "fail" or found.outputs[0].view in ("whole", "peak"), seed


def test_a_rerun_does_not_excuse_a_small_channel_that_is_stable():
    def model(x, nudge=np.asarray):
        return nudge(sigmoid(x) * np.float32([20, 20, 20, 20, 1]))

    x = normal(100, 5)
    result = changed(model(x), np.s_[:, 4], 0.25)
    assert verdict(model(x), result, "bf16", reruns_of(model, [x])).status == "fail"


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_one_box_that_moves_among_thousands(precision):
    reference = rows(3000)
    rounded = noisy(reference, 1e-6)
    moved = changed(rounded, np.s_[7, :4], reference[7, :4] + 30)
    reruns = noisy_reruns(reference, 1e-6, precision)
    assert verdict(reference, rounded, precision, reruns).status == "pass"
    assert verdict(reference, moved, precision, reruns).outputs[0].view == "outlier"
    assert verdict(reference, moved, precision, FixedReruns(moved)).status == "pass"


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose], ids=["rows", "columns"])
@pytest.mark.parametrize("width", [4, 6])
def test_a_box_that_rounding_moves_excuses_no_other(width, turn, precision):
    reference = rows(3000)[:, :width]
    rounded = noisy(reference, 1e-6)
    unsteady = changed(rounded, np.s_[9, :4], reference[9, :4] + 40)
    wrong = changed(unsteady, np.s_[7, 0], reference[7, 0] + 30)
    reruns = FixedReruns(turn(unsteady))
    assert verdict(turn(reference), turn(unsteady), precision, reruns).status == "pass"
    found = verdict(turn(reference), turn(wrong), precision, reruns)
    assert found.status == "fail"
    assert f"index 7 of axis {int(turn is np.transpose)} are off by up to 30" in found.reason
