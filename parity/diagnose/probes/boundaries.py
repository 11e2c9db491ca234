"""Holding what enters and leaves each PyTorch module against the graph's tensors, by value.

The exporters' names are not needed for that. Where nodes do carry their module, they narrow down which of the graph's
tensors ought to hold the value.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal

from parity.diagnose.probes.eager import Key, Step
from parity.diagnose.probes.pieces import Cutter
from parity.diagnose.probes.sketch import Sketch, Sketches
from parity.graph import origins, walk

Ports = dict[tuple[str, str], list[str]]
"""By module path and `entry` or `return`: the graph's tensors that enter or leave that module's nodes."""


@dataclass(frozen=True)
class BoundaryMatch:
    status: Literal["right", "wrong", "absent"]
    """`absent`: the graph has no such tensor, and none in its place. A fusion does that, and so does a lost branch."""
    counterpart: str | None = None
    error: float = 0.0
    same_shape: bool = False


_ELSEWHERE = BoundaryMatch("right")


def ports_of(cutter: Cutter) -> Ports:
    ports: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    ports["", "return"] = dict.fromkeys(cutter.outputs)
    readers = [(origins.module_of(node), walk.reads(node)) for node in cutter.nodes] + [("", cutter.outputs)]
    for reader, names in readers:
        for name in names:
            if name in cutter.producers or name in cutter.feeds:
                maker = origins.module_of(cutter.producers[name]) if name in cutter.producers else ""
                for kind, inside, outside in (("return", maker, reader), ("entry", reader, maker)):
                    parts = inside.split(".") if inside else []
                    for path in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
                        if not origins.is_within(outside, path):
                            ports[path, kind][name] = None
    return {place: list(names) for place, names in ports.items()}


def matches(steps: Sequence[Step], ports: Ports, graph: Sketches, shaped: Container[Key]) -> dict[Step, BoundaryMatch]:
    """At the places in `shaped`, the right values in another shape are wrong. Elsewhere a reshape may be fused."""
    by_place: dict[tuple[str, str], list[Step]] = defaultdict(list)
    for step in steps:
        if step.kind != "op":
            by_place[step.call.path, step.kind].append(step)
    found: dict[Step, BoundaryMatch] = {}
    for place, group in by_place.items():
        own = {name: graph.by_name[name] for name in ports.get(place, []) if name in graph.by_name}
        matched = Sketches({str(index): step.sketch for index, step in enumerate(group)}, graph.tolerance)
        spare = {name: sketch for name, sketch in own.items() if sketch not in matched}
        found |= {step: _match(step.sketch, own, spare, graph, step.key in shaped) for step in group}
    wrong: list[Sketch] = []
    for step in (step for step in steps if step in found):
        if found[step].status == "wrong":
            wrong.append(step.sketch)
        elif found[step] is _ELSEWHERE and any(sketch.distance(step.sketch) == 0 for sketch in wrong):
            found[step] = BoundaryMatch(
                "absent"
            )  # Handed on unchanged, by dropout say, after the graph went on without it.
    return {step: found[step] for step in steps if step in found}


def _match(
    truth: Sketch, own: dict[str, Sketch], spare: dict[str, Sketch], graph: Sketches, shaped: bool
) -> BoundaryMatch:
    nearest = min((sketch.distance(truth) for sketch in own.values()), default=float("inf"))
    if nearest <= graph.tolerance:
        same = {
            name: each.shape == truth.shape for name, each in own.items() if each.distance(truth) <= graph.tolerance
        }
        if shaped and not any(same.values()):
            return BoundaryMatch("wrong", next(iter(same)), float("inf"))
        return BoundaryMatch("right", error=nearest, same_shape=any(same.values()))
    alike = {name: sketch for name, sketch in spare.items() if sketch.is_float == truth.is_float}
    if same_shape := [name for name, sketch in alike.items() if sketch.shape == truth.shape]:
        return BoundaryMatch("wrong", same_shape[0], spare[same_shape[0]].distance(truth))
    if truth in graph:
        return _ELSEWHERE
    if same_rank := [name for name, sketch in alike.items() if len(sketch.shape) == len(truth.shape)]:
        return BoundaryMatch("wrong", same_rank[0], float("inf"))
    return BoundaryMatch("absent")
