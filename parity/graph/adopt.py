"""Taking in an exported file: a private copy that computes the same, with every node named and traced to its origin."""

from collections.abc import Callable, Mapping
from pathlib import Path

import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

from parity.core.failures import Failure
from parity.core.precisions import Format
from parity.graph import files, origins
from parity.graph.info import GraphInfo
from parity.graph.walk import all_graphs, all_infos, all_nodes, all_tensors, defined, sort_nodes, tensor_type

_QUANTISED = ("QuantizeLinear", "QLinear", "Integer", "NBits", "DynamicQuantize")


def read(path: Path) -> ModelProto:
    try:
        model = files.load(path)
    except DecodeError:
        model = None
    if model is None or not model.graph.output:
        raise Failure(f"`{path.name}` is not an ONNX model, or is damaged. Export it again.")
    return model


def adopt(path: Path, folder: Path, modules: Mapping[str, str | None], home: Path, wrapper: str = "") -> GraphInfo:
    """`wrapper` is the attribute under which our own exporters hold the model; it is taken out of all names."""
    model = read(path)
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    sort_nodes(model.graph)
    origins.annotate(model, modules, home)
    if wrapper:
        _rename(model, lambda name: name.replace(f"/{wrapper}/", "/").replace(f"{wrapper}.", ""))
    _name_nodes(model)
    files.move_weights(model, path.parent, folder)
    return stored(model, folder)


def stored(model: ModelProto, folder: Path) -> GraphInfo:
    return GraphInfo(files.save(model, folder).name, files.data_files(model), native_precision(model))


def native_precision(model: ModelProto) -> Format:
    nodes = list(all_nodes(model.graph))
    if any(mark in node.op_type for node in nodes for mark in _QUANTISED):
        return "int8"
    types = {tensor_type(info).elem_type for info in all_infos(model.graph)}
    types |= {tensor.data_type for _, tensor in all_tensors(model.graph)}
    types |= {attribute.i for node in nodes for attribute in node.attribute if attribute.name == "to"}
    if TensorProto.BFLOAT16 in types:
        return "bf16"
    return "fp16" if TensorProto.FLOAT16 in types else "fp32"


def _rename(model: ModelProto, shorter: Callable[[str], str]) -> None:
    taken = {name for graph in all_graphs(model.graph) for name in defined(graph)}
    new = {name: shorter(name) for name in taken if shorter(name) not in taken}
    for graph in all_graphs(model.graph):
        for info in (*graph.input, *graph.output, *graph.value_info):
            info.name = new.get(info.name, info.name)
        for tensor in graph.initializer:
            tensor.name = new.get(tensor.name, tensor.name)
        for node in graph.node:
            node.name = shorter(node.name)
            node.input[:] = [new.get(name, name) for name in node.input]
            node.output[:] = [new.get(name, name) for name in node.output]


def _name_nodes(model: ModelProto) -> None:
    taken: set[str] = set()
    for number, node in enumerate(all_nodes(model.graph)):
        while not node.name or node.name in taken:
            node.name = f"{node.name or node.op_type}_{number}"
        taken.add(node.name)
