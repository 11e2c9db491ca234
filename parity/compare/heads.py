"""A detector's head before NMS, judged as a tensor and by the boxes that it would yield.

As a tensor alone, a box that is off by a few pixels is lost among coordinates of several hundred.
"""

import functools
from collections import Counter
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
from parity.core.report import VIEWS, Excuse, Output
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
    budget = budget_for(sample.reference, precision)
    cut = next(filter(None, (rules[name].score_threshold for name in first.names)), _USUAL_THRESHOLD)

    def as_tensor(name: str, given: Sequence[tuple[Head, Sample]]) -> Outcome:
        samples = [replace(each, pick=functools.partial(_in_order, head, name, each)) for head, each in given]
        return OutputJudge(name, rules[name].model_copy(update={"task": None}), precision, budget).judge(samples)

    outcomes = [as_tensor(name, found) for name in first.names]
    if any(sets_tolerance(rules[name]) for name in first.names):
        outcomes[0].outputs[0].task = "detection"
        return outcomes
    if outcomes[0].faults and all(fault.kind in VIEWS for fault in outcomes[0].faults):
        calmed = [(head, *_without_strays(head, each, cut, budget)) for head, each in found]
        if (strays := np.concatenate([shifts for *_, shifts in calmed])).size:
            again = as_tensor(first.boxes, [each[:2] for each in calmed])
            outcomes[0] = _owning_up(again, outcomes[0].outputs[0], strays, cut)
    outcome, output = outcomes[0], outcomes[0].outputs[0]
    output.task = "detection"
    seen = [_boxes(head, each, cut, budget) for head, each in found]
    count = sum(count for count, _ in seen)
    for name, each in zip(first.names, outcomes, strict=True):
        _add_faults(each, [faults[name] for _, faults in seen if name in faults])
    if output.status == "pass" and count:
        output.finding = f"{counted(count, 'box')} before NMS matched"
    elif output.status == "pass":
        outcome.warnings.append(
            f"No box in `{first.boxes}` has a score of {cut:g}, so the {_BEST} best of each image were judged. "
            "Real inputs with objects in them (`samples` or `file`) would test more."
        )
    return outcomes


def _add_faults(outcome: Outcome, of_boxes: list[Fault]) -> None:
    """They say more than a tensor's, and less than a broken structure."""
    broken = [fault for fault in outcome.faults if fault.kind not in VIEWS]
    outcome.faults = [*broken, *sorted(of_boxes, key=lambda fault: -fault.size), *outcome.faults[len(broken) :]]
    if of_boxes and not broken:
        output, worst = outcome.outputs[0], outcome.faults[0]
        output.status, output.finding, output.view = "fail", worst.phrase, "boxes"
        output.rel_error, output.budget, output.worst_sample = worst.size, worst.limit, worst.sample


def _owning_up(calmed: Outcome, as_it_is: Output, strays: Array, cut: float) -> Outcome:
    """The verdict without the strays, with the figures that count them."""
    output = calmed.outputs[0]
    output.max_abs, output.peak_error, output.whole_error = as_it_is.max_abs, as_it_is.peak_error, as_it_is.whole_error
    if not calmed.faults:
        counts = Counter({each.kind: each.count for each in output.excuses}) + Counter({"rounding": len(strays)})
        output.excuses = [Excuse(kind=kind, count=count) for kind, count in counts.items()]
    calmed.warnings.append(
        f"Rounding moves {counted(len(strays), 'box')} in `{output.name}` by up to {strays.max():.3g}, in PyTorch too. "
        f"With a score under {cut:g}, such a box is no detection, and is left out. "
        "If you keep lower scores, set `score_threshold`."
    )
    return calmed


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


def _table_in_order(head: Head, sample: Sample, outputs: Arrays) -> Array | None:
    table, order = head.table(outputs), _order(head, outputs, sample.pair.reference)
    return table if table is None or order is None else np.take_along_axis(table, order[..., None], axis=1)


