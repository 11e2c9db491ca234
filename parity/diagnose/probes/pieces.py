"""Cutting a graph into pieces that run alone, so that its inner tensors can be seen in bounded memory."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx_ir as ir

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
        self.values = {walk.name(value): value for value in walk.values(self.model.graph)}
        self.outputs = walk.names(self.model.graph.outputs)
        self._weights = self.model.graph.initializers
        self._fixed: list[ir.Node] = []
        self.nodes: list[ir.Node] = []
        fixed = set(self._weights)
        for node in walk.needed(list(self.model.graph), self.outputs)[0]:
            is_fixed = fixed.issuperset(walk.reads(node)) and (node.op_type in _STORING_OPS or not see_constants)
            (self._fixed if is_fixed else self.nodes).append(node)
            fixed.update(walk.names(node.outputs) if is_fixed else ())
        self.producers = {name: node for node in self.nodes for name in walk.names(node.outputs)}
        # A sequence cannot be fed, and a quantised tensor has no counterpart in fp32.
        self._hidden = {name for name, value in self.values.items() if not walk.is_tensor(value)}
        self._hidden |= {walk.name(node.outputs[0]) for node in self.nodes if node.op_type == "QuantizeLinear"}
        self._last_read = {name: index for index, node in enumerate(self.nodes) for name in walk.reads(node)}

    def visible(self, nodes: Iterable[ir.Node]) -> list[str]:
        return [name for node in nodes for name in walk.names(node.outputs) if name not in self._hidden]

    def is_live(self, name: str, at: int) -> bool:
        """Whether the value is still needed once the nodes before `at` have run."""
        return self._last_read.get(name, -1) >= at or name in self.outputs

    def cuts(self) -> list[int]:
        """The positions in `nodes` at which a piece may start or end."""
        cuts, busy_until = [0], -1
        for index, node in enumerate(self.nodes):
            hidden = [self._last_read.get(name, -1) for name in walk.names(node.outputs) if name in self._hidden]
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
        self, nodes: Sequence[ir.Node], values: Arrays, outputs: Sequence[str], forced: Collection[str] = ()
    ) -> tuple[ir.Model, dict[str, Array]]:
        """A graph of these nodes, and its feeds. Nodes read the `forced` names from `values`, not from each other."""
        fixed, wanted = walk.needed(self._fixed, [name for node in nodes for name in walk.reads(node)])
        stored = self._weights.keys() | {name for node in (*fixed, *nodes) for name in walk.names(node.outputs)}
        graph = ir.GraphView(
            [self.values[name] for name in sorted(wanted - stored)],
            [self.values[name] for name in outputs],
            nodes=[*fixed, *nodes],
            initializers=[value for name, value in self._weights.items() if name in wanted],
        ).clone()
        for value in (value for node in graph for value in node.outputs):
            if value.name in forced and (uses := [use for use in value.uses() if use.node.graph is graph]):
                graph.inputs.append(given := ir.Value(name=f"{value.name}@given", type=value.type))
                for node, index in uses:
                    node.replace_input_with(index, given)
            # What the graph declares may be the very thing that is wrong.
            value.shape, value.type = None, value.type if value.is_graph_output() else None
        feeds = {}
        for value in list(graph.inputs):
            feed = values[walk.name(value).removesuffix("@given")]
            value.shape = ir.Shape(feed.shape)
            # TensorRT must know shapes when it builds.
            if feed.dtype == np.int64 and feed.size <= _SHAPE_LIKE_SIZE and value.name not in self.feeds:
                graph.inputs.remove(value)
                value.const_value = ir.tensor(feed)
                graph.register_initializer(value)
            else:
                feeds[walk.name(value)] = feed
        return self._model_of(graph), feeds

    def _model_of(self, graph: ir.Graph) -> ir.Model:
        graph.name = "piece"
        graph.opset_imports.update(self.model.opset_imports)
        return ir.Model(graph, ir_version=max(self.model.ir_version, 4))

    def run(self, runtime: Runtime, piece: ir.Model, feeds: Arrays) -> dict[str, Array]:
        """Raises Refused."""
        if not piece.graph.outputs:
            return {}
        with np.errstate(over="ignore"):
            feeds = {
                walk.name(info): feeds[walk.name(info)].astype(dtype_of(info), copy=False)
                for info in piece.graph.inputs
            }
        path = files.save(piece, self.folder)
        try:
            with runtime.open(path, [feeds]) as session:
                return session.run(feeds)
        finally:
            path.unlink(missing_ok=True)

    def run_side_by_side(self, runtime: Runtime, pieces: Sequence[tuple[ir.Model, Arrays]]) -> list[dict[str, Array]]:
        """In one session. The pieces share no name, so that none is fused with another. Raises Refused."""
        graphs = [piece.graph.clone() for piece, _ in pieces]
        for number, graph in enumerate(graphs):
            named: list[ir.Value | ir.Node] = [*walk.values(graph), *graph.all_nodes()]
            for each in named:
                each.name = f"{number}/{each.name}"
        joined = ir.GraphView(
            [value for graph in graphs for value in graph.inputs],
            [value for graph in graphs for value in graph.outputs],
            nodes=[node for graph in graphs for node in graph],
            initializers=[value for graph in graphs for value in graph.initializers.values()],
        )
        feeds = {f"{n}/{name}": feed for n, (_, given) in enumerate(pieces) for name, feed in given.items()}
        results = self.run(runtime, self._model_of(joined.clone()), feeds)
        outputs = [walk.names(piece.graph.outputs) for piece, _ in pieces]
        return [{name: results[f"{number}/{name}"] for name in names} for number, names in enumerate(outputs)]

    def inputs_of(self, runtime: Runtime, *stretches: Sequence[ir.Node]) -> dict[str, Array]:
        """What each of these reads from the rest of the graph, computed from its inputs."""
        wanted: set[str] = set()
        for nodes in stretches:
            made = {name for node in nodes for name in walk.names(node.outputs)}
            wanted |= {name for node in nodes for name in walk.reads(node) if name in self.producers} - made
        names = sorted(wanted)
        return self.feeds | self.run(runtime, *self.piece(walk.needed(self.nodes, names)[0], self.feeds, names))

    def _sizes(self) -> list[int]:
        """The bytes that each node adds to a piece. An unknown size is taken to be that of the node's inputs."""
        model = self._model_of(self.model.graph.clone())
        for value in (value for node in model.graph for value in node.outputs):
            value.shape = None
        for value in walk.real_inputs(model.graph):
            value.shape = ir.Shape(self.feeds[walk.name(value)].shape)
        known = {
            walk.name(value): 4 * math.prod(value.shape.numpy())
            for value in walk.values(walk.with_types(model, data_prop=True).graph)
            if value.shape and value.shape.is_static()
        }
        weights = {name: known.get(name, 0) for name in self._weights}
        for node in self._fixed:
            weights |= dict.fromkeys(
                walk.names(node.outputs), max((weights.get(name, 0) for name in walk.names(node.inputs)), default=0)
            )
        sizes = []
        for node in self.nodes:
            guess = max((known.get(name, 0) for name in walk.names(node.inputs) if name not in weights), default=0)
            own = sum(known.setdefault(name, guess) for name in walk.names(node.outputs))
            sizes.append(own + sum(weights.get(name, 0) for name in walk.names(node.inputs)))
        return sizes
