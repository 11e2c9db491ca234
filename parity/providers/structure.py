"""Looking at a graph without loading its external weights."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

from parity.providers.base import Refused


def read_structure(graph: Path) -> onnx.ModelProto:
    try:
        return onnx.load(graph, format="protobuf", load_external_data=False)
    except Exception as error:
        raise Refused(f"{graph.name} is not an ONNX model: {error}") from error


def _parts(message: Any) -> Iterator[object]:
    """The message and all inside it, through subgraphs and functions."""
    yield message
    if not isinstance(message, onnx.TensorProto):
        for field, value in message.ListFields():
            if field.message_type:
                for child in [value] if hasattr(value, "ListFields") else value:
                    yield from _parts(child)


def operators(model: onnx.ModelProto) -> set[str]:
    return {part.op_type for part in _parts(model) if isinstance(part, onnx.NodeProto)}


def element_types(model: onnx.ModelProto) -> set[int]:
    """The types of weights, of declared values and of casts."""
    found: set[int] = set()
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto):
            found.add(part.data_type)
        elif isinstance(part, onnx.TypeProto):
            found.add(part.tensor_type.elem_type)
        elif isinstance(part, onnx.NodeProto) and part.op_type == "Cast":
            found.update(attribute.i for attribute in part.attribute if attribute.name == "to")
    return found


def side_files(model: onnx.ModelProto) -> set[str]:
    tensors = (part for part in _parts(model) if isinstance(part, onnx.TensorProto))
    return {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
