"""Scores that pick a class, for a row or a pixel. A class may change only where the scores show a tie."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from parity.compare.evidence import rounding_explains
from parity.compare.metrics import Measurement, blocks, measure, widen
from parity.compare.pairs import Fault, Sample
from parity.core.arrays import Array
from parity.core.budgets import Budget

_TIE = 8
"""Two scores tie within this many times the noise: their own error, as far as rounding explains it."""
_WIDEST_TIE = 2
"""Times the budget of a part, in the scores' own spread. Rounding that overturns a wider lead is itself the fault."""
_WIDEST_ODDS = 2
"""Quantisation is noisy enough to overturn any lead, so there a class that is this many times as likely has no tie."""


@dataclass(frozen=True)
class Reading:
    """How an output's numbers become classes: an argmax over `axis`, a threshold at `cut`, or as they are."""

    axis: int | None = None
    cut: float | None = None

    def labels(self, values: Array) -> Array:
        if self.axis is not None:
            return np.asarray(values.argmax(self.axis))
        return np.asarray(values if self.cut is None else values > self.cut).astype(np.int64)


@dataclass(frozen=True)
class Contests:
    """The places where the class changes, as flat positions among the scores."""

    winners: Array
    rivals: Array | float
    """Or the threshold."""
    runners_up: int = 0
    """So many of the last are for a lower place than the first."""
    has_odds: bool = False
    """The scores are a classifier's logits or probabilities."""

    def margins(self, values: Array) -> Array:
        rivals = self.rivals if isinstance(self.rivals, float) else widen(values.flat[self.rivals])
        return np.asarray(widen(values.flat[self.winners]) - rivals)

    def are_lopsided(self, values: Array, probabilities: bool) -> Array:
        if not probabilities:
            return np.asarray(np.abs(self.margins(values)) > np.log(_WIDEST_ODDS))
        one = widen(values.flat[self.winners])
        other = 1 - one if isinstance(self.rivals, float) else widen(values.flat[self.rivals])
        return np.asarray(np.maximum(one, other) > _WIDEST_ODDS * np.minimum(one, other))


@dataclass
class Observation:
    """What a task makes of one sample."""

    phrase: str = ""
    """What a person would see, if anything changed."""
    contests: Contests | None = None
    decisions: int = 1
    """How many pixels or rows could have changed."""
    faults: list[Fault] = field(default_factory=list)
    varied: bool = False
    """The reference is a picture, not one flat colour."""


class TaskJudge(Protocol):
    def observe(self, sample: Sample, found: Measurement) -> Observation | None:
        """None when the task does not fit the output."""

    def conclude(self) -> tuple[dict[str, float | None], str]:
        """The figures over all samples, and the finding if the output passes."""


def contests(result: Array, reference: Array, how: Reading) -> Contests | None:
    """None where the values are the classes themselves, and have no margins."""
    if how == Reading():
        return None
    winners: list[Array] = []
    rivals: list[Array] = []
    for index in blocks(reference.shape, whole=how.axis):
        ours, theirs = how.labels(result[index]), how.labels(reference[index])
        where = list(np.nonzero(ours != theirs))
        for found, labels in ((winners, theirs), (rivals, ours)):
            at = where if how.axis is None else [*where[: how.axis], labels[ours != theirs], *where[how.axis :]]
            places = [within + part.start for within, part in zip(at, index, strict=True)]
            found.append(np.ravel_multi_index(places, reference.shape))
    return Contests(np.concatenate(winners), np.concatenate(rivals) if how.cut is None else how.cut)


def count_decisive(changed: Contests, sample: Sample, found: Measurement, budget: Budget) -> int:
    """How many of the changes are no tie."""
    reference = sample.reference
    margins = changed.margins(reference)
    best = np.abs(widen(reference.flat[changed.winners]))
    spread = np.maximum(found.body.std, best * found.body.probabilities)
    clear = np.abs(margins) > np.maximum(_WIDEST_TIE * budget.part * budget.stretch * spread, _TIE * budget.step * best)
    if budget.integer and changed.has_odds:
        clear |= changed.are_lopsided(reference, found.body.probabilities)
    if count := int(clear[: len(clear) - changed.runners_up].sum()):
        return count
    apart = ~(np.abs(margins) <= budget.step * best)
    if not apart.any():
        return 0
    if (run := sample.rerun(budget.noise(0))) is not None:
        apart &= np.abs(margins) > _TIE * min(found.body.rms_error, measure(run, reference).body.rms_error)
    if not apart.any():
        return 0

    def moved(run: Array) -> Array:
        return np.asarray(np.abs(changed.margins(run) - margins)[apart])

    return int((~rounding_explains(sample, budget, np.abs(margins[apart]), moved)).sum())


def as_rows(values: Array) -> Array:
    """The array with its classes or features last, also when a pooling left axes of size 1 behind them."""
    while values.ndim > 2 and values.shape[-1] == 1:
        values = values[..., 0]
    return np.atleast_2d(values)
