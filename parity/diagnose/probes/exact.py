"""A reduced-precision graph with some or all of its nodes computing exactly. Values keep their names."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx_ir as ir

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
    model: ir.Model, originals: Mapping[str, ir.TensorProtocol], exact: Collection[str] | None = None
) -> ir.Model:
    """`exact` names nodes, and None means all. `originals` are the fp32 constants that rounded ones stand for."""
    everything = {walk.name(node) for node in model.graph.all_nodes()}
    owner = owners(model)
    exact = everything if exact is None else {name for name in everything if owner.get(name, name) in exact}
    widened = widen(model, exact, originals)
    _drop_quantisation(widened, exact, originals)
    return widened


def owners(model: ir.Model) -> dict[str, str]:
    """For each node that a conversion added: the model's own node whose result, or else whose input, it converts."""
    nodes = list(model.graph)
    added = {walk.name(node) for node in nodes if _is_added(node)}
    owner: dict[str, str] = {}
    made_by: dict[str, str] = {}
    for node in nodes:
        if walk.name(node) in added and walk.names(node.inputs)[0] in made_by:
            owner[walk.name(node)] = made_by[walk.names(node.inputs)[0]]
        if walk.name(node) not in added or walk.name(node) in owner:
            made_by |= dict.fromkeys(walk.names(node.outputs), owner.get(walk.name(node), walk.name(node)))
    read_by: dict[str, str] = {}
    for node in reversed(nodes):
        if walk.name(node) in added and walk.name(node) not in owner and walk.name(node.outputs[0]) in read_by:
            owner[walk.name(node)] = read_by[walk.name(node.outputs[0])]
        read_by |= dict.fromkeys(walk.names(node.inputs), owner.get(walk.name(node), walk.name(node)))
    return owner


def _is_added(node: ir.Node) -> bool:
    is_converters = node.op_type == "Cast" and "_cast" in walk.name(node) and origins.module_of(node) is None
    return is_converters or node.op_type in ("QuantizeLinear", "DequantizeLinear")


def original_constants(model: ir.Model, fp32: ir.Model, folder: Path) -> dict[str, ir.TensorProtocol]:
    """Matched by name, or else by where they are used, and for halves only if they round to what the graph holds."""
    wide, narrow = walk.constants(fp32.graph), walk.constants(model.graph)
    by_use: dict[object, list[ir.TensorProtocol]] = {}
    for use, name in _uses(fp32, wide):
        by_use.setdefault(use, []).append(wide[name])
    found = {}
    for use, name in _uses(model, narrow):
        tensor = narrow[name]
        if name.endswith("_quantized") and name.removesuffix("_quantized") in wide:
            found[name] = wide[name.removesuffix("_quantized")]
        elif tensor.dtype in walk.HALVES and name not in found:
            for candidate in [*([wide[name]] if name in wide else []), *by_use.get(use, [])]:
                if _rounds_to(candidate, tensor, folder):
                    found[name] = candidate
                    break
    return found


def _uses(model: ir.Model, constants: Mapping[str, ir.TensorProtocol]) -> Iterator[tuple[object, str]]:
    for node in model.graph.all_nodes():
        for index, value in enumerate(node.inputs):
            if value and (name := walk.name(value)) in constants:
                yield (origins.module_of(node), node.op_type, index, constants[name].shape.numpy()), name


def _rounds_to(wide: ir.TensorProtocol, narrow: ir.TensorProtocol, folder: Path) -> bool:
    if wide.dtype != ir.DataType.FLOAT or wide.shape != narrow.shape:
        return False
    held = files.array_of(narrow, folder).reshape(-1)[:4096]
    largest = float(ml_dtypes.finfo(held.dtype).max)
    both = [files.array_of(wide, folder).reshape(-1)[:4096], held.astype(np.float32)]
    original, rounded = (np.clip(array, -largest, largest) for array in both)
    return bool(np.abs(original - rounded).max(initial=0) < 1e-7 or relative_error(rounded, original) < _SAME_CONSTANT)


def quantised_range(quantize: ir.Node, constants: Mapping[str, ir.TensorProtocol]) -> tuple[float, float, float] | None:
    """The lowest and highest values that a per-tensor QuantizeLinear can hold, and its step."""
    parameters = [constants.get(name) for name in walk.names(quantize.inputs[1:3])]
    arrays = [each.numpy() for each in parameters if each is not None and not isinstance(each, ir.ExternalTensor)]
    if len(arrays) < 2:
        return None
    scale, zero = arrays
    if scale.size > 1 or zero.dtype.kind not in "iu":
        return None
    limits, step = np.iinfo(zero.dtype), float(scale.item())
    return (limits.min - int(zero.item())) * step, (limits.max - int(zero.item())) * step, step


def _drop_quantisation(model: ir.Model, exact: Collection[str], originals: Mapping[str, ir.TensorProtocol]) -> None:
    constants = walk.constants(model.graph)
    for node in [node for node in model.graph if node.op_type == "DequantizeLinear" and walk.name(node) in exact]:
        source, result = node.inputs[0], node.outputs[0].name
        if source and source.name in originals:
            _turn_into(node, "Identity", [walk.add_weight(model, f"{result}@original", originals[walk.name(source)])])
        elif source and (quantize := source.producer()) and quantize.op_type == "QuantizeLinear":
            bounds = _activation_bounds(quantised_range(quantize, constants))
            limits = [walk.add_weight(model, f"{result}@{side}", ir.tensor(bound)) for side, bound in bounds.items()]
            _turn_into(node, ("Identity", "Max", "Clip")[len(limits)], [quantize.inputs[0], *limits])
    walk.prune(model)


def _turn_into(node: ir.Node, op: str, inputs: list[ir.Value | None]) -> None:
    node.domain, node.op_type = "", op
    node.attributes.clear()
    node.resize_inputs(len(inputs))
    for index, value in enumerate(inputs):
        node.replace_input_with(index, value)


def _activation_bounds(held: tuple[float, float, float] | None) -> dict[str, Array]:
    """The quantiser drops a ReLU or a ReLU6, and lets the quantised range do its work."""
    if held is None or held[0] != 0:
        return {}
    bounds = [0.0, *(ceiling for ceiling in _ACTIVATION_CEILINGS if abs(held[1] - ceiling) < 1e-3)]
    return {side: np.array(bound, np.float32) for side, bound in zip(("low", "high"), bounds, strict=False)}
