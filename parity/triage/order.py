"""The order in which issues are read, such that runs which keep no state and stop early still reach them all."""

import itertools
import random
from collections.abc import Callable, Iterator

from parity.triage.issues import Issue

GOLDEN = 0.6180339887498949
RECENT = 25
PATIENCE = 40


def starting_point(run_number: str) -> float:
    """Where in the list this run starts, from 0 to 1.

    Multiples of the golden ratio spread evenly however many are taken, so any few runs in a row cover the list.
    """
    return int(run_number[-9:]) * GOLDEN % 1 if run_number.isdecimal() else random.random()


def reading_order(issues: list[Issue], label: str, start: float, changes: Callable[[], int]) -> Iterator[Issue]:
    """Every issue once. `changes` tells how many labels the run has changed so far.

    First the labelled issues that moved last, as a recurrence moves one. Then the longest stretch with no label, which
    is where earlier runs did not get to. Each is followed only while it yields, and the rest goes round from `start`.
    """
    labelled = sorted((each for each in issues if label in each.labels), key=lambda each: each.updated, reverse=True)
    cut = int(start * len(issues))
    seen: set[int] = set()
    for issue in itertools.chain(
        _while_fruitful(labelled, RECENT, changes),
        _while_fruitful(_unlabelled_stretches(issues, label) if labelled else [], PATIENCE, changes),
        issues[cut:],
        issues[:cut],
    ):
        if issue.number not in seen:
            seen.add(issue.number)
            yield issue


def _unlabelled_stretches(issues: list[Issue], label: str) -> list[Issue]:
    """The issues with no label, in stretches of neighbours, the longest first."""
    runs = itertools.groupby(issues, key=lambda issue: label in issue.labels)
    stretches = [list(run) for has_label, run in runs if not has_label]
    return [issue for stretch in sorted(stretches, key=len, reverse=True) for issue in stretch]


def _while_fruitful(issues: list[Issue], patience: int, changes: Callable[[], int]) -> Iterator[Issue]:
    barren = 0
    for issue in issues:
        before = changes()
        yield issue
        barren = 0 if changes() > before else barren + 1
        if barren == patience:
            return
