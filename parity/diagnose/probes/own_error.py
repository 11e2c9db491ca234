"""Each node's own error: its result when it reads the true tensors instead of its predecessors' results.

Accumulated error lights up everything after a fault. Own error stands out at the fault alone.
"""

import math
from collections.abc import Collection, Iterable, Mapping

import ml_dtypes
import numpy as np
import onnx_ir as ir

from parity.compare.judge import agreement
from parity.compare.metrics import relative_error
from parity.core.arrays import Array, Arrays
from parity.core.words import percent
from parity.diagnose.probes import exact
from parity.diagnose.probes.pieces import Cutter
from parity.diagnose.requests import OwnErrors
from parity.diagnose.results import Loss, NodeError
from parity.graph import files, origins, selection, walk
from parity.providers.base import Refused

_MASKED_BELOW = -6e4
_PLOTTED_ELEMENTS = 1 << 16


def measure(job: OwnErrors) -> list[NodeError]:
    cutter = Cutter(job.graph, job.feeds())
    originals = exact.original_constants(cutter.model, files.load(job.fp32), cutter.folder) if job.fp32 else {}
    owner = exact.owners(cutter.model)
    own_nodes = blank_errors(cutter.model, (node for node in cutter.nodes if walk.name(node) not in owner))
    errors = own_nodes | {added: own_nodes[name] for added, name in owner.items() if name in own_nodes}
    constants = walk.constants(cutter.model.graph)
    true, drifting = dict(cutter.feeds), dict(cutter.feeds)
    student = _Student(cutter, job)
    for start, stop in cutter.spans():
        nodes = cutter.nodes[start:stop]
        names = cutter.visible(nodes)
        piece, feeds = cutter.piece(nodes, true, names)
        true |= cutter.run(job.teacher, exact.with_exact_nodes(piece, originals) if job.exact_teacher else piece, feeds)
        own = student.each_alone(nodes, true)
        for node in nodes:
            entry = errors.get(walk.name(node))
            for name in cutter.visible([node]):
                if entry and name not in own:
                    entry.measured = False
                elif entry and _note_own(entry, own.pop(name), true[name], job):
                    _explain(entry, node, cutter, true, {**constants, **originals}, errors)
        if job.builds is None:
            drifting |= student.run(nodes, drifting) or {}
        for node in nodes:
            for name in cutter.visible([node]):
                if entry := errors.get(walk.name(node)):
                    entry.accumulated = _rough_error(drifting[name], true[name]) if name in drifting else entry.own
        true, drifting = ({n: v for n, v in each.items() if cutter.is_live(n, stop)} for each in (true, drifting))
    return list(own_nodes.values())


def blank_errors(model: ir.Model, nodes: Iterable[ir.Node]) -> dict[str, NodeError]:
    units, weights = selection.units(model), selection.weights(model)
    return {
        name: NodeError(
            name, node.op_type, origins.module_of(node), origins.source_of(node), units[name], weights[name]
        )
        for node in nodes
        if (name := walk.name(node)) in units
    }


def difference(result: Array, truth: Array) -> float:
    """The relative error. Any two hugely negative numbers do the same work in a mask, so they count as equal."""
    if truth.dtype.kind == "f" and truth.shape == result.shape and truth.size and truth.min() < _MASKED_BELOW:
        masked = (truth < _MASKED_BELOW) & (result < _MASKED_BELOW)
        if truth.max() < -_MASKED_BELOW / 2:  # Large numbers of both signs are an overflow, not a mask.
            result, truth = np.where(masked, 0, result), np.where(masked, 0, truth)
    return relative_error(result, truth)


def _note_own(entry: NodeError, result: Array, truth: Array, job: OwnErrors) -> bool:
    """Returns whether this is the worst of the node's results so far."""
    error = difference(result, truth)
    suspect = error > job.threshold
    if job.closely and not suspect and error and truth.dtype.kind == "f":
        suspect = agreement([{"": result.astype(truth.dtype)}], [{"": truth}], job.closely).status == "fail"
    worst = (suspect, error) > (entry.suspect, entry.own)
    if worst:
        entry.own, entry.suspect = error, suspect
        entry.symptom = _symptom(result, truth, error) if suspect else ""
    if truth.dtype.kind == "f":
        entry.is_float, entry.peak = True, max(entry.peak, float(truth.max(initial=0)), _least_unmasked(truth))
    return worst and job.exact_teacher


