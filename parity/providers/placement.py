"""Where a graph's computing nodes ran, and in which types. Relabelling data and working out shapes do not count."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx_ir as ir

from parity.core.words import counted, few, listed
from parity.graph import files, walk

_READS_SHAPE = {"Shape", "Size"}
_PLUMBING = {
    *_READS_SHAPE,
    *("If", "Loop", "Scan"),
    *("Cast", "CastLike", "QuantizeLinear", "DequantizeLinear", "MemcpyFromHost", "MemcpyToHost"),
    *("Constant", "Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze"),
}
_FLOATS: dict[ir.DataType, str] = {
    ir.DataType.FLOAT: "fp32",
    ir.DataType.FLOAT16: "fp16",
    ir.DataType.BFLOAT16: "bf16",
    ir.DataType.DOUBLE: "fp64",
}
_SHARE_WORTH_A_WARNING = 0.1
_HEAVY = re.compile("Conv|MatMul|Gemm|Einsum|Attention|LSTM|GRU|RNN").search
"""One of these can be most of a model."""


@dataclass(frozen=True)
class Placed:
    """A node, and the execution provider that took it."""

    provider: str
    name: str
    op: str


class Computation:
    """The nodes of a graph that compute from its inputs' values."""

    def __init__(self, graph: Path) -> None:
        model = walk.with_types(files.load(graph))
        traced = list(_trace(model.graph, set()))
        self._types = walk.element_types(model.graph)
        self._nodes = [node for node, reads_data in traced if reads_data and node.op_type not in _PLUMBING]
        data_nodes = {walk.name(node) for node, reads_data in traced if reads_data}
        self._shape_nodes = {walk.name(node) for node, _ in traced} - data_nodes - {""}

    def among(self, placed: Iterable[Placed]) -> list[Placed]:
        """By what they are not, as a runtime's passes rename nodes and add some."""
        return [node for node in placed if node.op not in _PLUMBING and node.name not in self._shape_nodes]

    def ops(self) -> list[str]:
        return sorted({node.op_type for node in self._nodes})

    def types(self, widened: Collection[str] = ()) -> dict[str, int]:
        """How many compute in each type. The nodes named in `widened` compute halves in fp32, as the CPU does."""
        return dict(Counter(self._type(node, walk.name(node) in widened) for node in self._nodes))

    def _type(self, node: ir.Node, widened: bool) -> str:
        kinds = [self._types[name] for name in walk.names([*node.outputs, *node.inputs]) if name in self._types]
        kind = next((kind for kind in kinds if kind in _FLOATS), kinds[0] if kinds else ir.DataType.UNDEFINED)
        return "fp32" if widened and kind in walk.HALVES else _FLOATS.get(kind, kind.name.lower())


def _trace(graph: ir.Graph, data: set[str]) -> Iterator[tuple[ir.Node, bool]]:
    """Each node, and whether it depends on an input's values rather than on constants and shapes alone."""
    data |= set(walk.names(walk.real_inputs(graph)))
    for node in graph:
        inner = [entry for body in walk.subgraphs(node) for entry in _trace(body, data)]
        yield from inner
        reads_data = not data.isdisjoint(walk.names(node.inputs)) or any(reads for _, reads in inner)
        if reads_data and node.op_type not in _READS_SHAPE:
            data.update(walk.names(node.outputs))
        yield node, reads_data


def none_taken(computation: Computation, computing: list[Placed], provider: str) -> str | None:
    """Why this is no run on the provider, if the graph computes and none of it does so there."""
    takers = dict.fromkeys(node.provider for node in computing)
    if not computation.ops() or provider in takers:
        return None
    return (
        f"{provider} took none of the computing nodes ({few(computation.ops(), 8)}): they fell to "
        f"{' and '.join(takers) or 'the CPU'}. Check that it supports them at this opset and precision."
    )


def split_warning(computing: list[Placed], provider: str) -> str | None:
    others = [node for node in computing if node.provider != provider]
    if len(others) <= _SHARE_WORTH_A_WARNING * len(computing) and not any(_HEAVY(node.op) for node in others):
        return None
    shares = listed(f"{name} ran {count:,}" for name, count in Counter(node.provider for node in others).most_common())
    ops = few((op for op, _ in Counter(node.op for node in others).most_common()), 4)
    return (
        f"{provider} took only {len(computing) - len(others):,} of {counted(len(computing), 'computing node')}: "
        f"{shares} ({ops}), and this cell says nothing of how it would compute those."
    )
