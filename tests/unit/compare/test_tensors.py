import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from parity.compare.judge import judge
from parity.compare.pairs import Pair
from parity.compare.pictures import picture
from parity.config.schema import OutputRule
from parity.core.names import TASKS
from parity.core.precisions import PRECISIONS, budget
from tests.support.verdicts import FixedReruns, changed, noisy, noisy_reruns, normal, pairs_of, verdict

X = normal(8, 64)
quick = settings(derandomize=True, deadline=None, max_examples=150)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("scale", [1e-20, 1e-7, 1, 1e6])
def test_the_budget_follows_the_outputs_scale(precision, scale):
    limit, reference = budget(precision).relative, X * np.float32(scale)
    healthy = verdict(reference, noisy(reference, limit / 2), precision)
    assert (healthy.status, healthy.outputs[0].budget, healthy.failed_samples) == ("pass", limit, [])
    assert "rounding" in healthy.reason
    assert verdict(reference, noisy(reference, limit * 1.5), precision).status == "fail"


def test_the_worst_sample_and_its_figures_are_reported():
    found = verdict([X, X, X], [X, X * 1.5, X * 1.1])
    assert found.reason == "Values are off by 50% of their size (sample 1; the first sample matches)."
    (output,) = found.outputs
    assert (found.failed_samples, output.worst_sample) == ([1, 2], 1)
    assert (output.rel_error, output.peak_error) == pytest.approx((0.5, 0.5))
    assert output.max_abs == pytest.approx(np.abs(X).max() / 2)


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (X[:1], "shape [1, 64] where PyTorch returns [8, 64]"),
        (X[:0], "returns nothing"),
        (X[None], "shape"),
        (X.astype(np.float64), "float64 where PyTorch returns float32"),
        (X.astype(np.float16), "float16"),
        (changed(X, (0, 0), np.nan), "1 of 512 values is NaN in ONNX"),
        (changed(X, 0, np.inf), "64 of 512 values are infinite"),
        (X * np.nan, "All 512 values are NaN"),
        (X * 0, "only zeros"),
        ({"other": X}, "does not return this output"),
    ],
)
def test_structure_comes_first(result, words):
    found = verdict(X, result)
    assert found.status == "fail"
    assert words in found.reason


def test_no_tolerance_excuses_nan_or_a_shape():
    assert verdict(X, changed(X, (0, 0), np.nan), atol=1e9).status == "fail"
    assert verdict(X, X[:1], max_error=1e9).status == "fail"


def test_float_width_is_free_only_in_reduced_precisions():
    assert verdict(X, X.astype(np.float16), "fp16").status == "pass"
    assert verdict(np.arange(4), np.arange(4.0), "fp16").status == "fail"


def test_text_and_complex_outputs():
    words, waves = np.array(["cat", "dog"]), X + 1j * X[::-1]
    assert verdict(words, words).status == verdict(waves, waves).status == "pass"
    assert verdict(words, np.array(["cat", "horse"])).reason == "1 of 2 values differs."
    assert verdict(waves, waves.conj()).status == "fail"


def test_a_half_precision_model_has_half_precisions_budget():
    assert verdict(X.astype(np.float16), noisy(X, 2e-3).astype(np.float16)).status == "pass"


def test_nan_on_both_sides_is_no_fault_and_no_evidence():
    holed = changed(X, 0, np.nan)
    found = verdict(holed, holed)
    assert (found.status, len(found.warnings)) == ("pass", 1)
    assert verdict(holed, holed * 2).status == "fail"
    assert verdict(holed, X).status == "fail"
    assert verdict(X * np.nan, X * np.nan).status == "inconclusive"
    assert verdict(X * np.inf, X * np.inf).status == "inconclusive"


def test_empty_outputs_are_no_evidence():
    assert verdict([X[:0], X[:0]], [X[:0], X[:0]]).status == "inconclusive"
    assert verdict({}, {}).status == "inconclusive"
    assert verdict([], []).status == "inconclusive"
    counted = {"rows": X[:0], "count": np.array([0])}
    assert verdict(counted, counted).status == "inconclusive"
    assert verdict([X[:0], X], [X[:0], X]).status == "pass"
    beside = verdict({"a": X[:0], "b": X}, {"a": X[:0], "b": X})
    assert (beside.status, beside.warnings) == ("pass", ["`a` was not compared: empty on both sides in every sample."])


def test_outputs_may_differ_between_samples_and_extra_ones_are_named():
    references = [{"0": X}, {"0": X, "1": X}]
    assert verdict(references, [{"0": X}, {"0": X}]).failed_samples == [1]
    found = verdict(references, [{"0": X, "state": X}, {"0": X, "1": X}])
    assert found.status == "pass"
    assert "`state`" in found.warnings[0]


