"""Taking in an exported file: a private copy that computes the same, with every node named and traced to its origin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx_ir as ir
from google.protobuf.message import DecodeError
from onnx_ir.passes.common import InlinePass

from parity.core.failures import Failure
from parity.core.precisions import Format, budget
from parity.core.report import Interface, Port
from parity.core.sources import one_line
from parity.graph import files, origins, ports, walk
from parity.graph.info import GraphInfo

_QUANTISED = ("uantizeLinear", "QLinear", "Integer", "NBits")


def read(path: Path) -> ir.Model:
    try:
        model = files.load(path)
    except DecodeError:
        model = None
    except ir.serde.SerdeError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise Failure(f"`{path.name}` is not a valid ONNX graph: {one_line(str(cause))}.") from error
    if model is None or not model.graph.outputs:
        raise Failure(f"`{path.name}` is not an ONNX model, or is damaged. Export it again.")
    return model


@dataclass(frozen=True)
class Naming:
    """For our own exporters, which are kept from the user's names: they do not check that a name is free."""

    wrapper: str
    """The attribute that holds the model. It is taken out of all names."""
    inputs: Mapping[str, str]
    """By the placeholder that each was exported under."""
    outputs: Sequence[str]


def adopt(
    path: Path, folder: Path, modules: Mapping[str, str | None], home: Path, naming: Naming | None = None
) -> GraphInfo:
    model = read(path)
    if model.functions:
        InlinePass()(model)
    model.graph.sort()
    origins.annotate(model, modules, home)
    if naming:
        _apply(naming, model.graph)
    _name_nodes(model.graph)
    files.move_weights(model, path.parent, folder)
    return stored(model, folder)


def stored(model: ir.Model, folder: Path) -> GraphInfo:
    name, data = files.save(model, folder).name, files.data_files(model)
    precision = native_precision(model)
    spared = budget(precision).integer and _has_only_float_convolutions(model)
    return GraphInfo(name, data, precision, files.shipped_bytes(model), interface(model), spared)


def _has_only_float_convolutions(model: ir.Model) -> bool:
    def is_in_floats(node: ir.Node) -> bool:
        is_fed_by_integers = any(_is_quantised(each) for each in node.predecessors())
        weight = node.inputs[1]
        return not (_is_quantised(node) or is_fed_by_integers) and weight is not None and weight.const_value is not None

    convolutions = [node for node in model.graph.all_nodes() if "Conv" in node.op_type and len(node.inputs) > 1]
    return bool(convolutions) and all(map(is_in_floats, convolutions))


def _is_quantised(node: ir.Node) -> bool:
    return any(mark in node.op_type for mark in _QUANTISED)


def interface(model: ir.Model) -> Interface:
    def port(value: ir.Value) -> Port:
        shape = value.shape and [size if isinstance(size, int) and size >= 0 else None for size in value.shape]
        kind = value.dtype.numpy().name if walk.is_tensor(value) and value.dtype else str(value.type)
        return Port(name=walk.name(value), type=kind, shape=None if value.shape is None else list(shape or []))

    custom = {f"{node.domain}.{node.op_type}" for node in model.graph.all_nodes() if node.domain not in ("", "ai.onnx")}
    return Interface(
        inputs=list(map(port, walk.real_inputs(model.graph))),
        outputs=list(map(port, model.graph.outputs)),
        opset=walk.opset(model),
        custom_operators=sorted(custom),
    )


def native_precision(model: ir.Model) -> Format:
    types, nodes = walk.stored_types(model.graph), list(model.graph.all_nodes())
    if types & {ir.DataType.INT4, ir.DataType.UINT4} or any(node.attributes.get_int("bits", 8) < 8 for node in nodes):
        return "int4"
    if any(node.op_type.startswith("DynamicQuantize") for node in nodes):
        return "int8-dynamic"
    if any(map(_is_quantised, nodes)):
        return "int8"
    return "bf16" if ir.DataType.BFLOAT16 in types else "fp16" if ir.DataType.FLOAT16 in types else "fp32"


def _apply(naming: Naming, graph: ir.Graph) -> None:
    _rename(graph, lambda name: name.replace(f"/{naming.wrapper}/", "/").replace(f"{naming.wrapper}.", ""))
    ports.separate_outputs(graph)
    inputs = [(value, naming.inputs[walk.name(value)]) for value in graph.inputs if value.name in naming.inputs]
    ports.rename(graph, [*inputs, *zip(graph.outputs, naming.outputs, strict=False)])


def _rename(graph: ir.Graph, shorter: Callable[[str], str]) -> None:
    values = walk.values(graph)
    taken = set(walk.names(values))
    for value in values:
        if (name := shorter(walk.name(value))) not in taken:
            value.name = name
    for node in graph.all_nodes():
        node.name = shorter(walk.name(node))


def _name_nodes(graph: ir.Graph) -> None:
    taken: set[str] = set()
    for number, node in enumerate(graph.all_nodes()):
        while not node.name or node.name in taken:
            node.name = f"{node.name or node.op_type}_{number}"
        taken.add(node.name)
