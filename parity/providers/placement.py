"""Telling the nodes that compute a result from those that only relabel data or work out shapes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx

from parity.graph import files, walk
from parity.providers.base import Refused

_READS_SHAPE = {"Shape", "Size"}
_PLUMBING = {
    *_READS_SHAPE,
    *("If", "Loop", "Scan"),
    *("Cast", "CastLike", "QuantizeLinear", "DequantizeLinear", "MemcpyFromHost", "MemcpyToHost"),
    *("Constant", "Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze"),
}


@dataclass(frozen=True)
class Placed:
    """A node, and the execution provider that took it."""

    provider: str
    name: str
    op: str


def _trace(graph: onnx.GraphProto, data: set[str]) -> Iterator[tuple[onnx.NodeProto, bool]]:
    """Each node, and whether it depends on an input's values rather than on constants and shapes alone."""
    data |= {value.name for value in walk.real_inputs(graph)}
    for node in graph.node:
        inner = [entry for body in walk.subgraphs(node) for entry in _trace(body, data)]
        yield from inner
        reads_data = not data.isdisjoint(node.input) or any(reads for _, reads in inner)
        if reads_data and node.op_type not in _READS_SHAPE:
            data.update(filter(None, node.output))
        yield node, reads_data


def count_cpu_fallback(graph: Path, placed: Iterable[Placed], provider: str, cpu: str) -> int:
    """How many computing nodes fell to the CPU. Raises Refused if the graph computes, and none of it on `provider`."""
    traced = list(_trace(files.load(graph).graph, set()))
    data_nodes = {node.name for node, reads_data in traced if reads_data}
    shape_nodes = {node.name for node, _ in traced} - data_nodes - {""}
    computing = [node for node in placed if node.op not in _PLUMBING and node.name not in shape_nodes]
    taken = Counter(node.provider for node in computing)
    ops = sorted({node.op_type for node, reads_data in traced if reads_data} - _PLUMBING)
    if ops and not taken[provider]:
        raise Refused(
            f"{provider} took none of the computing nodes ({', '.join(ops[:8])}{', …' if len(ops) > 8 else ''}): "
            f"they fell to {' and '.join(taken) or cpu}. Check that it supports them at this opset and precision."
        )
    return taken[cpu]