@pytest.mark.parametrize(("precision", "jump"), [("fp32", 0.02), ("fp16", 1.5), ("int8", 4)])
def test_one_wild_element_is_caught(precision, jump):
    reference = normal(500, 500)
    found = verdict(reference, changed(reference, (3, 3), reference[3, 3] + jump), precision)
    assert found.outputs[0].whole_error < budget(precision).relative
    assert (found.outputs[0].view, found.outputs[0].budget) == ("peak", budget(precision).peak)


@pytest.mark.parametrize("fill", [-1e4, -1e9, 1e9, np.finfo(np.float32).min, -np.inf])
def test_mask_fills_do_not_hide_errors(fill):
    mask = np.s_[:, 40:]
    reference = changed(X, mask, fill)
    assert verdict(reference, changed(noisy(X, 1e-6), mask, fill)).status == "pass"
    assert verdict(reference, changed(X * 1.2, mask, fill), "fp16").status == "fail"
    assert verdict(reference, changed(X * 1.2, mask, fill), max_error=0.01).status == "fail"
    assert verdict(reference, changed(reference, (0, 50), 0), "fp16").status == "fail"


def test_a_fill_clipped_to_fp16_still_masks():
    reference, result = changed(X, 0, -1e9), changed(X, 0, -65504)
    found = verdict(reference, result, "fp16")
    assert found.status == "pass"
    assert "clipped" in found.warnings[0]
    assert verdict(reference, result).status == "fail"
    assert verdict(-reference, -result, "fp16").status == "fail"


def test_a_large_offset_does_not_hide_the_loss_of_all_variation():
    reference = 1000 + 20 * X
    assert verdict(reference, reference.astype(np.float16), "fp16").status == "pass"
    assert "spread" in verdict(reference, 1000 + 0 * X, "fp16").reason
    nearly_constant = 0.5 + 1e-4 * X
    assert verdict(nearly_constant, nearly_constant.astype(np.float16), "fp16").status == "pass"


def test_a_scalar_near_zero_takes_its_scale_from_the_other_samples():
    references = [np.float32(value) for value in (0.8, 0.002, -1.1)]
    results = [value + np.float32(1e-3) for value in references]

    def rerun(sample, noise):
        return {"output": np.asarray(references[sample] + np.float32(2 * noise.level))}

    assert verdict(references, results, "fp16").status == "fail"
    found = verdict(references, results, "fp16", rerun)
    assert found.status == "pass"
    assert found.outputs[0].rel_error < found.outputs[0].budget
    assert verdict(references, [references[0], np.float32(0.3), references[2]], "fp16", rerun).status == "fail"


@pytest.mark.parametrize("size", [1, 4, 64])
def test_one_huge_sample_does_not_lend_its_scale(size):
    small, huge = np.abs(normal(size)) + 1, 500 * (np.abs(normal(size)) + 1)
    pairs = [Pair({"y": small}, {"y": small * 1.5}, {"x": X}), Pair({"y": huge}, {"y": huge}, {"x": 500 * X})]
    assert judge(pairs, "fp16", {}).status == "fail"


def test_all_zero_references():
    zeros = X * 0
    assert verdict(zeros, zeros).status == "inconclusive"
    assert "only zeros" in verdict(zeros, X * 1e-3).reason
    assert verdict([X * 1e-7, zeros], [X * 1e-7, X * 1e-8]).status == "fail"


def test_rounding_that_a_rerun_shows_widens_the_fp32_budget_up_to_a_cap():
    result = noisy(X, 2e-3)
    found = verdict(X, result, reruns=noisy_reruns(X, 1e-3, "fp32"))
    assert (found.status, found.outputs[0].budget) == ("pass", 0.01)
    assert "was accepted" in found.warnings[0]
    assert "rounding moves 512 values as much" in found.reason
    assert verdict(X, result, reruns=noisy_reruns(X, 1e-4, "fp32")).status == "fail"
    assert verdict(X, result, reruns=FixedReruns(X * np.nan)).status == "fail"
    assert verdict(X, result).status == "fail"
    assert verdict(X, noisy(X, 0.02), reruns=noisy_reruns(X, 0.1, "fp32")).status == "inconclusive"


def test_rounding_is_no_excuse_for_the_whole_in_a_reduced_precision():
    assert verdict(X, noisy(X, 0.2), "fp16", noisy_reruns(X, 0.2, "fp16")).status == "fail"


def test_an_output_that_is_only_noise_around_zero():
    reference, result = X * 1e-8, normal(8, 64, seed=5) * 1e-8
    found = verdict(reference, result, reruns=noisy_reruns(reference, 1, "fp32"))
    assert (found.status, found.outputs[0].finding) == ("inconclusive", "only rounding noise, in PyTorch itself")
    assert verdict(reference, X, reruns=noisy_reruns(reference, 1, "fp32")).status == "fail"
    assert verdict(reference, result, reruns=FixedReruns(reference)).status == "fail"


