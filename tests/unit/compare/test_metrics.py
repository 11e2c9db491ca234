import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.compare import metrics
from parity.compare.metrics import blocks, relative_error
from parity.config.output_rules import rule_for, unmatched
from parity.config.schema import OutputRule
from parity.core.precisions import PRECISIONS, budget
from tests.support.verdicts import changed, noisy, normal, verdict


@pytest.mark.parametrize("scale", [1e-300, 1e-30, 1, 1e30, 1e300])
def test_relative_error_does_not_depend_on_the_scale(scale):
    reference = normal(50, 7).astype(np.float64) * scale
    assert relative_error(reference * 1.25, reference) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("result", "reference", "expected"),
    [
        ([1, np.nan], [1, 2], math.inf),
        ([1, np.inf], [1, 2], math.inf),
        ([1, np.inf], [1, -np.inf], math.inf),
        ([1, 2], [1, np.nan], math.inf),
        ([1, 2, 3], [1, 2], math.inf),
        ([3, np.nan, -np.inf], [2, np.nan, -np.inf], 0.5),
        ([], [], 0),
        ([0, 0], [0, 0], 0),
        ([0, 5], [0, 0], 1),
        (3.0, 2.0, 0.5),
        ([True, False], [True, True], math.sqrt(0.5)),
    ],
)
def test_relative_error_at_the_edges(result, reference, expected):
    assert relative_error(np.array(result), np.array(reference)) == pytest.approx(expected)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 6), max_size=4), st.integers(1, 40), st.integers(0, 4))
def test_blocks_cover_each_element_once(shape, size, axis):
    whole, hits = axis if axis < len(shape) else None, np.zeros(shape, int)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "BLOCK", size)
        for index in blocks(hits.shape, whole):
            hits[index] += 1
            assert whole is None or hits[index].shape[whole] == shape[whole]
            assert hits[index].size <= max(size, 6)
    assert (hits == 1).all()


@pytest.mark.parametrize("task", ["tensor", "classification", "segmentation", "embedding"])
def test_the_verdict_does_not_depend_on_the_block_size(task, monkeypatch):
    reference = normal(2, 7, 20, 20)
    reference[:, 3] *= 1e-3
    result = changed(noisy(reference, 0.001), np.s_[:, 3], 0)
    whole = verdict(reference, result, "fp16", task=task)
    monkeypatch.setattr(metrics, "BLOCK", 130)
    pieces = verdict(reference, result, "fp16", task=task)
    assert (pieces.status, pieces.reason) == ("fail", whole.reason)
    assert pieces.outputs[0].metrics == pytest.approx(whole.outputs[0].metrics)


@pytest.mark.parametrize("task", ["tensor", "segmentation"])
def test_a_large_output_is_never_copied(task):
    reference = np.broadcast_to(normal(1, 1, 1024, 1024), (2, 8, 1024, 1024))
    result = np.broadcast_to(noisy(reference[0, 0], 1e-6), reference.shape)
    tracemalloc.start()
    status = verdict(reference, result, task=task).status
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == "pass"
    assert peak < reference.nbytes / 3


def test_later_rules_override_key_by_key():
    rules = {"*": OutputRule(task="embedding", atol=1), "extras": OutputRule(atol=0), "logits": OutputRule(rtol=2)}
    assert rule_for("extras.0", rules) == OutputRule(task="embedding", atol=0)
    assert rule_for("extras2", rules) == OutputRule(task="embedding", atol=1)


def test_unmatched_rules_are_listed():
    rules = dict.fromkeys(["*.boxes", "0", "out[0]", "logit", "1.*"], OutputRule())
    assert unmatched(rules, iter(["0.boxes", "out[0]", "logits"])) == ["logit", "1.*"]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_manual_states_the_budgets(precision):
    limits = budget(precision)
    row = f"| `{precision}` | {limits.relative:g} | {limits.peak:g} | {limits.part:g} | {100 * limits.flips:g}% |"
    assert row in (Path(__file__).parents[3] / "docs" / "verdicts.md").read_text(encoding="utf-8")
