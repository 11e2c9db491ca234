"""The CPU, with every tensor rounded to the graph's own fp16 or bf16: a prediction for machines with no GPU."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx_ir as ir

from parity.core.arrays import Array
from parity.core.words import quoted
from parity.graph import files, origins, walk
from parity.graph.widen import widen
from parity.providers.base import ShapeRange, Target
from parity.providers.kernel_faults import KERNEL_FAULTS, KernelFault
from parity.providers.ort import CpuSession


class EmulatedSession(CpuSession):
    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        model = files.load(graph)
        self._halves = {value.name for value in model.graph.inputs if value.dtype in walk.HALVES}
        self._watched = _watched_nodes(model)
        self._met: dict[KernelFault, dict[str, None]] = {}
        model = widen(model)
        _add_size_outputs(model, {walk.name(node) for node, _ in self._watched})
        # A graph pass could drop the casts that do the rounding.
        super().__init__(files.save(model, graph.parent), target.model_copy(update={"optimize": False}), shapes)
        self.proof.runtime = f"{self.execution_provider}, rounding every tensor"

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        outputs = super().run({n: feed.astype(np.float32) if n in self._halves else feed for n, feed in feeds.items()})
        for node, fault in self._watched:
            before, after = (int(outputs.pop(f"{walk.name(node)}@{side}", 0)) for side in ("in", "out"))
            if after and before // after >= fault.elements:
                self._met.setdefault(fault, {})[origins.module_of(node) or walk.name(node)] = None
        return outputs

    def warnings(self) -> list[str]:
        return [
            f"Emulation cannot show this: {fault.effect} ({fault.source}). "
            f"This graph has one in {quoted(places, 4)}, which `keep_fp32` avoids."
            for fault, places in self._met.items()
        ]


def _watched_nodes(model: ir.Model) -> list[tuple[ir.Node, KernelFault]]:
    ops = {fault.op for fault in KERNEL_FAULTS}
    graph = walk.with_types(model).graph if any(node.op_type in ops for node in model.graph) else ()
    typed = [(node, value.dtype) for node in graph for value in node.inputs[:1] if value]
    return [
        (n, fault)
        for n, kind in typed
        for fault in KERNEL_FAULTS
        if (n.op_type, kind) == (fault.op, fault.element_type)
    ]


def _add_size_outputs(model: ir.Model, watched: set[str]) -> None:
    """Sizes are taken as the graph runs, since dynamic axes leave them unknown until then."""
    for node in [node for node in model.graph if walk.name(node) in watched]:
        for side, value in (("in", node.inputs[0]), ("out", node.outputs[0])):
            size = ir.val(f"{walk.name(node)}@{side}", ir.DataType.INT64, [])
            model.graph.append(ir.node("Size", [value], outputs=[size], name=size.name))
            model.graph.outputs.append(size)
