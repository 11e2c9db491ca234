"""Where one ONNX file departs from another that is its reference."""

from dataclasses import replace
from pathlib import Path

from parity.diagnose.findings import Located
from parity.diagnose.graph_values import node_culprit, sketch_graph
from parity.diagnose.jobs import FindDeparture
from parity.diagnose.pieces import Cutter
from parity.diagnose.sketch import Sketches
from parity.graph import walk


def locate(job: FindDeparture, reference: Path) -> Located:
    """The first node on the way to a wrong output whose result the reference never has, nor anything made from it."""
    truth = sketch_graph(Cutter(reference, replace(job, graph=reference).feeds()), job.teacher, (), {})
    known = Sketches(truth.sketches, job.tolerance)
    cutter = Cutter(job.graph, job.feeds())
    values = sketch_graph(cutter, job.teacher, (), {})
    if values.stuck:
        return Located([node_culprit(values.stuck)])
    right = {name for name, sketch in values.sketches.items() if sketch in known}
    vouched = {node.name for node in walk.needed(cutter.nodes, (n for n in right if values.sketches[n].is_float))[0]}
    stray = [node for node in cutter.nodes if right.isdisjoint(node.output) and node.name not in vouched]
    cone = walk.needed(stray, cutter.outputs)[0]
    floats = [node for node in cone if any(values.sketches[name].is_float for name in cutter.visible([node]))]
    return Located([node_culprit(node) for node in (floats or cone)[:1]])
