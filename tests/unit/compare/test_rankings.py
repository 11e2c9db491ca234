import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.verdicts import FixedReruns, changed, normal, reruns_of, verdict


def top_ten(x, nudge=None):
    return np.argsort(-x, kind="stable")[:, :10]


def test_a_long_ranking_may_reorder_what_nearly_ties():
    def model(x, nudge=None):
        return np.argsort(-x)[:, :200]

    x = normal(2, 5000)
    reruns, rounded = reruns_of(model, [x]), model(x.astype(np.float16))
    assert (rounded != model(x)).mean() > 0.1
    assert verdict(model(x), rounded, "fp16", reruns).status == "pass"
    assert verdict(model(x), np.roll(rounded, 1, axis=1), "fp16", reruns).status == "fail"


def test_top_k_may_order_equal_scores_either_way():
    def top(*indices):
        return {"values": np.float32([[9, 5, 5, 2, 0, 0]]), "indices": np.array([indices])}

    reference = top(4, 1, 7, 3, 0, 2)
    assert verdict(reference, top(4, 7, 1, 3, 2, 8)).status == "pass"
    assert verdict(reference, top(1, 4, 7, 3, 0, 2)).status == "fail"
    assert verdict(reference, top(4, 1, 7, 8, 0, 2)).status == "fail"
    assert verdict(reference, top(4, 1, 1, 3, 0, 2)).status == "fail"


@pytest.mark.parametrize(
    ("result", "status"), [([1, 0, 2, 3, 4, 5], "pass"), ([9, 1, 2, 3, 4, 5], "fail"), ([5, 4, 3, 2, 1, 0], "fail")]
)
def test_an_entry_of_a_ranking_moves_no_further_than_in_a_rerun(result, status):
    reruns = FixedReruns(np.array([1, 0, 3, 2, 5, 4]))
    assert verdict(np.arange(6), np.array(result), "bf16", reruns).status == status


def test_integer_scores_show_a_tie_too():
    scores, ranking = np.array([7, 7, 3]), np.array([4, 2, 9])
    for other, status in (([2, 4, 9], "pass"), ([4, 9, 2], "fail")):
        assert verdict({"v": scores, "i": ranking}, {"v": scores, "i": np.array(other)}).status == status


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"])
@pytest.mark.parametrize(("last", "status"), [(10, "pass"), (77, "fail"), (-1, "fail")])
def test_a_tie_at_the_cut_admits_only_the_entry_that_ties(precision, last, status):
    x = changed(np.float32(50.3 * 0.9 ** np.arange(100))[None], (0, 10), np.float32(50.3 * 0.9**9))
    result = changed(top_ten(x), (0, 9), last)
    assert verdict(top_ten(x), result, precision, reruns_of(top_ten, [x])).status == status


@pytest.mark.parametrize(("place", "entry", "status"), [(9, 777, "pass"), (9, -1, "fail"), (2, 777, "fail")])
def test_any_of_a_crowd_may_take_the_places_that_it_contends_for(place, entry, status):
    x = changed(np.full((1, 5000), 0.3, np.float32), np.s_[0, :9], 9.1 - np.arange(9))
    assert verdict(top_ten(x), changed(top_ten(x), (0, place), entry), "fp16", reruns_of(top_ten, [x])).status == status


def test_only_noise_of_the_precisions_own_size_may_turn_a_list_over():
    reference, turned = np.arange(10), np.arange(10)[::-1]
    assert verdict(reference, turned, "bf16", FixedReruns(turned)).status == "pass"
    late = FixedReruns(changed(reference, [0, 1], [1, 0]), changed(reference, [8, 9], [9, 8]), turned)
    assert verdict(reference, turned, "bf16", late).status == "fail"
    assert verdict(reference, changed(reference, [3, 5], [5, 3]), "bf16", late).status == "pass"


def test_a_rerun_that_loses_the_whole_list_is_no_evidence_for_turning_it_over():
    reference = np.arange(10)
    assert verdict(reference, reference[::-1], "int4", FixedReruns(reference + 100)).status == "fail"


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 10_000), st.integers(0, 9))
def test_a_rounded_ranking_passes_until_an_outsider_joins_it(seed, place):
    x = normal(4, 1000, seed=seed)
    reruns, rounded = reruns_of(top_ten, [x]), top_ten(x.astype(np.float16))
    assert verdict(top_ten(x), rounded, "fp16", reruns).status == "pass"
    assert verdict(top_ten(x), changed(rounded, (0, place), x[0].argmin()), "fp16", reruns).status == "fail"


@pytest.mark.parametrize(("scores", "is_named"), [(np.ones(10), True), (np.linspace(1, 0.1, 10), False)])
def test_a_list_that_saturated_scores_leave_open_says_so(scores, is_named):
    def top(items):
        return {"scores": np.float32([scores]), "items": items[None]}

    found = verdict(top(np.arange(10)), top(np.arange(10) + 50))
    assert (found.status, "`scores` tie throughout" in found.reason) == ("fail", is_named)
