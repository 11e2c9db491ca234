import itertools
import random
from types import SimpleNamespace

import pytest

from parity.triage.order import reading_order, starting_point

COUNT = 1000
PER_RUN = 300


def issues(labelled=()):
    return [SimpleNamespace(number=n, updated=n, labels={"done"} if n in labelled else set()) for n in range(COUNT)]


def reached(listed, run_numbers):
    runs = (reading_order(listed, "done", starting_point(str(number)), lambda: 0) for number in run_numbers)
    return {issue.number for run in runs for issue in itertools.islice(run, PER_RUN)}


@pytest.mark.parametrize("labelled", [(), range(COUNT), range(0, COUNT, 7), (0, 1, 999)])
def test_a_run_with_no_limit_reads_each_issue_once(labelled):
    order = reading_order(issues(labelled), "done", 0.5, lambda: 0)
    assert sorted(issue.number for issue in order) == list(range(COUNT))


@pytest.mark.parametrize("first", [1, 17, 123456])
def test_numbered_runs_cover_the_list_however_the_lot_falls(monkeypatch, first):
    monkeypatch.setattr("random.random", lambda: 0.0)
    assert len(reached(issues(), range(first, first + 8))) == COUNT


@pytest.mark.parametrize("labelled", [(), range(0, COUNT, 7), (3, 4, 9, 500)])
def test_runs_with_one_and_the_same_number_cover_the_list(monkeypatch, labelled):
    monkeypatch.setattr("parity.triage.order.random", random.Random(0))
    assert len(reached(issues(labelled), [17] * 100)) == COUNT