@pytest.mark.parametrize("result", [X, noisy(X, 1e-6), X[:1], X * np.nan])
def test_no_rerun_is_asked_for_where_none_could_matter(result):
    reruns = FixedReruns(X)
    verdict(X, result, reruns=reruns)
    assert reruns.calls == []


def test_a_pass_with_far_more_error_than_rounding_explains_gets_a_warning():
    quiet, loud = (verdict(X, X * 1.03, "fp16", noisy_reruns(X, level, "fp16")) for level in (0.02, 1e-3))
    assert (quiet.status, quiet.warnings, loud.status) == ("pass", [], "pass")
    assert "rounding explains only about" in loud.warnings[0]


def test_an_old_fault_does_not_keep_the_values_from_being_compared():
    for result, first in ((-X.astype(np.float64), "dtype"), (changed(-X, (0, 0), np.nan), "nan")):
        kinds = [finding.kind for finding in verdict(X, result).findings]
        assert kinds[:2] == [first, "whole"]


INPUTS = [{"x": normal(4, seed=seed)} for seed in range(3)]


@pytest.mark.parametrize(
    ("precision", "variation", "constant", "correct"),
    [("fp32", 1e-5, "fail", "pass"), ("fp16", 0.02, "fail", "pass"), ("fp16", 1e-5, "inconclusive", "inconclusive")],
)
def test_a_graph_that_ignores_its_input_never_passes(precision, variation, constant, correct):
    references = [X + variation * normal(8, 64, seed=seed) for seed in (1, 2, 3)]
    level = budget(precision).step
    reruns, rounded = noisy_reruns(references, level, precision), np.float32 if precision == "fp32" else np.float16
    assert verdict(references, [X] * 3, precision, reruns, INPUTS).status == constant
    results = [(each if variation > level else X).astype(rounded) for each in references]
    assert verdict(references, results, precision, reruns, INPUTS).status == correct


def test_outputs_that_do_not_depend_on_the_inputs_are_inconclusive():
    found = verdict([X] * 3, [X] * 3, inputs=INPUTS)
    assert (found.status, "barely depend on the inputs" in found.reason) == ("inconclusive", True)
    assert verdict([np.array([7])] * 3, [np.array([7])] * 3, inputs=INPUTS).status == "inconclusive"
    assert verdict([X] * 3, [X] * 3, inputs=INPUTS[:1] * 3).status == "pass"
    beside = [{"anchors": X, "y": X * seed} for seed in (1, 2, 3)]
    found = verdict(beside, beside, inputs=INPUTS)
    assert (found.status, "`anchors`" in found.warnings[0]) == ("pass", True)


def test_fp32_warns_when_only_a_tolerance_passes_it():
    assert "Only the tolerance" in verdict(X, X * 1.17, max_error=0.3).warnings[0]
    assert verdict(X, noisy(X, 1e-6), max_error=0.3).warnings == []
    assert verdict(X, X * 1.17, "int8", max_error=0.3).warnings == []


@quick
@given(st.sampled_from([0, 1e-6, 1e-3, 0.1]), st.sampled_from([0, 1e-5, 1e-2, 1]), st.floats(-8, 0))
def test_rtol_and_atol_mean_what_they_do_in_numpy(rtol, atol, level):
    reference = X.astype(np.float64)
    result = noisy(reference, 10**level)
    expected = "pass" if np.allclose(result, reference, rtol, atol) else "fail"
    assert verdict(reference, result, rtol=rtol, atol=atol).status == expected


def test_max_error_replaces_the_budget_both_ways():
    loose = verdict(X, X * 1.2, max_error=0.3)
    assert (loose.status, loose.outputs[0].budget) == ("pass", 0.3)
    assert "config" in loose.reason
    assert verdict(X, noisy(X, 1e-5), max_error=1e-6).status == "fail"


@st.composite
def any_two_arrays(draw):
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6))
    dtype = draw(st.sampled_from(["float16", "float32", "float64", "int64", "uint8", "bool"]))
    return draw(arrays.arrays(dtype, shape)), draw(arrays.arrays(dtype, shape))


@settings(quick, max_examples=400)
@given(any_two_arrays(), st.sampled_from(TASKS), st.sampled_from(["fp32", "fp16", "int8"]))
def test_any_arrays_get_a_verdict_and_equal_ones_never_fail(both, task, precision):
    reference, result = both
    assert verdict(reference, reference, precision, task=task).status != "fail"
    pairs, rules = pairs_of([reference, result], [result, result]), {"*": OutputRule(task=task)}
    found = judge(pairs, precision, rules)
    assert (found.status == "fail") == (found.failed_samples == [0])
    assert found.reason.endswith(".")
    json.dumps([output.model_dump() for output in found.outputs], allow_nan=False)
    picture(pairs, found, rules)
