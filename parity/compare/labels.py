"""Integer and boolean outputs must be equal, except where rounding broke a tie the other way."""

import numpy as np

from parity.compare.metrics import Measurement, blocks, count_differing, measure, widen
from parity.compare.pairs import Array, Pair
from parity.compare.reruns import Reruns, alike
from parity.core.budgets import FP32, Budget

# With fewer flips than this, a rerun must show each one. With more, they are judged as a crowd.
_FEW = 8
_MAP_SIZE = 1024


def only_ties(sample: int, name: str, found: Measurement, budget: Budget, reruns: Reruns) -> bool:
    """Whether every difference in this sample can be put down to a tie."""
    pair = reruns.pairs[sample]
    result, reference = pair.result[name], pair.reference[name]
    if _follows_scores(pair, name, budget) or _rounded_image(reference, found, budget):
        return True
    flips = count_differing(result, reference)
    few = flips <= budget.flips * reference.size or (budget != FP32 and _few_or_reordered(result, reference, budget))
    if not few:
        # An exact tie that falls the other way, as in rounding 0.5, is a fault: fp64 agrees with fp32 on it.
        both = reruns.exact_output(sample, name) if budget == FP32 else None
        if both is None or 4 * count_differing(*both) < flips:
            return False
    asked = False
    for runs in reruns.nudged(sample, budget):
        asked = True
        if _flips_in_pytorch(result, reference, alike(runs, name, reference), flips):
            return True
    return not asked and _moves_borders(result, reference, flips, budget)


def _rounded_image(reference: Array, found: Measurement, budget: Budget) -> bool:
    """Pixels made by rounding floats to 8 bits land one level apart now and then."""
    body = found.body
    if reference.dtype != np.uint8 or reference.ndim < 2 or body.count < _MAP_SIZE or len(_values(reference)) < 64:
        return False
    if budget == FP32:
        return body.max_abs <= 1 and body.differing <= budget.flips * body.count
    return body.relative <= budget.relative and body.peak_error <= budget.peak


def _values(labels: Array) -> Array:
    """The distinct values, or more than 256 of them."""
    seen = np.empty(0, labels.dtype)
    for index in blocks(labels.shape):
        if len(seen := np.union1d(seen, labels[index])) > 256:
            break
    return seen


def _follows_scores(pair: Pair, name: str, budget: Budget) -> bool:
    """Whether another output holds the scores behind these labels, and shows the ties."""
    result, reference = pair.result[name], pair.reference[name]
    for other, scores in pair.reference.items():
        got = pair.result.get(other)
        if other == name or scores.dtype.kind != "f" or got is None or got.shape != scores.shape:
            continue
        if _ranked_ties(result, reference, scores, budget) or _derived(result, reference, got, scores, budget):
            return True
    return False


def _derived(result: Array, reference: Array, got: Array, scores: Array, budget: Budget) -> bool:
    """Whether each side's labels are the argmax, or a threshold, of its own scores, and flip only near a tie."""
    for axis in range(scores.ndim):
        kept = (*scores.shape[:axis], 1, *scores.shape[axis + 1 :])
        if [n for n in kept if n != 1] != [n for n in reference.shape if n != 1] or scores.shape[axis] < 2:
            continue
        ours, theirs = result.reshape(kept), reference.reshape(kept)
        if _is_argmax(theirs, scores, axis) and _is_argmax(ours, got, axis):
            flipped = ours != theirs
            best, chosen = (np.take_along_axis(scores, at.astype(np.intp), axis)[flipped] for at in (theirs, ours))
            return _near(best, chosen, got, scores, budget)
    for cut in (0.0, 0.5) if scores.shape == reference.shape else ():
        if np.array_equal(scores > cut, reference) and np.array_equal(got > cut, result):
            return _near(scores[result != reference], np.array(cut), got, scores, budget)
    return False


def _is_argmax(labels: Array, scores: Array, axis: int) -> bool:
    if labels.min() < 0 or labels.max() >= scores.shape[axis]:
        return False
    return np.array_equal(np.take_along_axis(scores, labels.astype(np.intp), axis), scores.max(axis, keepdims=True))