def _symptom(result: Array, truth: Array, error: float) -> str:
    if result.shape != truth.shape:
        return f"returns the shape {list(result.shape)} for {list(truth.shape)}"
    if math.isinf(error) and not np.isfinite(result).all():
        return "returns NaN" if np.isnan(result).any() else "returns infinity"
    return f"is off by {percent(min(error, 1e6))}" if result.any() else "returns 0"


class _Student:
    """Runs pieces on the runtime under suspicion, within its limit of builds."""

    def __init__(self, cutter: Cutter, job: OwnErrors) -> None:
        self._cutter, self._runtime = cutter, job.student
        self._builds = math.inf if job.builds is None else job.builds

    def run(self, nodes: list[ir.Node], values: Arrays, forced: Collection[str] = ()) -> dict[str, Array] | None:
        """None if the piece does not run. Wrong values can stop a graph, and leave the next piece without inputs."""
        if self._builds <= 0:
            return None
        self._builds -= 1
        cutter = self._cutter
        try:
            return cutter.run(self._runtime, *cutter.piece(nodes, values, cutter.visible(nodes), forced))
        except (Refused, KeyError):
            return None

    def each_alone(self, nodes: list[ir.Node], true: Arrays) -> dict[str, Array]:
        """Where builds are cheap, a piece that is refused is halved, so that one node does not hide the others."""
        results = self.run(nodes, true, forced=true)
        if results is None and len(nodes) > 1 and math.isinf(self._builds):
            return self.each_alone(nodes[: len(nodes) // 2], true) | self.each_alone(nodes[len(nodes) // 2 :], true)
        return results or {}


def _rough_error(result: Array, truth: Array) -> float:
    if result.shape != truth.shape:
        return float("inf")
    stride = (truth.size // _PLOTTED_ELEMENTS) | 1
    return difference(result.reshape(-1)[::stride], truth.reshape(-1)[::stride])


def _explain(
    entry: NodeError,
    node: ir.Node,
    cutter: Cutter,
    true: Arrays,
    constants: Mapping[str, ir.TensorProtocol],
    errors: Mapping[str, NodeError],
) -> None:
    halves = [
        kind
        for name in (*walk.names(node.outputs), *walk.names(node.inputs))
        if (kind := cutter.values[name].dtype) and kind in walk.HALVES
    ]
    if not halves or not entry.suspect:
        return
    limits = ml_dtypes.finfo(halves[0].numpy())
    values = {name: true[name] for name in (*walk.names(node.inputs), *walk.names(node.outputs)) if name in true}
    values |= {
        name: files.array_of(constants[name], cutter.folder) for name in walk.names(node.inputs) if name in constants
    }
    peaks = {name: _peak(value) for name, value in values.items() if value.dtype.kind == "f"}
    over = [name for name, peak in peaks.items() if peak > float(limits.max)]
    under = [name for name, peak in peaks.items() if 0 < peak < float(limits.tiny)]
    if over:
        entry.loss = Loss("overflow", max(peaks[name] for name in over), float(limits.max))
    elif under:
        entry.loss = Loss("underflow", min(peaks[name] for name in under), float(limits.tiny))
    elif peak := max(peaks.values(), default=0.0):
        entry.loss = Loss("lost digits", peak, float(limits.eps) * 2.0 ** float(np.floor(np.log2(peak))))
    makers = [
        walk.name(cutter.producers[name])
        for name in over or under
        if name in walk.names(node.inputs) and name in cutter.producers
    ]
    entry.inherits = any(errors[name].suspect for name in makers if errors.get(name, entry) is not entry)


def _least_unmasked(values: Array) -> float:
    least = -float(values.min(initial=0))
    return least if least < -_MASKED_BELOW else 0.0


def _peak(values: Array) -> float:
    return float(np.abs(values, where=np.isfinite(values), out=np.zeros_like(values)).max(initial=0))
