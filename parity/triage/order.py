"""The order in which issues are read, such that runs which keep no state and stop early still reach them all."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator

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
    is where earlier runs did not get to. Each is followed only while it yields. The rest is taken in turn from `start`
    onwards, which is sure to cover the list over numbered runs, and by lot, which does so when the number stands still.
    """
    labelled = sorted((each for each in issues if label in each.labels), key=lambda each: each.updated, reverse=True)
    stretches = _stretches(issues, label)
    unlabelled = [
        each for stretch in sorted(stretches, key=len, reverse=True) for each in stretch if label not in each.labels
    ]
    seen: set[int] = set()

    def unseen(candidates: Iterable[Issue]) -> Iterator[Issue]:
        for issue in candidates:
            if issue.number not in seen:
                seen.add(issue.number)
                yield issue

    yield from unseen(_while_fruitful(labelled, RECENT, changes))
    yield from unseen(_while_fruitful(unlabelled if labelled else [], PATIENCE, changes))
    for pair in itertools.zip_longest(unseen(_round(issues, start)), unseen(_by_lot(stretches))):
        yield from filter(None, pair)


def _stretches(issues: list[Issue], label: str) -> list[list[Issue]]:
    """The list, cut after each issue that has the label."""
    stretches: list[list[Issue]] = [[]]
    for issue in issues:
        stretches[-1].append(issue)
        if label in issue.labels:
            stretches.append([])
    return [stretch for stretch in stretches if stretch]


def _by_lot(stretches: list[list[Issue]]) -> Iterator[Issue]:
    """A shuffle that favours long stretches, which are the least likely to have been read, more or less each run."""
    bias = 3 * random.random()
    for stretch in sorted(stretches, key=lambda stretch: random.expovariate(len(stretch) ** bias)):
        yield from _round(stretch, random.random())


def _round(issues: list[Issue], start: float) -> list[Issue]:
    cut = int(start * len(issues))
    return issues[cut:] + issues[:cut]


def _while_fruitful(issues: list[Issue], patience: int, changes: Callable[[], int]) -> Iterator[Issue]:
    barren = 0
    for issue in issues:
        before = changes()
        yield issue
        barren = 0 if changes() > before else barren + 1
        if barren == patience:
            return
