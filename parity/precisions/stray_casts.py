"""The float16 converter puts every cast in the main graph, even one whose input exists only in a branch or a loop.

That is no valid graph, so it is mended as a protobuf, before onnx-ir reads it.
"""

from collections.abc import Collection, Iterator

from onnx import AttributeProto, GraphProto, ModelProto


def with_casts_in_their_graphs(model: ModelProto, own_nodes: Collection[str]) -> ModelProto:
    casts = [node for node in model.graph.node if node.name not in own_nodes]
    for graph in list(_inner_graphs(model.graph)):
        inside = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
        inside.update(name for node in graph.node for name in node.output)
        while strays := [cast for cast in casts if cast.input[0] in inside and cast.output[0] not in inside]:
            graph.node.extend(strays)
            for cast in strays:
                inside.add(cast.output[0])
                casts.remove(cast)
                model.graph.node.remove(cast)
    return model


def _inner_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    for attribute in (each for node in graph.node for each in node.attribute if each.type == AttributeProto.GRAPH):
        yield from _inner_graphs(attribute.g)
        yield attribute.g
