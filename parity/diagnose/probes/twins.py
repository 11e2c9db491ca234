"""Beside each place at which a graph quantises, the same value computed without that.

It reads Q/DQ, dynamic int8 and `MatMulNBits`. The fp32 weights are found by value, so the graph may be anyone's.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx_ir as ir

from parity.core.arrays import Array
from parity.graph import files, origins, walk

_ACTIVATION_CEILINGS = (1.0, 6.0)
_FINGERPRINT = 512
_FLOAT_OPS = {"MatMulInteger": "MatMul", "ConvInteger": "Conv"}


@dataclass(frozen=True)
class Site:
    owner: ir.Node
    """The node that must stay in fp32 for this to go away. Of the fp32 graph, where it is known there."""
    quantised: ir.Value
    exact: ir.Value
    readers: list[ir.Node]
    """Those that it concerns. With none, it is an output of the graph."""
    weights: int = 0
    held: tuple[float, float, float] | None = None
    """With a fixed scale: the lowest and highest values that it can hold, and its step."""


class Twins:
    """Adds the exact values to the model. Nothing reads them until `reroute` is called."""

    def __init__(self, model: ir.Model, fp32: ir.Model | None, folder: Path) -> None:
        self._model, self._folder, self._numbers = model, folder, itertools.count()
        self._constants = walk.constants(model.graph)
        self._wide = walk.constants(fp32.graph) if fp32 else {}
        self._readers = {name: node for node in (fp32.graph if fp32 else ()) for name in walk.names(node.inputs)}
        self._fingerprint = functools.cache(self._fingerprint_of)
        self._shadows: dict[ir.Node, list[ir.Node]] = defaultdict(list)
        self.sites = [site for node in list(model.graph) for site in self._sites(node)]

    def add(self, op: str, *inputs: ir.Value | None, **attributes: ir.Attr | int) -> ir.Value:
        name = f"twin@{next(self._numbers)}"
        self._model.graph.append(node := ir.node(op, inputs, attributes, outputs=[ir.val(name)], name=name))
        return node.outputs[0]

    def _beside(self, node: ir.Node, op: str, *others: ir.Value, **attributes: ir.Attr) -> ir.Value:
        """A new node whose first input is, and stays, the same as this node's."""
        value = self.add(op, node.inputs[0], *others, **attributes)
        self._shadows[node].append(self._model.graph[-1])
        return value

    def reroute(self, site: Site, value: ir.Value) -> None:
        for node in (each for reader in site.readers for each in (reader, *self._shadows[reader])):
            for index in (index for index, each in enumerate(node.inputs) if each is site.quantised):
                node.replace_input_with(index, value)
        outputs = self._model.graph.outputs
        for index in [] if site.readers else [index for index, each in enumerate(outputs) if each is site.quantised]:
            name, site.quantised.name = site.quantised.name, f"{site.quantised.name}@quantised"
            outputs[index] = result = self.add("Identity", value)
            result.name, result.type = name, site.quantised.type

    def _sites(self, node: ir.Node) -> Iterator[Site]:
        first = node.inputs[0].producer() if node.inputs and node.inputs[0] else None
        if node.op_type == "DequantizeLinear" and first and first.op_type == "QuantizeLinear":
            yield from self._activation(first, node)
        elif node.op_type == "DequantizeLinear":
            yield from self._stored(node, first if first and first.op_type == "Gather" else None)
        elif node.op_type in _FLOAT_OPS and first and first.op_type == "DynamicQuantizeLinear":
            yield from self._integer_product(node, first)
        elif node.op_type == "DynamicQuantizeMatMul" and (weight := self._dequantised(*_padded(node, 4)[1:], axis=-1)):
            yield from self._product(node, node, *weight, node.outputs[0], _padded(node, 5)[4])
        elif node.op_type == "MatMulNBits" and (weight := self._unpacked(node)):
            yield from self._product(node, node, *weight, node.outputs[0], _padded(node, 6)[5])

    def _activation(self, quantize: ir.Node, dequantize: ir.Node) -> Iterator[Site]:
        """It is its maker's if that computes in integers, and else each reader's."""
        exact, value, held = self._beside(quantize, "Identity"), dequantize.outputs[0], self._held(quantize)
        maker = quantize.inputs[0].producer() if quantize.inputs[0] else None
        if held and held[0] == 0:  # The quantiser drops a ReLU or a ReLU6, and lets the range do its work.
            exact = self.add("Relu", exact)
            for ceiling in (each for each in _ACTIVATION_CEILINGS if abs(held[1] - each) < 1e-3):
                top = walk.add_weight(self._model, f"twin@top{ceiling}", ir.tensor(np.array(ceiling, np.float32)))
                exact = self.add("Min", exact, top)
        is_quantised = maker and any(each.op_type == "DequantizeLinear" for each in maker.predecessors())
        for reader in value.consumers():
            yield Site(maker if maker and is_quantised else reader, value, exact, [reader], held=held)
        if value.is_graph_output():
            yield Site(maker or dequantize, value, exact, [], held=held)

    def _stored(self, node: ir.Node, lookup: ir.Node | None) -> Iterator[Site]:
        _, scale, zero = _padded(node, 3)
        axis, block = node.attributes.get_int("axis", 1), node.attributes.get_int("block_size", 0)
        weight = self._dequantised((lookup or node).inputs[0], scale, zero, axis=axis, block=block)
        if weight and (found := self._original(*weight)):
            exact = self.add("Gather", found[0], lookup.inputs[1], **lookup.attributes) if lookup else found[0]
            for readers in _uses(node.outputs[0]):
                owner = found[1] if lookup or not readers else readers[0]
                yield Site(owner, node.outputs[0], exact, readers, weight[0].size)

    def _integer_product(self, node: ir.Node, quantize: ir.Node) -> Iterator[Site]:
        """Its result is cast, and multiplied by the product of both scales."""
        for scaled in (each for cast in node.successors() for each in cast.successors() if each.op_type == "Mul"):
            factors = (value for each in scaled.predecessors() if each.op_type == "Mul" for value in each.inputs)
            scale = next((value for value in factors if value and value.name in self._constants), None)
            axis = 0 if node.op_type == "ConvInteger" else -1
            if weight := self._dequantised(node.inputs[1], scale, _padded(node, 4)[3], axis=axis):
                yield from self._product(node, quantize, *weight, scaled.outputs[0], None)

    def _product(
        self, node: ir.Node, first: ir.Node, weight: Array, step: float, result: ir.Value, bias: ir.Value | None
    ) -> Iterator[Site]:
        """`first` is the node that reads its input as floats."""
        if found := self._original(weight, step):
            attributes = node.attributes if node.op_type == "ConvInteger" else {}
            exact = self._beside(first, _FLOAT_OPS.get(node.op_type, "MatMul"), found[0], **attributes)
            exact = self.add("Add", exact, bias) if bias else exact
            for number, readers in enumerate(_uses(result)):
                yield Site(found[1], result, exact, readers, 0 if number else weight.size)

    def _array(self, value: ir.Value | None) -> Array | None:
        tensor = self._constants.get(walk.name(value)) if value else None
        return None if tensor is None else files.array_of(tensor, self._folder)

    def _dequantised(
        self, stored: ir.Value | None, scale: ir.Value | None, zero: ir.Value | None, *, axis: int, block: int = 0
    ) -> tuple[Array, float] | None:
        """A weight as floats, and its typical step."""
        levels, steps, offsets = map(self._array, (stored, scale, zero))
        if levels is None or steps is None or levels.ndim < 2:
            return None

        def spread(values: Array) -> Array:
            if block:
                return values.astype(np.float32).repeat(block, axis).take(range(levels.shape[axis]), axis)
            return values.astype(np.float32).reshape(
                [-1 if at == axis % levels.ndim else 1 for at in range(levels.ndim)]
            )

        centred = levels.astype(np.float32) - (0 if offsets is None else spread(offsets))
        return centred * spread(steps), float(np.sqrt(np.square(steps, dtype=np.float64).mean()))

    def _unpacked(self, node: ir.Node) -> tuple[Array, float] | None:
        packed, steps, offsets = map(self._array, _padded(node, 4)[1:])
        rows, columns, bits, block = (node.attributes.get_int(key, 4) for key in ("K", "N", "bits", "block_size"))
        if packed is None or steps is None:
            return None

        def numbers(data: Array) -> Array:
            parts = data.reshape(columns, -1, 1) >> np.arange(0, 8, bits, dtype=np.uint8) & (2**bits - 1)
            return np.asarray(parts.reshape(columns, -1), np.float32)

        steps = steps.reshape(columns, -1, 1).astype(np.float32)
        if offsets is None:
            offsets = np.full(steps.shape, 2.0 ** (bits - 1), np.float32)
        centres = numbers(offsets)[:, : steps.shape[1]] if offsets.dtype == np.uint8 else offsets
        weight = (numbers(packed).reshape(columns, -1, block) - centres.reshape(steps.shape)) * steps
        return weight.reshape(columns, -1)[:, :rows].T, float(np.sqrt(np.square(steps).mean()))

    def _original(self, weight: Array, step: float) -> tuple[ir.Value, ir.Node] | None:
        """The fp32 weight that rounds to this one, as it is or transposed, and the node that reads it there."""
        ours = _sampled(weight)
        distances = {
            (name, turned): float(np.sqrt(np.square(self._fingerprint(name, turned) - ours).mean()))
            for name, tensor in self._wide.items()
            for turned in (False, True)[: 1 + (weight.ndim == 2)]
            if name in self._readers and tensor.dtype == ir.DataType.FLOAT
            if tensor.shape.numpy() == weight.shape[:: -1 if turned else 1]
        }
        if not (near := [each for each, distance in distances.items() if distance <= step]):
            return None
        # Tied weights are there twice, once each way round.
        name, turned = min(near, key=distances.__getitem__)
        value = walk.add_weight(self._model, f"{name}@original", self._wide[name])
        return self.add("Transpose", value) if turned else value, self._readers[name]

    def _fingerprint_of(self, name: str, turned: bool) -> Array:
        array = files.array_of(self._wide[name], self._folder)
        return _sampled(array.T if turned else array)

    def _held(self, quantize: ir.Node) -> tuple[float, float, float] | None:
        scale, zero = map(self._array, _padded(quantize, 3)[1:])
        if scale is None or zero is None or scale.size > 1 or zero.dtype.kind not in "iu":
            return None
        limits, step = np.iinfo(zero.dtype), float(scale.item())
        return (limits.min - int(zero.item())) * step, (limits.max - int(zero.item())) * step, step


