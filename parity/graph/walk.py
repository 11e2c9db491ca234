"""Questions about a graph that onnx-ir leaves to its users. Subgraphs are included throughout."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import onnx
import onnx_ir as ir
from onnx_ir.passes import common as passes

HALVES = (ir.DataType.FLOAT16, ir.DataType.BFLOAT16)


def name(named: ir.Node | ir.Value) -> str:
    return named.name or ""


def names(values: Iterable[ir.Value | None]) -> list[str]:
    """Without the optional inputs or outputs that are left out."""
    return [value.name for value in values if value is not None and value.name]


def subgraphs(node: ir.Node) -> Iterator[ir.Graph]:
    for attribute in node.attributes.values():
        if attribute.type == ir.AttributeType.GRAPH:
            yield attribute.as_graph()
        elif attribute.type == ir.AttributeType.GRAPHS:
            yield from attribute.as_graphs()


def values(graph: ir.Graph) -> list[ir.Value]:
    found: list[ir.Value] = []
    for each in (graph, *graph.subgraphs()):
        found += [*each.inputs, *each.initializers.values(), *(value for node in each for value in node.outputs)]
    return [value for value in dict.fromkeys(found) if value.name]


def real_inputs(graph: ir.Graph) -> list[ir.Value]:
    """Old exporters list the weights among the inputs."""
    return [value for value in graph.inputs if not value.is_initializer()]


def is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.TensorType)


def reads(node: ir.Node) -> list[str]:
    """The node's inputs, and the outer values that its subgraphs use."""
    found = names(node.inputs)
    for inner in subgraphs(node):
        own = set(names(values(inner)))
        found += [each for user in inner.all_nodes() for each in names(user.inputs) if each not in own]
    return found


def needed(nodes: Sequence[ir.Node], outputs: Iterable[str]) -> tuple[list[ir.Node], set[str]]:
    """Of sorted nodes, those that the outputs depend on, and every name that is read."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(names(node.outputs)):
            kept.append(node)
            wanted.update(reads(node))
    return kept[::-1], wanted


def tensors(graph: ir.Graph) -> list[ir.TensorProtocol]:
    """The weights, and nodes' tensor attributes."""
    attributes = (each for node in graph.all_nodes() for each in node.attributes.values())
    weights = [value.const_value for value in values(graph) if value.is_initializer() and value.const_value is not None]
    return weights + [each.as_tensor() for each in attributes if each.type == ir.AttributeType.TENSOR]


def replace_tensors(graph: ir.Graph, new: Callable[[ir.TensorProtocol], ir.TensorProtocol]) -> None:
    for value in values(graph):
        if value.is_initializer() and value.const_value is not None:
            value.const_value = tensor = new(value.const_value)
            if value.dtype != tensor.dtype or not value.is_graph_input():
                value.type, value.shape = ir.TensorType(tensor.dtype), ir.Shape(tensor.shape.numpy())
    for node in graph.all_nodes():
        for key, attribute in list(node.attributes.items()):
            if attribute.type == ir.AttributeType.TENSOR:
                node.attributes[key] = ir.AttrTensor(key, new(attribute.as_tensor()))


def constants(graph: ir.Graph) -> dict[str, ir.TensorProtocol]:
    """The values that are stored in the graph, by name."""
    found: dict[str, ir.TensorProtocol] = {}
    for value in values(graph):
        node = value.producer()
        copied = found.get(names(node.inputs)[0]) if node and node.op_type == "Identity" else None
        if (tensor := ir.convenience.get_const_tensor(value) if copied is None else copied) is not None:
            found[name(value)] = tensor
    return found


def opset(model: ir.Model) -> int:
    return max(model.opset_imports.get(domain, 0) for domain in ("", "ai.onnx"))


def element_types(graph: ir.Graph) -> dict[str, ir.DataType]:
    """Of tensors, and of sequences' tensors."""
    return {name(value): value.dtype for value in values(graph) if value.dtype}


def stored_types(graph: ir.Graph) -> set[int]:
    """Every element type that the graph declares, stores or casts to."""
    casts = {node.attributes.get_int("to") for node in graph.all_nodes() if node.op_type == "Cast"}
    return {*element_types(graph).values(), *(tensor.dtype for tensor in tensors(graph)), *filter(None, casts)}


def from_proto(proto: onnx.ModelProto) -> ir.Model:
    """A weight knows its own type. The float16 converter also declares one, wrongly, for those it leaves in fp32."""
    model = ir.serde.deserialize_model(proto)
    replace_tensors(model.graph, lambda tensor: tensor)
    return model


def with_types(model: ir.Model, *, data_prop: bool = False) -> ir.Model:
    """A copy in which values have types. An operator that ONNX does not know is taken to keep its input's type."""
    typed = ir.serde.deserialize_model(onnx.shape_inference.infer_shapes(ir.to_proto(model), data_prop=data_prop))
    for node in typed.graph.all_nodes():
        unknown = [value for value in node.outputs if value.name and not value.dtype]
        known = [value.dtype for value in node.inputs if value is not None and value.dtype]
        if unknown and known:
            unknown[0].type = ir.TensorType(
                next((each for each in known if each in (ir.DataType.FLOAT, *HALVES)), known[0])
            )
    return typed


def retype(graph: ir.Graph, old: Collection[ir.DataType], new: ir.DataType) -> None:
    """Changes the declared types of values, and those that nodes ask for. Stored tensors stay as they are."""
    for value in values(graph):
        if value.dtype in old and not value.is_initializer():
            value.dtype = new
    for node in graph.all_nodes():
        for key in ("to", "dtype"):
            if key in node.attributes and node.attributes[key].value in old:
                node.attributes[key] = ir.AttrInt64(key, new.value)


def add_weight(model: ir.Model, called: str, tensor: ir.TensorProtocol) -> ir.Value:
    """Or gives the one that has this name already."""
    model.ir_version = max(model.ir_version, 4)  # Before that, each weight had to be an input too.
    if called not in model.graph.initializers:
        model.graph.register_initializer(ir.val(called, tensor.dtype, tensor.shape.numpy(), const_value=tensor))
    return model.graph.initializers[called]


def drop_weights_from_inputs(model: ir.Model) -> None:
    model.ir_version = max(model.ir_version, 4)
    passes.RemoveInitializersFromInputsPass()(model)


def prune(model: ir.Model) -> None:
    passes.RemoveUnusedNodesPass()(model)
