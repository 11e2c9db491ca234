"""What quantising each layer alone does to the outputs.

In integers every layer is a little off, and a node's own error says little of its effect. So one session holds each
value both ways, behind a switch, and is run once for each layer.
"""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np
import onnx_ir as ir

from parity.compare import views
from parity.compare.metrics import measure
from parity.core.arrays import Array, Arrays
from parity.core.budgets import Budget
from parity.core.precisions import budget
from parity.diagnose.probes.twins import Site, Twins, unread
from parity.diagnose.requests import Sensitivities
from parity.diagnose.results import Loss, NodeError, Sensitivity
from parity.graph import files, origins, selection, walk
from parity.graph.binding import dtype_of

_BROKEN = 20.0
"""In budgets: the effect of another shape, or of NaN."""
_LOOKED_INTO = 3


def measure_layers(job: Sensitivities) -> list[Sensitivity]:
    model, fp32 = files.load(job.graph), files.load(job.fp32) if job.fp32 else None
    originals = {walk.name(node): node for node in (fp32.graph.all_nodes() if fp32 else ())}
    units = selection.units(model) | (selection.units(fp32) if fp32 else {})
    weights, twins = selection.weights(fp32 or model), Twins(model, fp32, job.graph.parent)
    others = unread(model, twins.sites, originals)
    sites: dict[str, dict[ir.Node, list[Site]]] = defaultdict(lambda: defaultdict(list))
    for site in twins.sites:
        sites[units[walk.name(site.owner)]][site.owner].append(site)

    with _Switchboard(job, model, twins) as board:
        effects = board.effects({unit: list(owners) for unit, owners in sites.items()}, job.samples)
        found = []
        for rank, unit in enumerate(sorted(sites, key=lambda unit: -effects[unit])):
            owners = list(sites[unit])
            if len(owners) > 1 and rank < _LOOKED_INTO:
                alone = board.effects({walk.name(each): [each] for each in owners}, job.samples[:1])
                owner = max(owners, key=lambda each: alone[walk.name(each)])
            else:
                owner = max(owners, key=lambda each: sum(site.weights for site in sites[unit][each]))
            size = sum(site.weights for each in sites[unit].values() for site in each)
            found.append(Sensitivity(_described(owner, unit, board.loss(sites[unit][owner])), effects[unit], size))
    order = {unit: index for index, unit in enumerate(dict.fromkeys(units.values()))}
    # What could not be tried shares the error that the rest leaves unexplained.
    rest = math.sqrt(max(job.error**2 - sum(each.effect**2 for each in found), job.error**2 / 4) / (len(others) or 1))
    found += [
        Sensitivity(_described(each, units[walk.name(each)], None), rest, weights.get(walk.name(each), 0))
        for each in others
    ]
    for each in found:
        each.node.own = each.effect * budget(job.precision).relative
    return sorted(found, key=lambda each: order[each.node.unit])


def _described(node: ir.Node, unit: str, loss: Loss | None) -> NodeError:
    module, source = origins.module_of(node), origins.source_of(node)
    return NodeError(walk.name(node), node.op_type, module, source, unit, is_float=True, loss=loss)


class _Switchboard:
    def __init__(self, job: Sensitivities, model: ir.Model, twins: Twins) -> None:
        self._job, self._deadline, graph = job, time.monotonic() + job.seconds, model.graph
        self._types = {walk.name(value): dtype_of(value) for value in walk.real_inputs(graph)}
        self._switches = {site.owner: f"switch@{number}" for number, site in enumerate(twins.sites)}
        switches = {name: ir.val(name, ir.DataType.BOOL, []) for name in self._switches.values()}
        graph.inputs.extend(switches.values())
        for site in twins.sites:
            twins.reroute(site, twins.add("Where", switches[self._switches[site.owner]], site.quantised, site.exact))
        self._outputs = walk.names(graph.outputs)
        self._ends: dict[ir.Value, list[ir.Value]] = {}
        for exact in dict.fromkeys(site.exact for site in twins.sites if site.held):
            self._ends[exact] = [twins.add(op, exact, keepdims=0) for op in ("ReduceMin", "ReduceMax")]
            for end in self._ends[exact]:
                end.type = ir.TensorType(ir.DataType.FLOAT)
                graph.outputs.append(end)
        graph.sort()
        self._path = files.save(model, job.graph.parent)
        self._session = job.teacher.open(self._path, [])
        self._worst: Arrays = {}

    def __enter__(self) -> "_Switchboard":
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()
        self._path.unlink()

    def effects(self, groups: dict[str, list[ir.Node]], samples: Iterable[int]) -> dict[str, float]:
        """In budgets, as the root of the mean square over as many of the samples as there is time for."""
        squares: dict[str, list[float]] = {name: [] for name in groups}
        for sample in samples:
            started, given = time.monotonic(), self._job.feeds(sample)
            feeds = {name: given[name].astype(dtype) for name, dtype in self._types.items()}
            truth = self._run(feeds, ())
            self._worst = self._worst or truth
            for name, owners in groups.items():
                result = self._run(feeds, owners)
                effects = (_effect(result[each], truth[each], self._job) for each in self._outputs if each in truth)
                squares[name].append(max(effects, default=0.0) ** 2)
            if 2 * time.monotonic() - started > self._deadline:
                break
        return {name: math.sqrt(sum(each) / len(each)) for name, each in squares.items()}

    def _run(self, feeds: Arrays, quantised: Collection[ir.Node]) -> dict[str, Array]:
        return self._session.run({**feeds, **{name: np.array(of in quantised) for of, name in self._switches.items()}})

    def loss(self, sites: list[Site]) -> Loss | None:
        """Of the coarsest activation among these, or of one that is clipped."""
        losses = []
        for site in (site for site in sites if site.held):
            low, high, step = site.held or (0, 0, 0)
            least, most = (float(self._worst[walk.name(end)]) for end in self._ends[site.exact])
            peak, margin = max(-least, most), 0.1 * (high - low)
            if not math.isfinite(step):
                losses.append(Loss("overflow", math.inf, float(np.iinfo(np.int8).max)))
            elif most > high + margin or least < low - margin:
                losses.append(Loss("overflow", peak, max(high, -low)))
            else:
                losses.append(Loss("lost digits", peak, step))
        return max(losses, key=lambda each: (each.kind == "overflow", each.limit), default=None)


@np.errstate(all="ignore")
def _effect(result: Array, truth: Array, job: Sensitivities) -> float:
    """The error as a share of its budget: of the whole, or in a view in which the cell fails."""
    allowed: Budget = budget(job.precision)
    if result.shape != truth.shape or (truth.dtype.kind == "f" and (np.isfinite(result) != np.isfinite(truth)).any()):
        return _BROKEN
    if truth.dtype.kind != "f" or not truth.size:
        return float((result != truth).mean()) / allowed.flips if truth.size else 0.0
    found = measure(result, truth)
    parts = views.of_the_whole(found, allowed)
    parts += views.of_the_parts(result, truth, found, allowed) if set(job.views) - {"whole"} else []
    parts = [each for each in parts if each.view in ("whole", *job.views) and each.errors.size]
    return min(_BROKEN, max(each.worst(np.isfinite(each.errors))[1] / each.limit for each in parts))
