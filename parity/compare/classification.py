"""Top-1 and top-k agreement. A change between classes that nearly tie in PyTorch is no fault."""

import statistics
from dataclasses import dataclass

import numpy as np

from parity.compare.metrics import Gap, Measurement, blocks, count_differing, widen
from parity.compare.pairs import Array, Arrays, Fault
from parity.compare.tasks import TaskResult, as_rows
from parity.core.budgets import Budget
from parity.words import counted, some_of

TOP_K = 5


@dataclass
class _Sample:
    rows: int
    gap: Gap
    top1: Array
    """For each row whose best class changed: PyTorch's margin between the two, and its best score."""
    topk: Array
    """The same for the k best, between the best class that left and the worst that came in."""
    kept: float | None
    """The share of the k best that stayed. None with too few classes."""


class Classification:
    def __init__(self) -> None:
        self._samples: dict[int, _Sample] = {}

    def observe(self, sample: int, result: Array, reference: Array, found: Measurement, inputs: Arrays) -> bool:
        if reference.dtype.kind != "f":
            # Labels have no margins. The check on integers tells ties from faults.
            flips = np.zeros((count_differing(result, reference), 2))
            self._samples[sample] = _Sample(reference.size, found.body, flips, flips[:0], None)
            return True
        result, reference = as_rows(np.atleast_1d(result)), as_rows(np.atleast_1d(reference))
        width, top1, topk, kept = reference.shape[-1], [], [], 0
        for index in blocks(reference.shape, whole=reference.ndim - 1):
            got, want = (_scores(array[index], found.body) for array in (result, reference))
            top1.append(_changes(got, want, 1)[0])
            if width > TOP_K:
                margins, stayed = _changes(got, want, TOP_K)
                topk.append(margins)
                kept += stayed
        rows = reference.size // width
        share = kept / (TOP_K * rows) if topk else None
        self._samples[sample] = _Sample(rows, found.body, np.vstack(top1), np.vstack(topk or [top1[0][:0]]), share)
        return True

    def conclude(self, budget: Budget) -> TaskResult:
        result, samples = TaskResult(), self._samples.values()
        if not samples:
            return result
        spread = statistics.median(one.gap.std for one in samples)
        for sample, one in sorted(self._samples.items(), key=lambda item: -len(item[1].top1) / item[1].rows):
            if len(one.top1):
                result.seen[sample] = f"{some_of(len(one.top1), one.rows, 'prediction', 'changes', 'change')} class"
            if _decisive(one.top1, one.gap, spread, budget):
                result.faults.append(Fault(sample, result.seen[sample]))
            elif count := _decisive(one.topk / [2, 1], one.gap, spread, budget):
                finding = f"the top {TOP_K} classes change in {count} of {counted(one.rows, 'prediction')}"
                result.faults.append(Fault(sample, finding))
        rows, flips = sum(one.rows for one in samples), sum(len(one.top1) for one in samples)
        result.metrics["top1_agreement"] = 1 - flips / rows
        if shares := [one.kept * one.rows for one in samples if one.kept is not None]:
            result.metrics[f"top{TOP_K}_agreement"] = sum(shares) / sum(o.rows for o in samples if o.kept is not None)
        result.summary = f"top-1 agrees on {rows - flips:,} of {counted(rows, 'prediction')}"
        result.summary += ", and the rest are near ties" if flips else ""
        return result


def _scores(block: Array, gap: Gap) -> Array:
    """Finite rows of scores. A lone score competes with its threshold."""
    rows = np.nan_to_num(widen(block).reshape(-1, block.shape[-1]), nan=-1e300, posinf=1e300, neginf=-1e300)
    if rows.shape[1] > 1:
        return rows
    return np.hstack([np.full_like(rows, 0.5 if gap.probabilities else 0.0), rows])


def _changes(got: Array, want: Array, k: int) -> tuple[Array, int]:
    """The margin and score of each row whose k best changed, and how many of all rows' k best stayed."""
    ours, theirs = (
        scores.argmax(axis=1)[:, None] if k == 1 else np.argpartition(scores, -k, axis=1)[:, -k:]
        for scores in (got, want)
    )
    same = ours[:, :, None] == theirs[:, None, :]
    changed = ~same.any(axis=1).all(axis=1)
    left = np.where(same.any(axis=1), -np.inf, np.take_along_axis(want, theirs, 1)).max(axis=1)[changed]
    came = np.where(same.any(axis=2), np.inf, np.take_along_axis(want, ours, 1)).min(axis=1)[changed]
    return np.column_stack([left - came, left]), int(same.sum())


def _decisive(changes: Array, gap: Gap, spread: float, budget: Budget) -> int:
    """How many changes have a margin that error within the budget would hardly bridge."""
    margin, score = changes[:, 0], np.abs(changes[:, 1])
    if gap.probabilities:
        # An error in a logit is a relative error in its probability.
        tie = np.maximum(3 * budget.relative * score, budget.step)
    else:
        tie = np.maximum(3 * budget.relative * max(gap.std, spread), budget.resolution * score)
    return int((margin > tie).sum())
