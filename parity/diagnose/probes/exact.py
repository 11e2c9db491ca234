"""A reduced-precision graph with some or all of its nodes computing exactly. Values keep their names."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx_ir as ir

from parity.compare.metrics import relative_error
from parity.diagnose.probes.twins import Twins
from parity.diagnose.requests import MakeExact
from parity.graph import adopt, files, origins, selection, walk
from parity.graph.info import GraphInfo
from parity.graph.widen import widen

_SAME_CONSTANT = 0.02


def write(job: MakeExact) -> GraphInfo:
    model, folder = files.load(job.graph), job.graph.parent
    fp32 = files.load(job.fp32) if job.fp32 else None
    graphs = filter(None, (model, fp32))
    chosen = {name for each in graphs for nodes in selection.selected(each, job.exact or []).values() for name in nodes}
    exact = None if job.exact is None else chosen
    twins = Twins(model, fp32, folder)
    for site in (site for site in twins.sites if exact is None or site.owner.name in exact):
        twins.reroute(site, site.exact)
    model.graph.sort()
    originals = original_constants(model, fp32, folder) if fp32 else {}
    return adopt.stored(with_exact_nodes(model, originals, exact), folder)


def with_exact_nodes(
    model: ir.Model, originals: Mapping[str, ir.TensorProtocol], exact: Collection[str] | None = None
) -> ir.Model:
    """`exact` names nodes, and None means all. `originals` are the fp32 constants that halves stand for."""
    everything = {walk.name(node) for node in model.graph.all_nodes()}
    owner = owners(model)
    exact = everything if exact is None else {name for name in everything if owner.get(name, name) in exact}
    return widen(model, exact, originals)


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
    """Matched by name, or else by where they are used, and only if they round to what the graph holds."""
    wide, narrow = walk.constants(fp32.graph), walk.constants(model.graph)
    by_use: dict[object, list[ir.TensorProtocol]] = {}
    for use, name in _uses(fp32, wide):
        by_use.setdefault(use, []).append(wide[name])
    found = {}
    for use, name in _uses(model, narrow):
        tensor = narrow[name]
        if tensor.dtype in walk.HALVES and name not in found:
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