def _near(first: Array, second: Array, got: Array, scores: Array, budget: Budget) -> bool:
    body = measure(got, scores).body
    margins = np.abs(widen(first) - widen(second))
    clear = margins > max(3 * budget.relative * body.std, budget.resolution * body.rms)
    return bool(clear.sum() <= budget.flips / 100 * scores.size)


def _ranked_ties(result: Array, reference: Array, scores: Array, budget: Budget) -> bool:
    """Whether these are the indices of a top-k or a sort, in another order only among scores that tie."""
    if scores.shape != reference.shape or reference.ndim == 0 or reference.shape[-1] < 2:
        return False
    ours, theirs, values = (array.reshape(-1, reference.shape[-1]) for array in (result, reference, scores))
    for row in np.flatnonzero((ours != theirs).any(axis=1)):
        line = widen(values[row])
        if not np.isfinite(line).all() or not (_distinct(ours[row]) and _distinct(theirs[row])):
            return False
        steps, tie = np.diff(line), budget.resolution * np.abs(line).max()
        if not ((steps <= 0).all() or (steps >= 0).all()) or np.ptp(line) <= tie:
            return False
        place = {index: at for at, index in enumerate(theirs[row].tolist())}
        for at in np.flatnonzero(ours[row] != theirs[row]):
            # An index that PyTorch did not return needs a visible tie at the cut.
            rivals = [place[index]] if (index := ours[row, at].item()) in place else [-1, -2]
            if np.abs(line[rivals] - line[at]).max() > tie or index < 0:
                return False
    return True


def _distinct(values: Array) -> bool:
    return bool((np.diff(np.sort(widen(values)), axis=-1) != 0).all())


def _few_or_reordered(result: Array, reference: Array, budget: Budget) -> bool:
    """One or two flips in a small output, or lists of indices that hold nearly the same ones."""
    if count_differing(result, reference) <= 2:
        return True
    if not (_distinct(reference) and _distinct(result)) or reference.shape[-1] < 2:
        return False
    rows = zip(result.reshape(-1, result.shape[-1]), reference.reshape(-1, result.shape[-1]), strict=True)
    return sum(len(np.setdiff1d(ours, theirs)) for ours, theirs in rows) <= max(2, budget.flips * reference.size)


def _flips_in_pytorch(result: Array, reference: Array, runs: list[Array], flips: int) -> bool:
    """Whether noise makes PyTorch give the same other answers in the same places."""
    if not runs:
        return False
    low, high = min(run.min() for run in [reference, *runs]), max(run.max() for run in [reference, *runs])
    if result.min() < low or result.max() > high:
        return False
    same_answer = unstable = 0
    for index in blocks(reference.shape):
        got, want = result[index], reference[index]
        answers = np.array([run[index] for run in runs])
        same_answer += int(((got != want) & (answers == got).any(axis=0)).sum())
        unstable += int(((got != want) & (answers != want).any(axis=0)).sum())
    if flips < _FEW:
        return same_answer >= flips - flips // 4
    return unstable >= 0.8 * flips and same_answer >= 0.4 * flips


def _moves_borders(result: Array, reference: Array, flips: int, budget: Budget) -> bool:
    """With no rerun to ask: whether this is a map of labels in which a few pixels took a neighbour's label."""
    if reference.ndim < 2 or reference.size < _MAP_SIZE or flips > max(budget.flips / 2 * reference.size, 1):
        return False
    if not 1 < len(_values(result)) <= min(256, reference.size // 32):
        return False
    # fp32 flips so few that it takes a map with regions, not a table of ids, to believe in a tie.
    if budget == FP32 and count_differing(reference[..., 1:], reference[..., :-1]) > reference.size / 4:
        return False
    where = np.nonzero(result != reference)
    taken, beside = result[where], np.zeros(flips, bool)
    for axis, length in enumerate(reference.shape):
        for shift in (-1, 1):
            moved = (*where[:axis], np.clip(where[axis] + shift, 0, length - 1), *where[axis + 1 :])
            beside |= reference[moved] == taken
    return bool(beside.mean() >= 0.5 and np.isin(taken, _values(reference)).all())
