"""Faults to plant in one sample's outputs, or in a graph. Most are small and local, as those are the ones that hide."""

from collections.abc import Callable, Iterator

import numpy as np
from onnx import ModelProto, numpy_helper
from scipy.ndimage import label as connected

from parity.core.arrays import Array, Arrays

Random = np.random.Generator
Planted = Iterator[tuple[str, Array]]


def _changed(values: Array, where: object, new: object) -> Array:
    copy = values.copy()
    copy[where] = new  # type: ignore[index]
    return copy


def _in_rows(values: Array, random: Random) -> Planted:
    if values.ndim == 4:
        return ((name, np.moveaxis(each, -1, 1)) for name, each in _row_faults(np.moveaxis(values, 1, -1), random))
    return _row_faults(values, random)


def _row_faults(values: Array, random: Random) -> Planted:
    at, other = (tuple(random.integers(values.shape[:-1])) for _ in range(2))
    row = values[at]
    best, rival, second = int(row.argmax()), int(random.integers(len(row))), int(np.argsort(row)[-2])
    yield "one row is flat", _changed(values, at, row.mean())
    yield "one row is shuffled", _changed(values, at, random.permutation(row))
    yield "one row is another's", _changed(values, at, values[other])
    yield "one row is shifted by one", _changed(values, at, np.roll(row, 1))
    yield "one row is noisy", _changed(values, at, row + row.std() * random.normal(size=len(row)))
    yield "the best swaps with any", _changed(values, (*at, [best, rival]), row[[rival, best]])
    yield "the best swaps with the second", _changed(values, (*at, [best, second]), row[[second, best]])
    yield "one column is lost", _changed(values, (..., best), values.min())


def _in_ranking(values: Array, random: Random) -> Planted:
    at = int(random.integers(len(values)))
    yield "one list is reversed", _changed(values, at, values[at, ::-1])
    yield "one list is off by one", _changed(values, at, values[at] + 1)
    yield "one list is another's", _changed(values, at, values[at - 1])
    yield "the best is lost", _changed(values, (at, 0), values[at].max() + 1)


def _in_labels(labels: Array, random: Random) -> Planted:
    regions, count = connected(labels > 0)
    sizes = np.bincount(regions.reshape(-1))[1:]
    smallest, chosen = regions == 1 + np.where(sizes < 16, 1e9, sizes).argmin(), regions == 1 + random.integers(count)
    y, x = random.integers(labels.shape[-1] - 5, size=2)
    patch = np.s_[:, y : y + 5, x : x + 5]
    yield "the smallest object is gone", _changed(labels, smallest, 0)
    yield "one object has another class", _changed(labels, chosen, labels[chosen] % 3 + 1)
    yield "a patch appears", _changed(labels, patch, labels[patch] % 3 + 1)
    yield "shifted by three pixels", np.roll(labels, 3, axis=-1)
    yield "the edge is cut off", _changed(labels, np.s_[..., :8], 0)
    yield "blank", labels * 0


def _in_mask(logits: Array, random: Random) -> Planted:
    """The same faults, by the least change of the logits that makes them."""
    labels = logits.argmax(1)
    for name, wrong in _in_labels(labels, random):
        chosen = np.arange(logits.shape[1])[:, None, None] == wrong[:, None]
        yield name, np.where(chosen & (wrong != labels)[:, None], logits.max(1, keepdims=True) + 0.01, logits)


def _in_raw(values: Array, random: Random) -> Planted:
    best, column = int(values[:, 4:].max(1).argmax()), 4 + int(random.integers(values.shape[1] - 4))
    yield "the best score is lost", _changed(values, np.s_[best, 4:], 0.01)
    yield "one class is lost", _changed(values, np.s_[:, column], 0)
    yield "a false score", _changed(values, (random.integers(len(values)), column), 0.9)
    yield "all scores are halved", _changed(values, np.s_[:, 4:], values[:, 4:] / 2)
    yield "the best box moves", _changed(values, np.s_[best, :4], values[best, :4] + np.ptp(values[best, :4:2]) / 2)


def _in_boxes(outputs: Arrays, random: Random) -> Iterator[tuple[str, Arrays]]:
    boxes, scores, labels = outputs["boxes"], outputs["scores"], outputs["labels"]
    at, third = int(random.integers(len(boxes))), (boxes[:, 2:] - boxes[:, :2]).max(1) / 3
    for name, gone in (("best", 0), ("weakest", -1), ("any", at)):
        yield f"the {name} box is gone", {key: np.delete(each, gone, axis=0) for key, each in outputs.items()}
    yield "one box is doubled", {key: np.insert(each, at, each[at], axis=0) for key, each in outputs.items()}
    yield "one box moves by a third", {**outputs, "boxes": _changed(boxes, np.s_[at, ::2], boxes[at, ::2] + third[at])}
    yield "one score collapses", {**outputs, "scores": _changed(scores, at, 0.01)}
    yield "one score is halved", {**outputs, "scores": _changed(scores, at, scores[at] / 2)}
    yield "one label changes", {**outputs, "labels": _changed(labels, at, labels[at] + 1)}


_IN_ONE_OUTPUT: dict[str, Callable[[Array, Random], Planted]] = {
    "classes": _in_rows,
    "vectors": _in_rows,
    "ranking": _in_ranking,
    "labels": _in_labels,
    "mask": _in_mask,
    "raw": _in_raw,
}


def in_outputs(kind: str, outputs: Arrays, random: Random) -> Iterator[tuple[str, Arrays]]:
    if kind == "boxes":
        yield from _in_boxes(outputs, random)
        return
    first = next(iter(outputs))
    for name, values in _IN_ONE_OUTPUT[kind](outputs[first], random):
        yield name, {**outputs, first: values.astype(outputs[first].dtype)}


_MISTAKEN_OPERATORS = {"Relu": "Abs", "Add": "Sub", "Mul": "Add", "Erf": "Tanh", "Sigmoid": "Tanh"}


def in_graph(model: ModelProto, random: Random) -> str:
    """Changes one operator or one tensor of weights, and says which."""
    nodes = [node for node in model.graph.node if node.op_type in _MISTAKEN_OPERATORS]
    if nodes and random.random() < 0.3:
        node = nodes[random.integers(len(nodes))]
        node.op_type = _MISTAKEN_OPERATORS[node.op_type]
        return f"{node.name} is {node.op_type}"
    weights = [tensor for tensor in model.graph.initializer if len(tensor.dims) > 1 and np.prod(tensor.dims) >= 32]
    tensor = weights[random.integers(len(weights))]
    values = numpy_helper.to_array(tensor)
    ways: dict[str, Callable[[], Array]] = {
        "is mirrored": lambda: values[..., ::-1],
        "loses an eighth of its rows": lambda: _changed(values, np.s_[: len(values) // 8 + 1], 0),
        "has two rows swapped": lambda: _changed(values, [0, -1], values[[-1, 0]]),
        "is halved": lambda: values / 2,
    }
    way = list(ways)[random.integers(len(ways))]
    tensor.CopyFrom(numpy_helper.from_array(np.ascontiguousarray(ways[way]()).astype(values.dtype), tensor.name))
    return f"{tensor.name} {way}"
