"""A sketch of every tensor in a graph's run, taken piece by piece."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import onnx_ir as ir

from parity.core.arrays import Array, Arrays
from parity.core.report import Culprit
from parity.diagnose.probes.pieces import Cutter
from parity.diagnose.probes.sketch import Sketch
from parity.graph import files, origins, walk
from parity.providers.base import Refused
from parity.providers.runtime import Runtime


@dataclass(frozen=True)
class GraphValues:
    sketches: dict[str, Sketch]
    stuck: ir.Node | None
    """The node at which the run could not go on."""


def node_culprit(node: ir.Node) -> Culprit:
    return Culprit(
        module=origins.module_of(node), node=walk.name(node), op=node.op_type, source=origins.source_of(node)
    )


def sketch_graph(cutter: Cutter, runtime: Runtime, sizes: Collection[int], overrides: Arrays) -> GraphValues:
    """`overrides` replace what their nodes compute. Constants are included if they have one of these `sizes`."""
    sketches = {name: Sketch.of(feed) for name, feed in cutter.feeds.items()}
    for name, tensor in walk.constants(cutter.model.graph).items():
        if tensor.size in sizes:
            sketches[name] = Sketch.of(files.array_of(tensor, cutter.folder))
    values = dict(cutter.feeds)
    for start, stop in cutter.spans():
        results, stuck = _run_as_far_as_possible(
            cutter, runtime, cutter.nodes[start:stop], {**values, **overrides}, overrides
        )
        sketches |= {name: Sketch.of(result) for name, result in results.items()}
        if stuck:
            return GraphValues(sketches, stuck)
        values = {name: value for name, value in (values | results).items() if cutter.is_live(name, stop)}
    return GraphValues(sketches, None)


def _run_as_far_as_possible(
    cutter: Cutter, runtime: Runtime, nodes: list[ir.Node], values: Arrays, overrides: Arrays
) -> tuple[dict[str, Array], ir.Node | None]:
    stuck = None
    while True:
        piece, feeds = cutter.piece(nodes, values, cutter.visible(nodes), forced=overrides)
        try:
            results = cutter.run(runtime, piece, feeds)
        except Refused as error:
            named = set(re.findall(r"Name:'(.+?)'|Node \((.+?)\) Op|node name: (.+?)\)", str(error)))
            at = next((i for i, node in enumerate(nodes) if any(walk.name(node) in names for names in named)), None)
            if at is None:
                raise
            stuck, nodes = nodes[at], nodes[:at]
        else:
            return {name: overrides.get(name, result) for name, result in results.items()}, stuck
