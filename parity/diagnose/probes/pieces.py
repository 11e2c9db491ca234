"""Cutting a graph into pieces that run alone, so that its inner tensors can be seen in bounded memory."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnx.compose
from onnx import ModelProto, NodeProto, helper, numpy_helper

from parity.core.arrays import Array, Arrays
from parity.graph import files, walk
from parity.graph.binding import dtype_of
from parity.providers.runtime import Runtime

PIECE_BYTES = 256 << 20
_SHAPE_LIKE_SIZE = 16
_STORING_OPS = ("Constant", "Identity", "Cast", "DequantizeLinear")


class Cutter:
    """`nodes` are those that compute from the inputs. Each piece gets its own copy of the rest."""

    def __init__(self, graph: Path, feeds: Arrays, *, see_constants: bool = False) -> None:
        self.folder, self.feeds = graph.parent, dict(feeds)
        self.model = walk.with_types(files.load(graph))
        self.types = walk.element_types(self.model)
        self.outputs = [info.name for info in self.model.graph.output]
        self._weights = {tensor.name: tensor for tensor in self.model.graph.initializer}
        self._fixed: list[NodeProto] = []
        self.nodes: list[NodeProto] = []
        fixed = set(self._weights)
        for node in walk.needed(self.model.graph.node, self.outputs)[0]:
            is_fixed = fixed.issuperset(walk.reads(node)) and (node.op_type in _STORING_OPS or not see_constants)
            (self._fixed if is_fixed else self.nodes).append(node)
            fixed.update(node.output if is_fixed else ())
        self.producers = {name: node for node in self.nodes for name in node.output}
        # A sequence cannot be fed, and a quantised tensor has no counterpart in fp32.
        self._hidden = {i.name for i in walk.all_infos(self.model.graph) if not i.type.HasField("tensor_type")}
        self._hidden |= {node.output[0] for node in self.nodes if node.op_type == "QuantizeLinear"}
        self._hidden |= {name for name in self.producers if name not in self.types}
        self._last_read = {name: index for index, node in enumerate(self.nodes) for name in walk.reads(node)}

    def visible(self, nodes: Iterable[NodeProto]) -> list[str]:
        return [name for node in nodes for name in node.output if name and name not in self._hidden]

    def is_live(self, name: str, at: int) -> bool:
        """Whether the value is still needed once the nodes before `at` have run."""
        return self._last_read.get(name, -1) >= at or name in self.outputs

    def cuts(self) -> list[int]:
        """The positions in `nodes` at which a piece may start or end."""
        cuts, busy_until = [0], -1
        for index, node in enumerate(self.nodes):
            hidden = [self._last_read.get(name, -1) for name in node.output if name in self._hidden]
            busy_until = max([busy_until, *hidden])
            if busy_until <= index:
                cuts.append(index + 1)
        return cuts

    def spans(self) -> Iterator[tuple[int, int]]:
        """Consecutive pieces, each with about PIECE_BYTES of tensors and weights."""
        sizes, cuts = self._sizes(), set(self.cuts())
        start = total = 0
        for stop, size in enumerate(sizes, 1):
            total += size
            upcoming = sizes[stop] if stop < len(sizes) else math.inf
            if stop in cuts and total + upcoming > PIECE_BYTES:
                yield start, stop
                start, total = stop, 0

    def piece(
        self, nodes: Sequence[NodeProto], values: Arrays, outputs: Sequence[str], forced: Collection[str] = ()
    ) -> tuple[ModelProto, dict[str, Array]]:
        """A graph of these nodes, and its feeds. Nodes read the `forced` names from `values`, not from each other."""
        copies = [NodeProto.FromString(node.SerializeToString()) for node in nodes]
        made = {name for node in copies for name in node.output}
        for node in copies:
            node.input[:] = [f"{name}@given" if name in made and name in forced else name for name in node.input]
        fixed, wanted = walk.needed(self._fixed, [name for node in copies for name in walk.reads(node)])
        stored = made | self._weights.keys() | {name for node in fixed for name in node.output}
        feeds = {name: values[name.removesuffix("@given")] for name in sorted(wanted - stored)}
        # TensorRT must know shapes when it builds.
        shapes = [name for name, feed in feeds.items() if feed.dtype == np.int64 and feed.size <= _SHAPE_LIKE_SIZE]
        shapes = [name for name in shapes if name not in self.feeds]
        weights = [tensor for name, tensor in self._weights.items() if name in wanted]
        weights += [numpy_helper.from_array(feeds.pop(name), name) for name in shapes]
        inputs = [
            helper.make_tensor_value_info(name, self.types[name.removesuffix("@given")], feed.shape)
            for name, feed in feeds.items()
        ]
        results = [helper.make_tensor_value_info(name, self.types[name], None) for name in outputs]
        graph = helper.make_graph([*fixed, *copies], "piece", inputs, results, weights)
        version = max(self.model.ir_version, 4)
        return helper.make_model(graph, opset_imports=self.model.opset_import, ir_version=version), feeds

    def run(self, runtime: Runtime, piece: ModelProto, feeds: Arrays) -> dict[str, Array]:
        """Raises Refused."""
        if not piece.graph.output:
            return {}
        with np.errstate(over="ignore"):
            feeds = {info.name: feeds[info.name].astype(dtype_of(info), copy=False) for info in piece.graph.input}
        path = files.save(piece, self.folder)
        try:
            with runtime.open(path, [feeds]) as session:
                return session.run(feeds)
        finally:
            path.unlink(missing_ok=True)

    def run_side_by_side(self, runtime: Runtime, pieces: Sequence[tuple[ModelProto, Arrays]]) -> list[dict[str, Array]]:
        """In one session. The pieces share no name, so that none is fused with another. Raises Refused."""
        joined = ModelProto(ir_version=pieces[0][0].ir_version, opset_import=self.model.opset_import)
        feeds: dict[str, Array] = {}
        for number, (piece, given) in enumerate(pieces):
            joined.graph.MergeFrom(onnx.compose.add_prefix_graph(piece.graph, f"{number}/"))
            feeds |= {f"{number}/{name}": feed for name, feed in given.items()}
        results = self.run(runtime, joined, feeds)
        return [{o.name: results[f"{n}/{o.name}"] for o in piece.graph.output} for n, (piece, _) in enumerate(pieces)]

    def inputs_of(self, runtime: Runtime, *stretches: Sequence[NodeProto]) -> dict[str, Array]:
        """What each of these reads from the rest of the graph, computed from its inputs."""
        wanted: set[str] = set()
        for nodes in stretches:
            made = {name for node in nodes for name in node.output}
            wanted |= {name for node in nodes for name in walk.reads(node) if name in self.producers} - made
        names = sorted(wanted)
        return self.feeds | self.run(runtime, *self.piece(walk.needed(self.nodes, names)[0], self.feeds, names))

    def _sizes(self) -> list[int]:
        """The bytes that each node adds to a piece. An unknown size is taken to be that of the node's inputs."""
        model = ModelProto.FromString(self.model.SerializeToString())
        del model.graph.value_info[:]
        for info in model.graph.output:
            walk.tensor_type(info).ClearField("shape")
        for info in walk.real_inputs(model.graph):
            kind, shape = info.type.tensor_type.elem_type, self.feeds[info.name].shape
            info.CopyFrom(helper.make_tensor_value_info(info.name, kind, shape))
        known = {}
        for info in walk.all_infos(onnx.shape_inference.infer_shapes(model, data_prop=True).graph):
            dims = info.type.tensor_type.shape.dim
            if dims and all(dim.HasField("dim_value") for dim in dims):
                known[info.name] = 4 * math.prod(dim.dim_value for dim in dims)
        weights = {name: 4 * files.element_count(tensor) for name, tensor in self._weights.items()}
        for node in self._fixed:
            weights |= dict.fromkeys(node.output, max((weights.get(name, 0) for name in node.input), default=0))
        sizes = []
        for node in self.nodes:
            guess = max((known.get(name, 0) for name in node.input if name not in weights), default=0)
            own = sum(known.setdefault(name, guess) for name in node.output)
            sizes.append(own + sum(weights.get(name, 0) for name in node.input))
        return sizes
