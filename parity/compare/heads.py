"""A detector's head before NMS, judged as a tensor and by the boxes that it would yield.

As a tensor alone, a box that is off by a few pixels is lost among coordinates of several hundred.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from parity.compare.boxes import holds_boxes, is_called
from parity.compare.evidence import rounding_explains
from parity.compare.metrics import widen
from parity.compare.output import OutputJudge, budget_for
from parity.compare.pairs import Fault, Outcome, Sample
from parity.config.output_rules import sets_tolerance
from parity.config.schema import OutputRule
from parity.core.arrays import Array, Arrays
from parity.core.budgets import Budget
from parity.core.precisions import Precision
from parity.core.report import VIEWS
from parity.core.words import counted

_USUAL_THRESHOLD = 0.25
_BEST = 20
"""How many of an image's anchors are judged when none reaches the threshold."""
_OF_BUDGET = 0.2
"""A box in floats may move by this share of the budget, times its size, before a rerun must explain it."""
_MOST_QUERIES = 1000


@dataclass(frozen=True)
class Head:
    """One output, with a box and then scores for each anchor. Or two, as DETR has: boxes, and logits."""

    boxes: str
    logits: str | None = None
    channel_axis: int = 2
    scores_end: int | None = None
    """Mask coefficients or keypoints may follow the scores."""

    @property
    def names(self) -> list[str]:
        return [self.boxes, *filter(None, [self.logits])]

    def table(self, outputs: Arrays) -> Array | None:
        """[batch, anchors, 4 + scores]. None if an output is missing, or has lost its form."""
        if not all(name in outputs and outputs[name].ndim == 3 for name in self.names):
            return None
        boxes = widen(outputs[self.boxes])
        if not self.logits:
            return np.moveaxis(boxes, self.channel_axis, 2)[..., : self.scores_end]
        logits = widen(outputs[self.logits])
        return np.concatenate([boxes, logits], axis=2) if boxes.shape[:2] == logits.shape[:2] else None

    def scores(self, table: Array, reference: Array) -> Array:
        """For each anchor and class. The reference's values show what the columns are."""
        found, known = table[..., 4:], reference[..., 4:]
        if not _are_chances(known):
            if (known.argmax(axis=2) != known.shape[2] - 1).mean() > 0.5:
                return np.asarray(1 / (1 + np.exp(-found)))
            powers = np.exp(found - found.max(axis=2, keepdims=True))  # The last class is "no object".
            return np.asarray(powers / powers.sum(axis=2, keepdims=True))[..., :-1]
        # Behind an objectness, even an empty place has a likely class.
        has_objectness = not self.logits and (known[..., 1:] > _USUAL_THRESHOLD).any(axis=2).mean() > 1 / 3
        return found[..., :1] * found[..., 1:] if has_objectness else found


def heads(outputs: Arrays, rules: Mapping[str, OutputRule]) -> Iterator[Head]:
    for name in (name for name in outputs if rules[name].task == "detection"):
        values, group = outputs[name], name.rpartition(".")[0]
        if values.ndim != 3 or values.dtype.kind != "f" or not values.size:
            continue
        beside = {other: outputs[other] for other in outputs if other != name and other.rpartition(".")[0] == group}
        each = {other: array for other, array in beside.items() if array.shape[:2] == values.shape[:2]}
        if values.shape[2] == 4 and all(array.ndim > 2 and array.shape[2] > 1 for array in each.values()):
            tables = [other for other, array in each.items() if array.ndim == 3 and array.dtype.kind == "f"]
            named = [other for other in tables if is_called(other, ("logit", "score", "prob", "class", "cls"))]
            if (named or len(tables) == 1) and not is_called(name, ("logit", "score")):
                yield Head(name, (named or tables)[0])
        elif not holds_boxes(values) and not any(array.shape[2:] == (4,) for array in each.values()):
            yield from _in_one(name, values)


def _in_one(name: str, values: Array) -> list[Head]:
    for axis in sorted((1, 2), key=lambda axis: values.shape[axis]):
        columns = np.moveaxis(values, axis, 0)[4:]
        if count := next((at for at, column in enumerate(columns) if not _are_chances(column)), len(columns)):
            return [Head(name, None, axis, 4 + count)]
    return []


def _are_chances(values: Array) -> bool:
    return not ((values < 0) | (values > 1)).any()


