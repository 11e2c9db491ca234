"""A reduced-precision graph with some or all of its nodes computing exactly. Values keep their names."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import ml_dtypes
import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from parity.compare.metrics import relative_error
from parity.core.arrays import Array
from parity.diagnose.requests import MakeExact
from parity.graph import adopt, files, origins, walk
from parity.graph.info import GraphInfo
from parity.graph.widen import widen

_SAME_CONSTANT = 0.02
_ACTIVATION_CEILINGS = (1.0, 6.0)


def write(job: MakeExact) -> GraphInfo:
    model, folder = files.load(job.graph), job.graph.parent
    originals = original_constants(model, files.load(job.fp32), folder) if job.fp32 else {}
    chosen = origins.selected(model, job.exact or []).values()
    exact = None if job.exact is None else {name for nodes in chosen for name in nodes}
    return adopt.stored(with_exact_nodes(model, originals, exact), folder)


def with_exact_nodes(
    model: ModelProto, originals: Mapping[str, TensorProto], exact: Collection[str] | None = None
) -> ModelProto:
    """`exact` names nodes, and None means all. `originals` are the fp32 constants that rounded ones stand for."""
    everything = {node.name for node in walk.all_nodes(model.graph)}
    owner = owners(model)
    exact = everything if exact is None else {name for name in everything if owner.get(name, name) in exact}
    lifted = widen(model, exact, originals)
    _drop_quantisation(lifted, exact, originals)
    return lifted


def owners(model: ModelProto) -> dict[str, str]:
    """For each node that a conversion added: the model's own node whose result, or else whose input, it converts."""
    nodes = list(model.graph.node)
    added = {node.name for node in nodes if _is_added(node)}
    owner: dict[str, str] = {}
    made_by: dict[str, str] = {}
    for node in nodes:
        if node.name in added and node.input[0] in made_by:
            owner[node.name] = made_by[node.input[0]]
        if node.name not in added or node.name in owner:
            made_by |= dict.fromkeys(node.output, owner.get(node.name, node.name))
    read_by: dict[str, str] = {}
    for node in reversed(nodes):
        if node.name in added and node.name not in owner and node.output[0] in read_by:
            owner[node.name] = read_by[node.output[0]]
        read_by |= dict.fromkeys(node.input, owner.get(node.name, node.name))
    return owner


def _is_added(node: NodeProto) -> bool:
    is_converters = node.op_type == "Cast" and "_cast" in node.name and origins.module_of(node) is None
    return is_converters or node.op_type in ("QuantizeLinear", "DequantizeLinear")


def original_constants(model: ModelProto, fp32: ModelProto, folder: Path) -> dict[str, TensorProto]:
    """Matched by name, or else by where they are used, and for halves only if they round to what the graph holds."""
    wide, narrow = walk.constants(fp32.graph), walk.constants(model.graph)
    by_use: dict[object, list[TensorProto]] = {}
    for use, name in _uses(fp32, wide):
        by_use.setdefault(use, []).append(wide[name])
    found = {}
    for use, name in _uses(model, narrow):
        tensor = narrow[name]
        if name.endswith("_quantized") and name.removesuffix("_quantized") in wide:
            found[name] = wide[name.removesuffix("_quantized")]
        elif tensor.data_type in walk.HALVES and name not in found:
            for candidate in [*([wide[name]] if name in wide else []), *by_use.get(use, [])]:
                if _rounds_to(candidate, tensor, folder):
                    found[name] = candidate
                    break
    return found


def _uses(model: ModelProto, constants: Mapping[str, TensorProto]) -> Iterator[tuple[object, str]]:
    for node in walk.all_nodes(model.graph):
        for index, name in enumerate(node.input):
            if name in constants:
                yield (origins.module_of(node), node.op_type, index, tuple(constants[name].dims)), name


def _rounds_to(wide: TensorProto, narrow: TensorProto, folder: Path) -> bool:
    if wide.data_type != TensorProto.FLOAT or wide.dims != narrow.dims:
        return False
    held = files.array_of(narrow, folder).reshape(-1)[:4096]
    largest = float(ml_dtypes.finfo(held.dtype).max)
    both = [files.array_of(wide, folder).reshape(-1)[:4096], held.astype(np.float32)]
    original, rounded = (np.clip(array, -largest, largest) for array in both)
    return bool(np.abs(original - rounded).max(initial=0) < 1e-7 or relative_error(rounded, original) < _SAME_CONSTANT)


def quantised_range(quantize: NodeProto, constants: Mapping[str, TensorProto]) -> tuple[float, float, float] | None:
    """The lowest and highest values that a per-tensor QuantizeLinear can hold, and its step."""
    parameters = [constants.get(name) for name in quantize.input[1:3]]
    if len(parameters) < 2 or not all(each and not files.is_external(each) for each in parameters):
        return None
    scale, zero = (numpy_helper.to_array(each) for each in parameters if each)
    if scale.size > 1 or zero.dtype.kind not in "iu":
        return None
    limits, step = np.iinfo(zero.dtype), float(scale.item())
    return (limits.min - int(zero.item())) * step, (limits.max - int(zero.item())) * step, step


def _drop_quantisation(model: ModelProto, exact: Collection[str], originals: Mapping[str, TensorProto]) -> None:
    constants = walk.constants(model.graph)
    producers = {name: node for node in model.graph.node for name in node.output}
    for node in [node for node in model.graph.node if node.op_type == "DequantizeLinear" and node.name in exact]:
        source, result = node.input[0], node.output[0]
        if source in originals:
            walk.add_initializer(model, f"{result}@original", originals[source])
            node.CopyFrom(helper.make_node("Identity", [f"{result}@original"], [result], node.name))
        elif source in producers and producers[source].op_type == "QuantizeLinear":
            bounds = _activation_bounds(quantised_range(producers[source], constants))
            for side, bound in bounds.items():
                walk.add_initializer(model, f"{result}@{side}", numpy_helper.from_array(bound))
            inputs = [producers[source].input[0], *(f"{result}@{side}" for side in bounds)]
            op = ("Identity", "Max", "Clip")[len(bounds)]
            node.CopyFrom(helper.make_node(op, inputs, [result], node.name))
    walk.prune(model.graph)


def _activation_bounds(held: tuple[float, float, float] | None) -> dict[str, Array]:
    """The quantiser drops a ReLU or a ReLU6, and lets the quantised range do its work."""
    if held is None or held[0] != 0:
        return {}
    bounds = [0.0, *(ceiling for ceiling in _ACTIVATION_CEILINGS if abs(held[1] - ceiling) < 1e-3)]
    return {side: np.array(bound, np.float32) for side, bound in zip(("low", "high"), bounds, strict=False)}
