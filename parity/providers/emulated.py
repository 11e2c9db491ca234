"""The CPU, with every tensor rounded to the graph's own fp16 or bf16: a prediction for machines with no GPU."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper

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
        self._halves = {
            info.name
            for info in (*model.graph.input, *model.graph.output)
            if walk.tensor_type(info).elem_type in walk.HALVES
        }
        self._watched = _watched_nodes(model)
        self._met: dict[KernelFault, dict[str, None]] = {}
        model = widen(model)
        _add_size_outputs(model, {node.name for node, _ in self._watched})
        # A graph pass could drop the casts that do the rounding.
        super().__init__(files.save(model, graph.parent), target.model_copy(update={"optimize": False}), shapes)
        self.proof.runtime = f"{self.execution_provider}, rounding every tensor"

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        outputs = super().run({n: feed.astype(np.float32) if n in self._halves else feed for n, feed in feeds.items()})
        for node, fault in self._watched:
            before, after = (int(outputs.pop(f"{node.name}@{side}", 0)) for side in ("in", "out"))
            if after and before // after >= fault.elements:
                self._met.setdefault(fault, {})[origins.module_of(node) or node.name] = None
        return outputs

    def warnings(self) -> list[str]:
        return [
            f"Emulation cannot show this: {fault.effect} ({fault.source}). "
            f"This graph has one in {quoted(places, 4)}, which `keep_fp32` avoids."
            for fault, places in self._met.items()
        ]


def _watched_nodes(model: ModelProto) -> list[tuple[NodeProto, KernelFault]]:
    pairs = [(node, fault) for node in model.graph.node for fault in KERNEL_FAULTS if node.op_type == fault.op]
    types = walk.element_types(walk.with_types(model)) if pairs else {}
    return [(node, fault) for node, fault in pairs if types.get(node.input[0]) == fault.element_type]


def _add_size_outputs(model: ModelProto, watched: set[str]) -> None:
    """Sizes are taken as the graph runs, since dynamic axes leave them unknown until then."""
    for node in [node for node in model.graph.node if node.name in watched]:
        for side, value in (("in", node.input[0]), ("out", node.output[0])):
            name = f"{node.name}@{side}"
            model.graph.node.append(helper.make_node("Size", [value], [name], name=name))
            model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.INT64, []))
