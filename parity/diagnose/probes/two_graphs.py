"""Where one ONNX file departs from another that is its reference."""

from dataclasses import replace

from parity.diagnose.probes.graph_values import node_culprit, sketch_graph
from parity.diagnose.probes.pieces import Cutter
from parity.diagnose.probes.sketch import Sketches
from parity.diagnose.requests import CompareGraphs
from parity.diagnose.results import Blame
from parity.graph import walk


def first_divergence(job: CompareGraphs) -> Blame:
    """The first node on the way to a wrong output whose result the reference never has, nor anything made from it."""
    truth = sketch_graph(Cutter(job.reference, replace(job, graph=job.reference).feeds()), job.teacher, (), {})
    known = Sketches(truth.sketches, job.tolerance)
    cutter = Cutter(job.graph, job.feeds())
    values = sketch_graph(cutter, job.teacher, (), {})
    if values.stuck:
        return Blame([node_culprit(values.stuck)])
    right = {name for name, sketch in values.sketches.items() if sketch in known}
    vouched = {
        walk.name(node) for node in walk.needed(cutter.nodes, (n for n in right if values.sketches[n].is_float))[0]
    }
    stray = [
        node for node in cutter.nodes if right.isdisjoint(walk.names(node.outputs)) and walk.name(node) not in vouched
    ]
    cone = walk.needed(stray, cutter.outputs)[0]
    floats = [node for node in cone if any(values.sketches[name].is_float for name in cutter.visible([node]))]
    return Blame([node_culprit(node) for node in (floats or cone)[:1]])
