"""The quick part of benchmarks/verdict_accuracy.py."""

import pytest

from benchmarks.verdict_accuracy import MODELS, measure


@pytest.mark.slow
def test_planted_faults_are_caught_and_healthy_cells_pass():
    cases = list(measure(0, [name for name in MODELS if name.startswith("shapes")], ["cpu", "emulated"]))
    healthy, faulty = ([case for case in cases if (case.kind == "healthy") == wanted] for wanted in (True, False))
    assert len(healthy) >= 16 and len(faulty) >= 100
    assert [case for case in healthy if case.status != "pass"] == []
    assert len(missed := [case for case in faulty if case.is_mistake]) <= len(faulty) / 100, missed
