"""Pixels that change class, IoU per class, and masks that went blank."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from parity.compare.metrics import Gap, Measurement, blocks, whole_numbers
from parity.compare.pairs import Sample
from parity.compare.scores import Observation, Reading, contests
from parity.core.arrays import Array, Arrays
from parity.core.words import percent

_LISTED_CLASSES = 32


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

    @property
    def changed(self) -> float:
        return 1 - self.both.total() / self.reference.total()

    def iou(self, label: int) -> float:
        return self.both[label] / (self.reference[label] + self.result[label] - self.both[label])


class Segmentation:
    def __init__(self) -> None:
        self._total, self._most_changed = _Counts(), 0.0

    def observe(self, sample: Sample, found: Measurement) -> Observation | None:
        result, reference, counts = sample.result, sample.reference, _Counts()
        if (how := reading(reference, found.body, sample.pair.inputs)) is None:
            return None
        for index in blocks(reference.shape, whole=how.axis):
            ours, theirs = how.labels(result[index]), how.labels(reference[index])
            _tally(counts.reference, theirs)
            _tally(counts.result, ours)
            _tally(counts.both, theirs[ours == theirs])
        self._total.reference += counts.reference
        self._total.result += counts.result
        self._total.both += counts.both
        self._most_changed = max(self._most_changed, counts.changed)
        if not counts.changed:
            return Observation(varied=len(counts.reference) > 1)
        changed = contests(result, reference, how)
        return Observation(_describe(counts), changed, counts.reference.total(), varied=len(counts.reference) > 1)

    def conclude(self) -> tuple[dict[str, float | None], str]:
        total, changed = self._total, self._most_changed
        ious = {label: total.iou(label) for label in total.reference | total.result}
        worst = sorted(sorted(ious, key=ious.__getitem__)[:_LISTED_CLASSES])
        metrics: dict[str, float | None] = {"pixels_changed": changed, "mean_iou": sum(ious.values()) / len(ious)}
        metrics |= {f"iou_class_{label}": ious[label] for label in worst}
        return metrics, f"{percent(changed)} of pixels change class" if changed else "no pixel changes class"


def _tally(counter: Counter[int], labels: Array) -> None:
    if labels.size and labels.min() >= 0 and labels.max() < 1 << 16:
        counts = np.bincount(labels.reshape(-1))
        values, counts = np.flatnonzero(counts), counts[counts > 0]
    else:
        values, counts = np.unique(labels, return_counts=True)
    counter.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))


def _describe(counts: _Counts) -> str:
    changed = f"{percent(counts.changed)} of pixels change class"
    if len(counts.result) == 1 < len(counts.reference):
        label = next(iter(counts.result))
        return f"ONNX's mask is {'blank' if label == 0 else f'constant (all class {label})'}: {changed}"
    if gone := sorted(counts.reference.keys() - counts.result.keys()):
        return f"class {gone[0]} is gone from the mask, and {changed}"
    return changed