def judge_head(
    found: Sequence[tuple[Head, Sample]], rules: Mapping[str, OutputRule], precision: Precision
) -> list[Outcome]:
    first, sample = found[0]
    budget, outcomes = budget_for(sample.reference, precision), []
    for name in first.names:
        samples = [replace(each, pick=functools.partial(_in_order, head, name, each)) for head, each in found]
        outcomes.append(
            OutputJudge(name, rules[name].model_copy(update={"task": None}), precision, budget).judge(samples)
        )
    outcome, output = outcomes[0], outcomes[0].outputs[0]
    output.task = "detection"
    if any(sets_tolerance(rules[name]) for name in first.names):
        return outcomes
    cut = next(filter(None, (rules[name].score_threshold for name in first.names)), _USUAL_THRESHOLD)
    seen = [_boxes(head, each, cut, budget) for head, each in found]
    count, faults = sum(count for count, _ in seen), [fault for _, fault in seen if fault]
    broken = [fault for fault in outcome.faults if fault.kind not in VIEWS]
    faults.sort(key=lambda fault: -fault.size)
    outcome.faults = [*broken, *faults, *outcome.faults[len(broken) :]]
    if faults and not broken:
        worst = faults[0]
        output.status, output.finding, output.view = "fail", worst.phrase, "boxes"
        output.rel_error, output.budget, output.worst_sample = worst.size, worst.limit, worst.sample
    elif output.status == "pass" and count:
        output.finding = f"{counted(count, 'box')} before NMS matched"
    elif output.status == "pass":
        outcome.warnings.append(
            f"No box in `{first.boxes}` has a score of {cut:g}, so the {_BEST} best of each image were judged. "
            "Real inputs with objects in them (`samples` or `file`) would test more."
        )
    return outcomes


def _order(head: Head, outputs: Arrays, reference: Arrays) -> NDArray[np.intp] | None:
    """Which query stands for each of the reference's, where a top-k may have sorted them another way."""
    ours, theirs = (head.table(outputs), head.table(reference)) if head.logits else (None, None)
    if ours is None or theirs is None or ours.shape != theirs.shape or ours.shape[1] > _MOST_QUERIES:
        return None
    if outputs is reference or not np.isfinite(ours + theirs).all():
        return None
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    return np.stack([linear_sum_assignment(cdist(want, got))[1] for want, got in zip(theirs, ours, strict=True)])


def _in_order(head: Head, name: str, sample: Sample, outputs: Arrays) -> Array | None:
    order = _order(head, outputs, sample.pair.reference)
    return outputs.get(name) if order is None else np.take_along_axis(outputs[name], order[..., None], axis=1)


def _boxes(head: Head, sample: Sample, cut: float, budget: Budget) -> tuple[int, Fault | None]:
    """How many anchors reach the threshold in PyTorch, and what is wrong with those that do on either side."""

    def table(outputs: Arrays) -> Array | None:
        ordered = {name: _in_order(head, name, sample, outputs) for name in head.names}
        return head.table({name: values for name, values in ordered.items() if values is not None})

    whole = replace(sample, pick=table)
    want, got = whole.reference, table(sample.pair.result)
    if got is None or got.shape != want.shape:
        return 0, None
    scores = head.scores(want, want)
    best = scores.max(axis=2)
    chosen = (best >= cut) | (head.scores(got, want).max(axis=2) >= cut)
    if not chosen.any():
        np.put_along_axis(chosen, np.argsort(-best)[:, :_BEST], True, axis=1)
    are_corners = not (want[..., 2:4] < want[..., :2]).any()
    sizes = np.abs(want[..., 2:4] - want[..., :2] * are_corners).max(axis=2)[chosen]
    share = budget.item * (1 if budget.integer else _OF_BUDGET)
    reach = np.maximum(share * sizes, 2 * budget.step * np.abs(want[chosen][:, :4]).max(axis=1))
    limits = np.stack([reach, np.full_like(reach, budget.item * max(best.max(), cut))])

    def distances(other: Array) -> Array:
        shifts, changes = np.abs(other - want)[chosen][:, :4], np.abs(head.scores(other, want) - scores)[chosen]
        return np.stack([shifts.max(axis=1), changes.max(axis=1)])

    errors = distances(got)
    wrong = errors > limits
    if wrong.any():
        wrong[wrong] = ~rounding_explains(whole, budget, errors[wrong], lambda run: distances(run)[wrong])
    count = int((best >= cut).sum())
    for row, what in enumerate(("moved {} by up to {}", "changed the scores of {} by up to {}")):
        if wrong[row].any():
            which = f"{wrong[row].sum():,} of {counted(len(sizes), 'box')}"
            phrase = f"before NMS, ONNX {what.format(which, format(errors[row][wrong[row]].max(), '.3g'))}"
            limit = budget.item if row else share
            return count, Fault(sample.index, "boxes", phrase, float((errors / limits)[wrong].max() * limit), limit)
    return count, None
