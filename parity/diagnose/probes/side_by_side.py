"""PyTorch's run and a graph's on one sample, held against each other at the boundaries of the modules."""

from collections.abc import Callable, Collection, Iterable, Iterator

import onnx_ir as ir

from parity.core.arrays import Array
from parity.diagnose.probes import eager
from parity.diagnose.probes.boundaries import BoundaryMatch, matches, ports_of
from parity.diagnose.probes.eager import Key, ModuleCall, Step
from parity.diagnose.probes.graph_values import sketch_graph
from parity.diagnose.probes.pieces import Cutter
from parity.diagnose.probes.sketch import Sketches
from parity.diagnose.requests import FindDivergence
from parity.graph import origins, walk
from parity.model import branches
from parity.model.calls import Call
from parity.model.loaded import loaded
from parity.providers.base import Refused


class SideBySide:
    """PyTorch's run and the graph's, on one sample."""

    def __init__(self, job: FindDivergence, sample: int, shaped: Collection[Key] | None = ()) -> None:
        """`shaped` are the boundaries whose shapes must match too. None means all."""
        self._job, self._sample = job, sample
        self.steps = self._record()
        self._shaped = {step.key for step in self.steps} if shaped is None else shaped
        self.cutter = Cutter(job.graph, job.feeds(sample), see_constants=True)
        self._ports = ports_of(self.cutter)
        self._overrides: dict[str, Array] = {}
        self.spoiled: set[Step] = set()
        """Right boundaries whose tensor was given a later value, as the graph lacks the steps between."""
        self.graph, self.matches, self.stuck = self._run(self._overrides)

    def right(self) -> set[Step]:
        return {step for step, match in self.matches.items() if match.status == "right"}

    def wrong_results(self) -> list[Step]:
        results = (step for step in self.matches if step.kind == "return" and not step.call.caller)
        return [step for step in results if self.matches[step].status != "right"]

    def took_another_way(self, call: ModuleCall) -> bool:
        """Whether the graph has nothing of this module, and something of a sibling that PyTorch did not call."""
        called = {step.call.path for step in self.steps}
        present = {path for path, _ in self._ports}
        parent = call.caller.path if call.caller else ""
        others = [path for path in present - called if origins.is_within(path, parent)]
        return call.path not in present and any(not any(origins.is_within(c, path) for c in called) for path in others)

    def is_fused_away(self, step: Step) -> bool:
        """Whether the graph computes this step's line in another form, as it does with a packed sequence."""
        varying = set(self.cutter.feeds)
        for node in self.cutter.nodes:
            varying.update(() if varying.isdisjoint(walk.reads(node)) else walk.names(node.outputs))
        names = (
            name
            for node in self.cutter.nodes
            if origins.source_of(node) == step.source
            for name in walk.names(node.outputs)
        )
        forms = {
            (len(each.shape), each.is_float)
            for name in names
            if name in varying and (each := self.graph.by_name.get(name))
        }
        return bool(forms) and not (step.sketch.is_float and (len(step.sketch.shape), True) in forms)

    def mend(self, step: Step) -> bool:
        """Gives the graph PyTorch's value here. Returns False, and undoes that, if it spoils what follows."""
        name, index = self.matches[step].counterpart, self.steps.index(step)
        value = self._record(keep=index)[index].value
        if name is None or name not in self.cutter.producers or value is None:
            return True
        try:
            graph, match, stuck = self._run(self._overrides | {name: value})
        except Refused:
            return True
        spoiled = [each for each in self.right() if match[each].status != "right"]
        if any(descendants([step], spoiled)):
            return False
        self.spoiled.update(spoiled)
        self._overrides[name] = value
        self.graph, self.matches, self.stuck = graph, match, stuck
        return True

    def watched(self) -> branches.Watched:
        return branches.watch(loaded().torch.model, self._call(), loaded().subject.home)

    def _call(self) -> Call:
        return loaded().torch.call(self._job.inputs.folder / str(self._sample), self._job.inputs.sample(self._sample))

    def _record(self, keep: int | None = None) -> list[Step]:
        return eager.record(loaded().torch.model, self._call(), loaded().subject.home, keep)

    def _run(self, overrides: dict[str, Array]) -> tuple[Sketches, dict[Step, BoundaryMatch], ir.Node | None]:
        sizes = {step.sketch.size for step in self.steps if step.kind == "return"}
        values = sketch_graph(self.cutter, self._job.teacher, sizes, overrides)
        graph = Sketches(values.sketches, self._job.tolerance)
        return graph, matches(self.steps, self._ports, graph, self._shaped), values.stuck


def ancestors(steps: Iterable[Step], passable: Callable[[Step], bool]) -> set[Step]:
    """The steps themselves, too."""
    seen, waiting = set(), list(steps)
    while waiting:
        if (step := waiting.pop()) not in seen:
            seen.add(step)
            waiting += filter(passable, step.parents)
    return seen


def descendants(roots: Iterable[Step], among: Iterable[Step]) -> Iterator[Step]:
    """Those of `among` that are roots or depend on one."""
    known = dict.fromkeys(roots, True)
    for step in among:
        path = [step]
        while path:
            if waiting := [parent for parent in path[-1].parents if parent not in known and path[-1] not in known]:
                path += waiting
            else:
                last = path.pop()
                known.setdefault(last, any(known.get(parent) for parent in last.parents))
        if known[step]:
            yield step