def unread(model: ir.Model, sites: list[Site], fp32: Mapping[str, ir.Node]) -> list[ir.Node]:
    """The nodes that compute in integers in some other form, such as a quantised LSTM."""
    owners = {site.owner for site in sites}
    marks = ("QLinear", "QGemm", "QAttention", "Integer", "NBits", "QuantizeLSTM", "QuantizeMatMul")
    found = (node for node in model.graph.all_nodes() if any(mark in node.op_type for mark in marks))
    covered = {node for site in sites for node in _makers(site.quantised)}
    return [
        each
        for node in found
        if node not in covered and (each := origins.named_after(node, fp32) or node) not in owners
    ]


def _makers(value: ir.Value, depth: int = 3) -> Iterator[ir.Node]:
    if depth and (node := value.producer()):
        yield node
        for each in filter(None, node.inputs if node.op_type in ("Mul", "Cast") else ()):
            yield from _makers(each, depth - 1)


def _uses(value: ir.Value) -> list[list[ir.Node]]:
    return [[reader] for reader in value.consumers()] + [[]] * value.is_graph_output()


def _padded(node: ir.Node, count: int) -> list[ir.Value | None]:
    return [*node.inputs, *[None] * count][:count]


def _sampled(array: Array) -> Array:
    places = np.random.default_rng(0).integers(math.prod(array.shape), size=_FINGERPRINT)
    return np.asarray(array[np.unravel_index(places, array.shape)], np.float64)
