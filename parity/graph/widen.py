"""An fp16 or bf16 graph recomputed in fp32, with its rounding put back as pairs of casts.

With every node rounded, that is emulation. With some nodes left exact, it is an experiment for diagnosis.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import onnx_ir as ir

from parity.graph import walk

Uses = Iterable[tuple[ir.Node, int]]
_WIDE = ir.DataType.FLOAT
# These only move or select numbers, so rounded inputs give rounded outputs.
_MOVERS = frozenset(
    ["Concat", "Expand", "Flatten", "Gather", "Identity", "MaxPool", "Relu", "Reshape", "Slice", "Split", "Squeeze",
     "Transpose", "Unsqueeze", "Where"]
)  # fmt: skip


def widen(
    model: ir.Model, exact: Collection[str] = (), originals: Mapping[str, ir.TensorProtocol] | None = None
) -> ir.Model:
    """Nodes named in `exact` read unrounded values, and the `originals` of constants that have one.

    Every value keeps its name. The result uses the same weights file, and takes and returns float32.
    """
    model, originals = walk.with_types(model), originals or {}
    walk.drop_weights_from_inputs(model)
    narrow = {
        each: each.dtype for each in walk.values(model.graph) if each.dtype in walk.HALVES and walk.is_tensor(each)
    }
    walk.retype(model.graph, walk.HALVES, _WIDE)
    for value, kind in narrow.items():
        assert kind is not None
        name, node = walk.name(value), value.producer()
        rounding = [use for use in value.uses() if use.node.name not in exact]
        if name in originals:
            original = walk.add_weight(model, f"{name}@original", originals[name])
            _reroute([use for use in value.uses() if use.node.name in exact], original)
        if value.is_initializer() or (node and node.op_type == "Constant"):
            value.dtype = kind
            _succeed(value, "stored", [_WIDE], value.uses())
        elif not node:
            if value.graph is model.graph and rounding:
                _reroute(rounding, _casts(value, [kind, _WIDE], f"{name}@rounded"))
        elif (rounding or (value.is_graph_output() and node.name not in exact)) and (
            exact or node.op_type not in _MOVERS
        ):
            _succeed(value, "exact", [kind, _WIDE], rounding)
    for node in model.graph.all_nodes():
        fill = node.attributes.get_tensor("value") if node.op_type == "ConstantOfShape" else None
        if fill is not None and fill.dtype in walk.HALVES:
            node.attributes["value"] = ir.AttrTensor("value", ir.tensor(fill.numpy().astype(np.float32)))
    walk.prune(model)
    return model


def _succeed(value: ir.Value, role: str, kinds: Sequence[ir.DataType], uses: Uses) -> None:
    """Casts the value, and gives the result its name, these of its uses and its place among the outputs."""
    name, graph = walk.name(value), value.graph
    assert graph is not None
    value.name = f"{name}@{role}"
    result = _casts(value, kinds, name)
    _reroute(uses, result)
    for index, output in enumerate(list(graph.outputs) if value.is_graph_output() else ()):
        if output is value:
            graph.outputs[index] = result


def _casts(value: ir.Value, kinds: Sequence[ir.DataType], name: str) -> ir.Value:
    """One after another, straight behind the value."""
    graph, producer, nodes = value.graph, value.producer(), []
    assert graph is not None
    for kind in kinds:
        result = ir.val(name if kind == _WIDE else f"{name}@narrow", kind, value.shape)
        nodes.append(ir.node("Cast", [value], {"to": kind.value}, outputs=[result], name=f"{result.name}@cast"))
        value = result
    if producer:
        graph.insert_after(producer, nodes)
    elif len(graph):
        graph.insert_before(graph[0], nodes)
    else:
        graph.extend(nodes)
    return value


def _reroute(uses: Uses, new: ir.Value) -> None:
    for node, index in uses:
        node.replace_input_with(index, new)
