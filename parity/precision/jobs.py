"""Deriving a reduced precision from the fp32 graph, in a worker."""

from dataclasses import dataclass, replace
from pathlib import Path

from parity import names
from parity.graph.info import Graph
from parity.model.inputs import Inputs
from parity.names import Precision
from parity.workers.wire import Job


@dataclass(frozen=True)
class Convert(Job[Graph]):
    source: Path
    precision: Precision
    keep_fp32: list[str]
    inputs: Inputs
    symmetric: bool = False

    def run(self) -> Graph:
        from onnx import TensorProto

        from parity.graph import adopt, files, origins, walk
        from parity.precision import halves, int8
        from parity.running.binding import Binding

        model = files.load(self.source)
        matches = origins.selected(model, self.keep_fp32)
        kept = {name for nodes in matches.values() for name in nodes}
        modules = sorted({origins.module_of(node) or node.name for node in walk.all_nodes(model.graph)})
        warnings = [
            f"`keep_fp32` entry `{pattern}` matches no module or node. {names.suggest(pattern, modules)}"
            for pattern, nodes in matches.items()
            if not nodes
        ]
        if self.precision == "int8":
            feeds = map(Binding(model, self.inputs).feeds, self.inputs.calibration_samples())
            model = int8.quantize(self.source, feeds, kept, symmetric=self.symmetric)
        else:
            kind = TensorProto.FLOAT16 if self.precision == "fp16" else TensorProto.BFLOAT16
            model = halves.convert(model, self.source.parent, kind, kept)
        return replace(adopt.stored(model, self.source.parent), derived=True, warnings=warnings)
