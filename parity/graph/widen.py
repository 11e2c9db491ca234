"""An fp16 or bf16 graph recomputed in fp32, with its rounding put back as pairs of casts.

With every node rounded, that is emulation. With some nodes left exact, it is an experiment for diagnosis.
"""

from collections.abc import Collection, Mapping

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from parity.graph import walk

# These only move or select numbers, so rounded inputs give rounded outputs.
_MOVERS = frozenset(
    ["Concat", "Expand", "Flatten", "Gather", "Identity", "MaxPool", "Relu", "Reshape", "Slice", "Split", "Squeeze",
     "Transpose", "Unsqueeze", "Where"]
)  # fmt: skip


def widen(
    model: ModelProto, exact: Collection[str] = (), originals: Mapping[str, TensorProto] | None = None
) -> ModelProto:
    """Nodes named in `exact` read unrounded values, and the `originals` of constants that have one.

    Every value keeps its name. The result uses the same weights file, and takes and returns float32.
    """
    model, originals = walk.with_types(model), originals or {}
    sequences = {info.name for info in walk.all_infos(model.graph) if info.type.HasField("sequence_type")}
    narrow = {n: kind for n, kind in walk.element_types(model).items() if kind in walk.HALVES and n not in sequences}
    walk.replace(model.graph.input, walk.real_inputs(model.graph))
    walk.retype(model, walk.HALVES, TensorProto.FLOAT)

    rounded = _read_rounded(model, exact) & narrow.keys()
    inputs = [info.name for info in model.graph.input if info.name in rounded]
    for_rounding = {name: f"{name}@rounded" for name in inputs}
    for_exact = {name: f"{name}@original" for name in originals if name in narrow}
    for node in walk.all_nodes(model.graph):
        if node.op_type != "Constant" and (exact or node.op_type not in _MOVERS):
            for_exact |= {name: f"{name}@exact" for name in node.output if name in rounded and name not in for_exact}

    for graph in walk.all_graphs(model.graph):
        nodes = _widen_initializers(graph)
        if graph is model.graph:
            nodes += [cast for name in inputs for cast in _round(name, for_rounding[name], narrow[name])]
        for node in graph.node:
            renamed = for_exact if node.name in exact else for_rounding
            node.input[:] = [renamed.get(name, name) for name in node.input]
            nodes += [node, *_widen_attributes(node)]
            for index, name in enumerate(node.output):
                if for_exact.get(name, "").endswith("@exact"):
                    node.output[index] = for_exact[name]
                    nodes += _round(for_exact[name], name, narrow[name])
        walk.replace(graph.node, nodes)
    for name in originals.keys() & narrow.keys():
        walk.add_initializer(model, f"{name}@original", originals[name])
    walk.prune(model.graph)
    return model


def _read_rounded(model: ModelProto, exact: Collection[str]) -> set[str]:
    """The values that a rounded node reads, or gives as an output."""
    outputs = {info.name for graph in walk.all_graphs(model.graph) for info in graph.output}
    nodes = [node for node in walk.all_nodes(model.graph) if node.name not in exact]
    return {name for node in nodes for name in (*node.input, *outputs.intersection(node.output))}


def _widen_initializers(graph: GraphProto) -> list[NodeProto]:
    casts = []
    for tensor in graph.initializer:
        if tensor.data_type in walk.HALVES:
            casts.append(_cast(f"{tensor.name}@stored", tensor.name, TensorProto.FLOAT))
            tensor.name = casts[-1].input[0]
    return casts


def _widen_attributes(node: NodeProto) -> list[NodeProto]:
    for attribute in node.attribute:
        if attribute.type == attribute.TENSOR and attribute.t.data_type in walk.HALVES:
            if node.op_type == "Constant":
                name, node.output[0] = node.output[0], f"{node.output[0]}@stored"
                return [_cast(node.output[0], name, TensorProto.FLOAT)]
            attribute.t.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(attribute.t).astype(np.float32)))
    return []


def _round(source: str, result: str, kind: int) -> list[NodeProto]:
    return [_cast(source, f"{result}@narrow", kind), _cast(f"{result}@narrow", result, TensorProto.FLOAT)]


def _cast(source: str, result: str, kind: int) -> NodeProto:
    return helper.make_node("Cast", [source], [result], name=f"{result}@cast", to=kind)
