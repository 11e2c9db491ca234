"""Questions about a graph's structure, and the two tidying steps that surgery needs."""

import graphlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

HALVES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.type == onnx.AttributeProto.GRAPH:
            yield attribute.g
        yield from attribute.graphs


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    """Innermost first, so that a caller may rebuild each graph's node list as it goes."""
    for node in graph.node:
        for inner in subgraphs(node):
            yield from all_graphs(inner)
    yield graph


def all_nodes(graph: GraphProto) -> Iterator[NodeProto]:
    return (node for each in all_graphs(graph) for node in each.node)


def all_tensors(graph: GraphProto) -> Iterator[tuple[str, TensorProto]]:
    """Initializers and nodes' tensor attributes, each with the name of the value that it gives."""
    for each in all_graphs(graph):
        yield from ((tensor.name, tensor) for tensor in each.initializer)
        for node in each.node:
            yield from ((node.output[0], each.t) for each in node.attribute if each.type == each.TENSOR)


def constants(graph: GraphProto) -> dict[str, TensorProto]:
    """The values that are stored in the graph, by name."""
    found = {tensor.name: tensor for each in all_graphs(graph) for tensor in each.initializer}
    for node in all_nodes(graph):
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            found[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in found:
            found[node.output[0]] = found[node.input[0]]
    return found


def all_infos(graph: GraphProto) -> Iterator[ValueInfoProto]:
    return (info for each in all_graphs(graph) for info in (*each.input, *each.value_info, *each.output))


def tensor_type(info: ValueInfoProto) -> Any:
    """The type of a tensor, or of a sequence's tensors."""
    return (info.type.sequence_type.elem_type if info.type.HasField("sequence_type") else info.type).tensor_type


def defined(graph: GraphProto) -> set[str]:
    named = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
    return named | {name for node in graph.node for name in node.output}


def reads(node: NodeProto) -> list[str]:
    """The node's inputs, and the outer values that its subgraphs use."""
    names = [name for name in node.input if name]
    for inner in subgraphs(node):
        own = defined(inner)
        used = [name for each in inner.node for name in reads(each)] + [info.name for info in inner.output]
        names += [name for name in used if name not in own]
    return names


def real_inputs(graph: GraphProto) -> list[ValueInfoProto]:
    """Old exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in graph.initializer}
    return [info for info in graph.input if info.name not in weights]


def opset(model: ModelProto) -> int:
    return max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=0)


def with_types(model: ModelProto) -> ModelProto:
    """A copy in which values have types. An operator that ONNX does not know is taken to keep its input's type."""
    drop_types_of_weights(model)
    typed = onnx.shape_inference.infer_shapes(model)
    types = element_types(typed)
    for graph in reversed(list(all_graphs(typed.graph))):
        for node in graph.node:
            unknown = [name for name in node.output if name and name not in types]
            if unknown and (known := next((types[name] for name in node.input if name in types), None)):
                floats = [types[name] for name in node.input if types.get(name) in (TensorProto.FLOAT, *HALVES)]
                types[unknown[0]] = floats[0] if floats else known
                graph.value_info.append(onnx.helper.make_tensor_value_info(unknown[0], types[unknown[0]], None))
    return typed


def drop_types_of_weights(model: ModelProto) -> None:
    """A weight knows its own type. The float16 converter also declares one, wrongly, for those it leaves in fp32."""
    for graph in all_graphs(model.graph):
        weights = {tensor.name for tensor in graph.initializer}
        if any(info.name in weights for info in graph.value_info):
            replace(graph.value_info, [info for info in graph.value_info if info.name not in weights])


def element_types(model: ModelProto) -> dict[str, int]:
    types = {info.name: tensor_type(info).elem_type for info in all_infos(model.graph) if tensor_type(info).elem_type}
    return types | {name: tensor.data_type for name, tensor in all_tensors(model.graph)}


def retype(model: ModelProto, old: Collection[int], new: int) -> None:
    """Changes the declared types of values, and those that nodes ask for. Stored tensors stay as they are."""
    for info in all_infos(model.graph):
        if tensor_type(info).elem_type in old:
            tensor_type(info).elem_type = new
    for node in all_nodes(model.graph):
        for attribute in node.attribute:
            if attribute.name in ("to", "dtype") and attribute.i in old:
                attribute.i = new


def add_initializer(model: ModelProto, name: str, tensor: TensorProto) -> None:
    model.ir_version = max(model.ir_version, 4)  # Before that, each weight had to be an input too.
    model.graph.initializer.append(tensor)
    model.graph.initializer[-1].name = name


def replace(field: Any, items: Iterable[Any]) -> None:
    """Sets a repeated field. The items are copied, so references to the old ones go stale."""
    items = list(items)
    del field[:]
    field.extend(items)


def sort_nodes(graph: GraphProto) -> None:
    """Puts producers before consumers, and otherwise keeps the order as far as it can."""
    for each in all_graphs(graph):
        producers = {name: index for index, node in enumerate(each.node) for name in node.output}
        needs = [[producers[name] for name in reads(node) if name in producers] for node in each.node]
        if all(earlier < index for index, need in enumerate(needs) for earlier in need):
            continue
        order: dict[int, None] = {}
        for start in range(len(needs)):
            path = [start]
            while path:
                waiting = next((need for need in needs[path[-1]] if need not in order), None)
                if waiting is None:
                    order[path.pop()] = None
                elif len(path) > len(needs):
                    raise graphlib.CycleError("the graph has a cycle")
                else:
                    path.append(waiting)
        replace(each.node, [each.node[index] for index in order])


def needed(nodes: Sequence[NodeProto], outputs: Iterable[str]) -> tuple[list[NodeProto], set[str]]:
    """Of sorted nodes, those that the outputs depend on, and every name that is read."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.output):
            kept.append(node)
            wanted.update(reads(node))
    return kept[::-1], wanted


def prune(graph: GraphProto) -> None:
    """Drops the nodes, weights and type entries that no output depends on."""
    for each in all_graphs(graph):
        nodes, wanted = needed(each.node, (info.name for info in each.output))
        wanted.update(info.name for info in each.input)
        replace(each.node, nodes)
        replace(each.initializer, [tensor for tensor in each.initializer if tensor.name in wanted])
        present = defined(each)
        replace(each.value_info, [info for info in each.value_info if info.name in present])
