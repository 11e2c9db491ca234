"""`ignore` and `mask`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.compare.judge import judge
from parity.config.schema import OutputRule
from tests.support.verdicts import changed, normal, pairs_of, verdict

MASK = np.array([[0, 0, 1, 1, 1], [1, 1, 1, 1, 1]])


def test_an_ignored_output_may_differ_or_be_absent_or_be_extra():
    both, rules = {"y": normal(9), "aux": normal(4)}, {"aux": OutputRule(ignore=True)}
    for reference, result in ((both, both | {"aux": normal(7)}), (both, {"y": both["y"]}), ({"y": both["y"]}, both)):
        found = judge(pairs_of(reference, result), "fp32", rules)
        assert (found.status, found.warnings, [each.name for each in found.outputs]) == ("pass", [], ["y"])


def test_ignoring_everything_is_no_pass():
    assert verdict(normal(9), normal(9), ignore=True).status == "inconclusive"


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 1), st.integers(0, 4), st.sampled_from([1, 2]), st.sampled_from([9.0, np.nan]))
def test_a_value_counts_exactly_where_the_mask_is_not_zero(row, position, axis, wrong):
    reference = normal(2, 5, 8)
    sides = [np.moveaxis(each, 1, axis) for each in (reference, changed(reference, (row, position, 3), wrong))]
    found = verdict(*sides, inputs={"mask": MASK}, mask="mask")
    assert found.status == ("fail" if MASK[row, position] else "pass")


@pytest.mark.parametrize("inputs", [{"mask": MASK[:, :3]}, {"other": MASK}])
def test_a_mask_that_does_not_fit_hides_nothing(inputs):
    reference = normal(2, 5, 8)
    found = verdict(reference, changed(reference, (0, 0, 0), 9), inputs=inputs, mask="mask")
    assert found.status == "fail"
    assert "does not fit" in found.warnings[0]


def test_a_mask_does_not_hide_another_shape_or_pass_an_output_that_it_covers_whole():
    reference = normal(2, 5, 8)
    assert verdict(reference, reference[:, :4], inputs={"mask": MASK}, mask="mask").status == "fail"
    assert verdict(reference, -reference, inputs={"mask": 0 * MASK}, mask="mask").status == "inconclusive"
