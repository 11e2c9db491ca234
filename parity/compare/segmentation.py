"""Pixels that change class, IoU per class, and masks that went blank."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from parity.compare.metrics import Gap, Measurement, blocks, whole_numbers, widen
from parity.compare.pairs import Array, Arrays, Fault
from parity.compare.tasks import TaskResult
from parity.core.budgets import Budget
from parity.words import percent

# A class with fewer pixels has no IoU to speak of, and a mask with fewer in its foreground may go blank unremarked.
_CLASS_PIXELS = 64
_FOREGROUND_PIXELS = 4
_LISTED_CLASSES = 32


@dataclass(frozen=True)
class Reading:
    """How an output's numbers become classes: an argmax over `axis`, a threshold at `cut`, or as they are."""

    axis: int | None = None
    cut: float | None = None

    def labels(self, values: Array) -> Array:
        if self.axis is not None:
            return np.asarray(values.argmax(self.axis))
        return np.asarray(values if self.cut is None else values > self.cut).astype(np.int64)

    def margins(self, values: Array, others: Array) -> Array:
        """By how much each pixel prefers its own class to the one in `others`."""
        if self.axis is not None:
            chosen = np.take_along_axis(values, np.expand_dims(others, self.axis), self.axis).squeeze(self.axis)
            return widen(values.max(self.axis)) - widen(chosen)
        return np.full(values.shape, np.inf) if self.cut is None else np.abs(widen(values) - self.cut)


def reading(reference: Array, gap: Gap, inputs: Arrays) -> Reading | None:
    """None when the output cannot be a mask."""
    if reference.ndim < 2 or (
        reference.ndim == 2 and reference.dtype.kind == "f" and not _image_like(reference, inputs)
    ):
        return None
    if reference.dtype.kind != "f":
        return Reading()
    axis = _class_axis(reference.shape, inputs)
    if axis is not None and reference.shape[axis] > 1:
        return Reading(axis=axis)
    if gap.low >= 0 and 0 < gap.high < 1 << 16 and whole_numbers(reference):
        return Reading()
    return Reading(cut=0.5 if gap.probabilities else 0.0)


def _image_like(values: Array, inputs: Arrays) -> bool:
    return min(values.shape) >= 16 or any(array.shape[-2:] == values.shape for array in inputs.values())


def _class_axis(shape: tuple[int, ...], inputs: Arrays) -> int | None:
    images = [array.shape for array in inputs.values() if array.ndim >= 3]
    if len(shape) >= 4:
        if any(image[2:] == shape[2:] for image in images):
            return 1
        last = any(image[1:-1] == shape[1:-1] or image[2:] == shape[1:-1] for image in images)
        return len(shape) - 1 if last or 2 * shape[-1] <= min(shape[1:-1]) else 1
    if len(shape) == 2 or any(len(image) == 4 and image[0] == shape[0] for image in images):
        return None
    if any(image[:2] == shape[:2] and image[2] <= 4 < image[1] for image in images):
        return 2
    if any(len(image) == 3 and image[1:] != shape[1:] and image[::2] == shape[::2] for image in images):
        return 1
    return 2 if 4 * shape[2] <= min(shape[:2]) else 0


@dataclass
class _Counts:
    """Pixels by class."""

    reference: Counter[int] = field(default_factory=Counter)
    result: Counter[int] = field(default_factory=Counter)
    both: Counter[int] = field(default_factory=Counter)
    clear: Counter[int] = field(default_factory=Counter)
    """Pixels that left or joined the class although they were no tie."""

    @property
    def changed(self) -> float:
        return 1 - self.both.total() / self.reference.total()

    def union(self, label: int) -> int:
        return self.reference[label] + self.result[label] - self.both[label]

    def iou(self, label: int) -> float:
        return self.both[label] / self.union(label)


class Segmentation:
    def __init__(self, name: str, budget: Budget) -> None:
        self._name, self._budget = name, budget
        self._samples: dict[int, _Counts] = {}

    def observe(self, sample: int, result: Array, reference: Array, found: Measurement, inputs: Arrays) -> bool:
        how = reading(reference, found.body, inputs)
        if how is None:
            return False
        counts, tie = _Counts(), self._budget.resolution * (1.0 if how.cut else found.body.rms)
        for index in blocks(reference.shape, whole=how.axis):
            ours, theirs = how.labels(result[index]), how.labels(reference[index])
            same = ours == theirs
            _tally(counts.reference, theirs)
            _tally(counts.result, ours)
            _tally(counts.both, theirs[same])
            if not same.all():
                clear = ~same & (how.margins(reference[index], ours) > tie)
                _tally(counts.clear, np.concatenate([ours[clear], theirs[clear]]))
        self._samples[sample] = counts
        return True

    def conclude(self, budget: Budget) -> TaskResult:
        result, total = TaskResult(), _Counts()
        if not self._samples:
            return result
        for sample, counts in sorted(self._samples.items(), key=lambda item: -item[1].changed):
            total.reference += counts.reference
            total.result += counts.result
            total.both += counts.both
            if counts.changed:
                finding, fault = _describe(counts, budget)
                result.seen[sample] = finding
                result.faults += [Fault(sample, finding)] * fault
        ious = {label: total.iou(label) for label in total.reference | total.result}
        changed = max(counts.changed for counts in self._samples.values())
        result.metrics = {"pixels_changed": changed, "mean_iou": sum(ious.values()) / len(ious)}
        result.metrics |= {
            f"iou_class_{c}": ious[c] for c in sorted(sorted(ious, key=ious.__getitem__)[:_LISTED_CLASSES])
        }
        result.summary = f"{percent(changed)} of pixels change class" if changed else "no pixel changes class"
        if all(len(counts.reference) == 1 for counts in self._samples.values()):
            result.warnings.append(
                f"PyTorch's own mask `{self._name}` is blank or constant in every sample; "
                "real inputs (`samples` or `file`) would test more."
            )
        return result


def _tally(counter: Counter[int], labels: Array) -> None:
    if labels.size and labels.min() >= 0 and labels.max() < 1 << 16:
        counts = np.bincount(labels.reshape(-1))
        values, counts = np.flatnonzero(counts), counts[counts > 0]
    else:
        values, counts = np.unique(labels, return_counts=True)
    counter.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))


def _describe(counts: _Counts, budget: Budget) -> tuple[str, bool]:
    """What changed in one sample, and whether it is a fault."""
    changed, clear = f"{percent(counts.changed)} of pixels change class", counts.clear.total() // 2
    if len(counts.result) == 1 < len(counts.reference):
        label = next(iter(counts.result))
        kind = "blank" if label == 0 else f"constant (all class {label})"
        return f"ONNX's mask is {kind}: {changed}", clear >= _FOREGROUND_PIXELS
    if clear > max(budget.flips * counts.reference.total(), _FOREGROUND_PIXELS):
        return changed, True
    for label in sorted(counts.clear, key=counts.iou):
        if counts.clear[label] > counts.union(label) / 2 >= _CLASS_PIXELS / 2:
            return f"class {label} has an IoU of {counts.iou(label):.2f}, and {changed}", True
    return changed, False
