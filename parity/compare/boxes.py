"""Reads detections from a model's outputs, whichever of the usual forms they have."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from parity.compare.metrics import whole_numbers, widen
from parity.config.schema import OutputRule
from parity.core.arrays import Array, Arrays

_SCORE_WORDS = ("score", "conf", "prob")
_LABEL_WORDS = ("label", "class", "cls", "categor")


@dataclass(frozen=True)
class Boxes:
    """The detections of one sample, without padding."""

    corners: Array
    scores: Array
    labels: Array
    images: Array
    """Which image of the batch each belongs to."""
    rows: Array
    """Where each stands in the outputs, with the batch axis folded in."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: Array) -> "Boxes":
        return Boxes(self.corners[at], self.scores[at], self.labels[at], self.images[at], self.rows[at])

    def finite(self) -> "Boxes":
        return self[(np.abs(np.column_stack([self.corners, self.scores, self.labels])) < 1e100).all(axis=1)]


@dataclass(frozen=True)
class Layout:
    """The outputs that make up one list of detections."""

    boxes: str
    """Four corners, or rows that also hold a score and perhaps a label."""
    scores: str | None = None
    labels: str | None = None
    counts: tuple[str, ...] = ()
    """How many rows of each image are not padding."""
    extras: tuple[str, ...] = ()
    """Other outputs with one entry for each box, such as masks."""

    @property
    def names(self) -> list[str]:
        return [name for name in (self.boxes, self.scores, self.labels) if name is not None]

    def read(self, outputs: Arrays) -> Boxes | None:
        """None when an output is missing, or their shapes do not agree with each other."""
        if any(name not in outputs for name in self.names):
            return None
        table = outputs[self.boxes]
        if not any(outputs[name].size for name in self.names):
            return Boxes(np.zeros((0, 4)), np.zeros(0), np.zeros(0), np.zeros(0, int), np.zeros(0, int))
        if not _is_table(table) or not all(_one_each(outputs[name], table) for name in self.names[1:]):
            return None
        rows = widen(table).reshape(-1, table.shape[-1])
        scores = _column(outputs, self.scores, rows, 4, default=1.0)
        labels = _column(outputs, self.labels, rows, 5, default=0.0)
        at = np.arange(len(rows))
        padding = (scores == 0) | (scores == -1) if self.scored(table) else ~rows.any(axis=1)
        return Boxes(rows[:, :4], scores, labels, at // table.shape[-2], at)[np.flatnonzero(~padding)]

    def scored(self, table: Array) -> bool:
        return self.scores is not None or table.shape[-1] > 4


def _column(outputs: Arrays, name: str | None, rows: Array, column: int, default: float) -> Array:
    if name is not None:
        return widen(outputs[name]).reshape(-1)
    return rows[:, column] if rows.shape[1] > column else np.full(len(rows), default)


def _is_table(values: Array) -> bool:
    return values.ndim in (2, 3) and values.shape[-1] in (4, 5, 6) and values.dtype.kind in "fiu"


def _one_each(values: Array, table: Array) -> bool:
    return values.shape in (table.shape[:-1], (*table.shape[:-1], 1))


def is_called(name: str, words: tuple[str, ...]) -> bool:
    return any(word in name.rpartition(".")[2].lower() for word in words)


def layouts(outputs: Arrays, rules: Mapping[str, OutputRule]) -> Iterator[Layout]:
    """The lists of detections among one sample's outputs. `rules` has the own rule of each output to look at."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name in rules:
        # Scores and labels belong with their boxes, also when only the boxes were given the task.
        if rules[name].task == "detection" or (
            rules[name].task is None and is_called(name, _SCORE_WORDS + _LABEL_WORDS)
        ):
            groups[name.rpartition(".")[0]].append(name)
    for names in groups.values():
        while tables := [name for name in names if rules[name].task == "detection" and holds_boxes(outputs[name])]:
            boxes = max(tables, key=lambda name: _likeness(name, outputs[name]))
            layout = _around(boxes, [name for name in names if name != boxes], outputs)
            names = [name for name in names if name not in (*layout.names, *layout.counts, *layout.extras)]
            yield layout


def _likeness(name: str, table: Array) -> tuple[int, ...]:
    """Ranks tables by how much they look like the boxes. The scores of four boxes also have a last axis of 4."""
    return is_called(name, ("box",)), table.ndim, not is_called(name, _SCORE_WORDS), table.shape[-1] == 4


def holds_boxes(values: Array) -> bool:
    # Six columns are a box, a score and a label only if the last holds whole numbers.
    return _is_table(values) and (values.shape[-1] < 6 or whole_numbers(values[..., 5]))


def _around(boxes: str, others: list[str], outputs: Arrays) -> Layout:
    table = outputs[boxes]
    lead, width = table.shape[:-1], table.shape[-1]
    single = [name for name in others if _one_each(outputs[name], table) and not is_called(name, ("num", "count"))]
    floats = [name for name in single if outputs[name].dtype.kind == "f"]
    floats.sort(key=lambda n: (not is_called(n, _SCORE_WORDS), is_called(n, _LABEL_WORDS), whole_numbers(outputs[n])))
    scores = floats[0] if floats and width == 4 else None
    whole = [name for name in single if name != scores and whole_numbers(outputs[name])]
    whole.sort(key=lambda name: not is_called(name, _LABEL_WORDS))
    labels = whole[0] if whole and width < 6 else None
    rest = [name for name in others if name not in (scores, labels)]
    found = Layout(boxes, scores, labels).read(outputs)
    counts = tuple(name for name in rest if found is not None and is_count(outputs[name], found, table))
    extras = tuple(name for name in rest if name not in counts and outputs[name].shape[: len(lead)] == lead)
    return Layout(boxes, scores, labels, counts, extras)


def is_count(values: Array, found: Boxes, table: Array) -> bool:
    per_image = np.bincount(found.images, minlength=len(table) if table.ndim == 3 else 1)
    return values.dtype.kind in "iuf" and np.array_equal(values.reshape(-1), per_image)