def _chosen(head: Head, want: Array, got: Array, cut: float) -> NDArray[np.bool_]:
    """The anchors that reach the threshold on either side, or else the best."""
    best = head.scores(want, want).max(axis=2)
    chosen: NDArray[np.bool_] = (best >= cut) | (head.scores(got, want).max(axis=2) >= cut)
    if not chosen.any():
        np.put_along_axis(chosen, np.argsort(-best)[:, :_BEST], True, axis=1)
    return chosen


def _share(budget: Budget) -> float:
    return budget.item * (1 if budget.integer else _OF_BUDGET)


def _reach(want: Array, budget: Budget) -> Array:
    """How far each anchor's box may move with no evidence."""
    are_corners = not (want[..., 2:4] < want[..., :2]).any()
    sizes = np.abs(want[..., 2:4] - want[..., :2] * are_corners).max(axis=2)
    return np.asarray(np.maximum(_share(budget) * sizes, 2 * budget.step * np.abs(want[..., :4]).max(axis=2)))


def _shifts(other: Array, want: Array) -> Array:
    return np.asarray(np.abs(other - want)[..., :4].max(axis=2))


def _without_strays(head: Head, sample: Sample, cut: float, budget: Budget) -> tuple[Sample, Array]:
    """Training does not hold the box of an anchor that finds nothing, so rounding can throw it across the image.

    The few that moved most are given PyTorch's box, where a rerun moves them as far. Returns how far each moved.
    """
    whole = replace(sample, pick=functools.partial(_table_in_order, head, sample))
    want, got = whole.reference, whole.pick(sample.pair.result)
    if got is None or got.shape != want.shape:
        return sample, np.zeros(0)
    errors = _shifts(got, want) * ~_chosen(head, want, got, cut)
    strays = errors > _reach(want, budget)
    np.put_along_axis(strays, np.argsort(-errors)[:, int(budget.flips * errors.shape[1]) :], False, axis=1)
    if not strays.any():
        return sample, np.zeros(0)
    strays[strays] = rounding_explains(whole, budget, errors[strays], lambda run: _shifts(run, want)[strays])
    result = {name: np.array(_in_order(head, name, sample, sample.pair.result)) for name in head.names}
    np.moveaxis(result[head.boxes], head.channel_axis, 2)[strays, :4] = want[strays, :4]
    return replace(sample, pair=replace(sample.pair, result=result)), errors[strays]


def _boxes(head: Head, sample: Sample, cut: float, budget: Budget) -> tuple[int, dict[str, Fault]]:
    """How many anchors reach the threshold in PyTorch, and each output's fault in those that do on either side."""
    whole = replace(sample, pick=functools.partial(_table_in_order, head, sample))
    want, got = whole.reference, whole.pick(sample.pair.result)
    if got is None or got.shape != want.shape:
        return 0, {}
    scores, chosen = head.scores(want, want), _chosen(head, want, got, cut)
    best, reach = scores.max(axis=2), _reach(want, budget)[chosen]
    limits = np.stack([reach, np.full_like(reach, budget.item * max(best.max(), cut))])

    def distances(other: Array) -> Array:
        changes = np.abs(head.scores(other, want) - scores)[chosen]
        return np.stack([_shifts(other, want)[chosen], changes.max(axis=1)])

    errors = distances(got)
    wrong = errors > limits
    if wrong.any():
        wrong[wrong] = ~rounding_explains(whole, budget, errors[wrong], lambda run: distances(run)[wrong])
    faults: dict[str, Fault] = {}
    kinds = ((head.boxes, "moved {} by up to {}"), (head.names[-1], "changed the scores of {} by up to {}"))
    for row, (name, what) in enumerate(kinds):
        if wrong[row].any() and name not in faults:
            which = f"{wrong[row].sum():,} of {counted(len(reach), 'box')}"
            phrase = f"before NMS, ONNX {what.format(which, format(errors[row][wrong[row]].max(), '.3g'))}"
            limit = budget.item if row else _share(budget)
            own = np.s_[row] if head.logits else np.s_[:]
            size = float((errors / limits)[own][wrong[own]].max() * limit)
            faults[name] = Fault(sample.index, "boxes", phrase, size, limit)
    return int((best >= cut).sum()), faults
