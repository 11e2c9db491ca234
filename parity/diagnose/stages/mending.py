"""From a way of choosing layers to a fix that holds on inputs which had no part in the choice."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from parity.core.precisions import budget
from parity.core.report import Fix
from parity.core.words import quoted
from parity.diagnose.case import Case
from parity.diagnose.requests import Select
from parity.diagnose.results import Selection
from parity.diagnose.stages.keep_fp32 import Attempt
from parity.lab import PLAIN_CPU, Lab, Trial

Choice = Callable[[Attempt], list[str] | None]
_ROUNDS = 3
_TRIALS_IN_RESERVE = 3


@dataclass(frozen=True)
class Mending:
    units: list[str]
    remark: str = ""
    """For the end of the summary."""


def mend(case: Case, choose: Choice) -> Mending | None:
    """Where the config can apply the result, it becomes the diagnosis' fix. Elsewhere it is only simulated."""
    if case.trial.graph.info.derived and not case.is_autocast:
        return by_converting(case, choose)
    units = choose(lambda units: case.attempt(case.computing_exactly(units), PLAIN_CPU))
    if units is None:
        return None
    chosen = _selection(case, units)
    if case.trial.graph.info.derived and (trial := case.lab.run(keep_fp32=chosen.entries)) and trial.passed:
        case.diagnosis.fix = Fix(keep_fp32=chosen.entries, verified=True, rel_error=trial.error)
        return Mending(units)
    simulated = f"Simulated with {quoted(chosen.entries, 8)} in fp32, the graph is within budget"
    return Mending(units, f" {simulated}: change that in your export.")


def by_converting(case: Case, choose: Choice) -> Mending | None:
    """Inputs on which a choice fails join those that the next is made on."""
    lab, only, found = case.lab, case.choosing_samples, None
    for _ in range(_ROUNDS - case.is_slow):
        attempts = _Attempts(lab, only)
        if (units := choose(attempts)) is None:
            break
        chosen = _selection(case, units)
        if budget(case.precision).integer and chosen.weights_left == 0:
            return Mending(units, f" Only with no weight in {case.precision} is it within budget, which is no fix.")
        wider, unseen = (lab, len(case.trial.pairs) - len(only)) if only else _with_new_samples(case, lab)
        is_tried = wider is lab and not only and chosen.entries == attempts.entries(units)
        trial = attempts.results[tuple(units)] if is_tried else wider.run(keep_fp32=chosen.entries)
        if trial and trial.passed:
            case.diagnosis.fix = _fix(chosen, trial).model_copy(update={"unseen": unseen})
            return Mending(units)
        if not only and (own := attempts.results.get(tuple(units))):
            case.diagnosis.fix = _fix(chosen, own).model_copy(update={"verified": False})
            found = Mending(
                units, " The fix passes the samples, but not new inputs like them, and no better was found."
            )
        lab, only = wider, None
    return found


def _with_new_samples(case: Case, lab: Lab) -> tuple[Lab, int]:
    samples = lab.new_samples() if case.rests_on_samples else []
    inputs, indexes = lab.more_samples(samples, after_all=True) if samples else (lab.inputs, [])
    count = sum(index is not None for index in indexes)
    return (lab.on(inputs) if count else lab), count


class _Attempts:
    """They stop in time to verify the best so far."""

    def __init__(self, lab: Lab, only: list[int] | None) -> None:
        self._lab, self._only, self._seconds = lab, only, 0.0
        self.results: dict[tuple[str, ...], Trial | None] = {}

    def entries(self, units: list[str]) -> list[str]:
        return list(dict.fromkeys([*self._lab.spec.keep_fp32, *units]))

    def __call__(self, units: list[str]) -> Trial | None:
        if tuple(units) in self.results:
            return self.results[tuple(units)]
        has_one = any(trial and trial.passed for trial in self.results.values())
        if has_one and self._lab.seconds_left() < _TRIALS_IN_RESERVE * self._seconds:
            return None
        started = time.monotonic()
        self.results[tuple(units)] = trial = self._lab.run(keep_fp32=self.entries(units), only=self._only)
        self._seconds = time.monotonic() - started
        return trial


def _selection(case: Case, units: list[str]) -> Selection:
    given = case.lab.spec.keep_fp32 if case.trial.graph.info.derived else []
    job = Select((case.originals or case.trial.graph).path, given, units)
    return case.lab.beside_provider(job, "Listing the nodes")


def _fix(chosen: Selection, trial: Trial) -> Fix:
    return Fix(
        keep_fp32=chosen.entries,
        nodes=chosen.nodes,
        verified=True,
        rel_error=trial.error,
        weights_left=chosen.weights_left,
        nodes_left=chosen.nodes_left,
    )
