"""Which layers to keep in fp32: the cause wherever it occurs, and then enough to leave a margin."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from parity.diagnose.results import NodeError, Sensitivity
from parity.diagnose.stages.subsets import SubsetSearch
from parity.lab import Trial

Attempt = Callable[[list[str]], Trial | None]
"""Runs the cell with these further entries."""

_FLOAT_MARGIN, _INTEGER_MARGIN = 0.5, 0.7
"""The share of its budget that a mended cell should use. In integers, each further layer costs size and speed."""
_CHEAP = 0.05
"""The share of the weights that may go to places where the cause has not shown yet."""
_NEAR = 0.25
_MOST_TRIALS, _MARGIN_TRIALS, _INTEGER_TRIALS = 40, 2, 6


def around_suspects(errors: Sequence[NodeError], attempt: Attempt, trials: int | None = None) -> list[str] | None:
    """The suspects of one kind go together. After them come their neighbours, which often hold the same values."""
    suspects = [index for index, each in enumerate(errors) if each.suspect]

    def rank(index: int) -> tuple[int, bool, float]:
        distance = min((abs(index - suspect) for suspect in suspects), default=0)
        return distance, errors[index].inherits, -errors[index].own

    ranked = [errors[index] for index in sorted(range(len(errors)), key=rank)]
    causes = _causes(errors)
    groups = list(dict.fromkeys(causes.get(each.node, frozenset([each.unit])) for each in ranked))
    results: dict[frozenset[str], Trial | None] = {}

    def units(chosen: Sequence[frozenset[str]]) -> list[str]:
        return [unit for unit in dict.fromkeys(each.unit for each in errors) if any(unit in each for each in chosen)]

    def used(chosen: Sequence[frozenset[str]]) -> float:
        if (key := frozenset(units(chosen))) not in results:
            results[key] = attempt(units(chosen))
        return trial.share_of_budget if (trial := results[key]) and trial.passed else math.inf

    search = SubsetSearch[frozenset[str]](lambda chosen: used(chosen) < math.inf, trials or _MOST_TRIALS)
    search.minimise(groups, guess=len(set(causes.values())))
    if not (best := search.best):
        return None
    by_error = sorted(errors, key=lambda each: -each.own)
    more = [each for each in dict.fromkeys(frozenset([each.unit]) for each in by_error) if not each <= set(units(best))]
    for extra in range(0 if trials or used(best) <= _FLOAT_MARGIN else _MARGIN_TRIALS):
        wider = [*best, *causes.values(), *more[: extra * (1 + len(more) // 8)]]
        if used(wider) <= _FLOAT_MARGIN:
            return units(wider)
    return units(best)


def of_suspects(errors: Sequence[NodeError]) -> list[str]:
    """The first list that `around_suspects` tries."""
    wanted = set[str]().union(*_causes(errors).values())
    return [unit for unit in dict.fromkeys(each.unit for each in errors) if unit in wanted]


def _causes(errors: Sequence[NodeError]) -> dict[str, frozenset[str]]:
    """For each suspect, the units of its kind: the same operator, from the same line, in a layer that is built alike.

    The line alone says little where it is that of a wrapper around a library's model.
    """
    builds: dict[str, set[str]] = defaultdict(set)
    for each in (each for each in errors if each.is_float and each.op != "Cast"):
        builds[each.unit].add(each.op)
    kinds: dict[object, list[NodeError]] = defaultdict(list)
    for each in errors:
        kinds[each.op, each.source, frozenset(builds[each.unit])].append(each)
    found: dict[str, frozenset[str]] = {}
    for alike in kinds.values():
        if suspects := [each for each in alike if each.suspect]:
            found |= dict.fromkeys((each.node for each in suspects), _everywhere(suspects[0], alike, errors))
    return found


def _everywhere(suspect: NodeError, alike: Sequence[NodeError], errors: Sequence[NodeError]) -> frozenset[str]:
    """Its like are kept too if they come near the limit that it passed, or cost next to nothing."""
    limit = suspect.loss.limit if suspect.loss and suspect.loss.kind == "overflow" else math.inf
    needed = {each.unit for each in alike if each.suspect or each.peak > _NEAR * limit}
    # A node's name tells nothing of what it is for.
    others = {each.unit for each in alike if each.unit != each.node} - needed
    cost = sum(each.weights for each in errors if any(f"{each.unit}.".startswith(f"{unit}.") for unit in others))
    return frozenset(needed | others if cost <= _CHEAP * sum(each.weights for each in errors) else needed)


def by_effect(layers: Sequence[Sensitivity], used: float, attempt: Attempt) -> list[str] | None:
    """Those that do most harm for their size. Errors add as squares, which says how many before any is tried.

    `used` is the share of its budget that the cell takes as it is.
    """
    squares: dict[str, float] = {}
    for each in layers:
        squares[each.node.unit] = squares.get(each.node.unit, 0.0) + each.effect**2
    floor = 1 + sum(each.weights for each in layers) / (4 * len(layers) or 1)
    costs = {unit: floor + sum(each.weights for each in layers if each.node.unit == unit) for unit in squares}
    ranked = sorted(squares, key=lambda unit: -squares[unit] / costs[unit])
    # The effects are means over samples, and the worst sample decides.
    worst_by_mean = min(max(used / (math.sqrt(sum(squares.values())) or 1), 1.0), 2.0)
    allowed, passed, chosen = (_INTEGER_MARGIN / worst_by_mean) ** 2, None, list[str]()
    for left in reversed(range(_INTEGER_TRIALS)):
        if len(chosen) == len(ranked):
            break
        before, chosen = len(chosen), _enough(ranked, squares, allowed, chosen) if left or passed else ranked
        if left and before + 1 < len(chosen) == len(ranked):
            chosen = ranked[:-1]  # Keeping all is no fix, and a layer can look harmful only because of one behind it.
        rest = sum(square for unit, square in squares.items() if unit not in chosen)
        trial = attempt(units := [unit for unit in squares if unit in chosen])
        if trial and trial.passed and trial.share_of_budget <= _INTEGER_MARGIN:
            return units
        passed = passed or (units if trial and trial.passed else None)
        over = trial.share_of_budget / _INTEGER_MARGIN if trial else 2.0
        allowed = rest / min(max(over, 1.1 if trial and trial.passed else 1.3), 2.0) ** 2
    return passed


def _enough(ranked: list[str], squares: dict[str, float], allowed: float, given: list[str]) -> list[str]:
    """At least one more than `given`, and none that the others make needless."""
    rest, added = sum(square for unit, square in squares.items() if unit not in given), list[str]()
    for unit in (unit for unit in ranked if unit not in given):
        if added and rest <= allowed:
            break
        added.append(unit)
        rest -= squares[unit]
    for unit in sorted(added, key=squares.__getitem__)[:-1]:
        if rest + squares[unit] <= allowed:
            added.remove(unit)
            rest += squares[unit]
    return [*given, *added]
