"""The one way to excuse a difference: a rerun of the reference, disturbed as by rounding, shows the same."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from parity.compare.metrics import measure, spread_over, widen
from parity.compare.pairs import Pair, Reruns, Sample
from parity.core.arrays import Array, Arrays
from parity.core.budgets import Budget, Noise

T = TypeVar("T")

MARGIN = 3.0
"""Rounding may move something this many times as far as the reruns did."""
COARSEST = 4.0
"""A runtime may be this many times as noisy as the reruns."""
_DRAWS = 8
_HOPELESS = 8
_TIE_STRENGTHS = (1, 2, 4, 4, 4, 1, 4, 2, 4, 4)


def rounding_explains(sample: Sample, budget: Budget, errors: Array, moved: Callable[[Array], Array]) -> Array:
    """For each of the errors, whether rounding does as much. `moved` gives the same figures for a rerun."""
    most, explained = np.zeros(errors.shape), np.zeros(errors.shape, bool)
    for seed in range(_DRAWS):
        if (run := sample.rerun(budget.noise(seed))) is None:
            break
        most = np.fmax(most, np.nan_to_num(moved(run), posinf=0.0))
        allowed = most * MARGIN * np.clip(2 * _coarseness(sample, run), 1, COARSEST)
        explained |= errors <= allowed
        if explained.all() or (seed and (errors > _HOPELESS * allowed).any()):
            break
    return explained


def _coarseness(sample: Sample, run: Array) -> float:
    """A typical element's error, as a multiple of its error in the rerun. A local fault does not raise it."""
    got, want, again = (widen(spread_over(each)) for each in (sample.result, sample.reference, run))
    error, moved = np.abs(got - want), np.abs(again - want)
    usable = np.isfinite(error + moved) & (moved > 0)
    return float(np.median(error[usable]) / np.median(moved[usable])) if usable.any() else 0.0


def rounding_error(sample: Sample, budget: Budget) -> float | None:
    """The relative error of the whole in one rerun."""
    run = sample.rerun(budget.noise(0))
    return None if run is None else measure(run, sample.reference).body.relative


def breaking_ties(rerun: Callable[[Noise], T | None], budget: Budget) -> Iterator[list[T]]:
    """Reruns in pairs, the first of them with noise of the precision's own size.

    A tie falls either way, so each noise is also reversed, and later ones are stronger.
    """
    for seed, strength in enumerate(_TIE_STRENGTHS):
        runs = (rerun(budget.noise(seed, sign * strength)) for sign in (1, -1))
        if not (both := [run for run in runs if run is not None]):
            return
        yield both


def too_many(changed: int, in_reruns: int) -> bool:
    """Whether rounding changes far fewer labels or boxes than this."""
    return changed > COARSEST * (in_reruns + 1)


def last_rounding(pairs: Sequence[Pair]) -> Reruns:
    """Where there is no model to rerun: the least that any computation does, which is to round what it sums."""

    def rerun(sample: int, noise: Noise) -> Arrays:
        generator = np.random.default_rng(noise.seed)
        return {
            name: values + noise.level * measure(values, values).body.rms * generator.normal(size=values.shape)
            for name, values in pairs[sample].reference.items()
            if values.dtype.kind == "f"
        }

    return rerun
