"""Where an exported graph departs from eager PyTorch, module by module.

The first boundary that is wrong although all before it are right names a culprit. PyTorch's value is then put in its
place and the graph is run again, which confirms that culprit and uncovers the next.
"""

import itertools
import time
from collections.abc import Callable, Collection, Iterable, Iterator

import onnx_ir as ir

from parity.core.arrays import Array
from parity.core.report import Culprit, DepthPoint
from parity.diagnose.probes import eager
from parity.diagnose.probes.boundaries import BoundaryMatch, matches, ports_of
from parity.diagnose.probes.eager import Key, ModuleCall, Step
from parity.diagnose.probes.graph_values import node_culprit, sketch_graph
from parity.diagnose.probes.pieces import Cutter
from parity.diagnose.probes.sketch import Sketch, Sketches
from parity.diagnose.requests import FindDivergence
from parity.diagnose.results import Blame
from parity.graph import origins, walk
from parity.model.loaded import loaded
from parity.providers.base import Refused

_MOST_ROUNDS = 32


class _Comparison:
    """PyTorch's run and the graph's, on one sample."""

    def __init__(self, job: FindDivergence, sample: int) -> None:
        self._job, self._sample = job, sample
        self.steps = self._record()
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
        if any(_descendants([step], spoiled)):
            return False
        self.spoiled.update(spoiled)
        self._overrides[name] = value
        self.graph, self.matches, self.stuck = graph, match, stuck
        return True

    def _record(self, keep: int | None = None) -> list[Step]:
        state = loaded()
        call = state.torch.call(self._job.inputs.folder / str(self._sample), self._job.inputs.sample(self._sample))
        return eager.record(state.torch.model, call, state.subject.home, keep)

    def _run(self, overrides: dict[str, Array]) -> tuple[Sketches, dict[Step, BoundaryMatch], ir.Node | None]:
        sizes = {step.sketch.size for step in self.steps if step.kind == "return"}
        values = sketch_graph(self.cutter, self._job.teacher, sizes, overrides)
        graph = Sketches(values.sketches, self._job.tolerance)
        return graph, matches(self.steps, self._ports, graph), values.stuck


def first_divergence(job: FindDivergence) -> Blame:
    deadline = time.monotonic() + job.seconds
    control = _Comparison(job, 0) if job.example_is_right else None
    run = _Comparison(job, job.sample)
    accumulated = dict(run.matches)
    on_example = None
    if control and not control.wrong_results():
        on_example = {step.key: match.status for step, match in control.matches.items()}
    # What the graph lacks even on the example, where it is right, was fused or folded away.
    excused = {step for step in run.matches if on_example and on_example.get(step.key, "right") != "right"}
    blamed: dict[Step, Culprit] = {}
    remark = ""
    for _ in range(_MOST_ROUNDS):
        suspects = [step for step in _suspects(run) if step not in excused]
        if not suspects or (blamed and time.monotonic() > deadline):
            break
        first = suspects[0]
        if first in run.spoiled or any(first.sketch.distance(step.sketch) == 0 for step in blamed):
            break  # The mending has leaked, or has not reached this far, so nothing later can be trusted.
        wrong = next((step for step in _descendants([first], suspects) if run.matches[step].counterpart), None)
        culprit, said = _culprit(first, wrong, run, on_example, job)
        if wrong and not run.mend(wrong):
            excused.add(wrong)
            continue
        blamed[first], remark = culprit, remark or said
        if not wrong or run.matches[wrong].status != "right":
            break
    if not blamed and run.stuck:
        return Blame([node_culprit(run.stuck)], _warning(job, {origins.source_of(run.stuck)})[1])
    culprits = {(culprit.module, culprit.source): culprit for culprit in reversed(blamed.values())}
    return Blame(list(culprits.values())[::-1], remark, _depth(run, accumulated, blamed))


def _suspects(run: _Comparison) -> Iterator[Step]:
    """In order, the boundaries that are not right and lead to a wrong output with no right one between."""
    right = run.right()
    cone = _ancestors(run.wrong_results(), lambda step: step not in right)
    vouched = _ancestors((step for step in right if step.sketch.sums.any()), lambda _: True)
    inputs = [step for step in run.matches if step.kind == "entry" and not step.call.caller]
    from_inputs = set(_descendants(inputs, run.steps))
    for step in (step for step in run.steps if step in cone and step.kind != "op" and step not in inputs):
        if run.matches[step].status == "wrong":
            yield step
        elif step in vouched or (run.stuck and step in from_inputs):
            continue
        elif step.kind == "return":
            if not any(each.kind == "entry" and each.sketch.distance(step.sketch) == 0 for each in step.parents):
                yield step
        elif step in from_inputs and step.sketch.is_float and not step.sketch.special:  # Masks take many forms.
            yield step


def _ancestors(steps: Iterable[Step], passable: Callable[[Step], bool]) -> set[Step]:
    """The steps themselves, too."""
    seen, waiting = set(), list(steps)
    while waiting:
        if (step := waiting.pop()) not in seen:
            seen.add(step)
            waiting += filter(passable, step.parents)
    return seen


def _descendants(roots: Iterable[Step], among: Iterable[Step]) -> Iterator[Step]:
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


def _culprit(
    step: Step, wrong: Step | None, run: _Comparison, on_example: Collection[Key] | None, job: FindDivergence
) -> tuple[Culprit, str]:
    """`wrong` is the first boundary, from `step` on, for which the graph has a tensor to measure."""
    call = step.call.caller if step.kind == "entry" and step.call.caller else step.call
    called = {key[:2] for key in on_example or ()}
    while call.caller and ((call.path, call.occurrence) not in called if called else run.took_another_way(call)):
        call = call.caller  # The export never got here, so the fault is the branch that leads here.
    source, remark = _warning(job, call.lines)
    lost = _lost_operator(step, call, run, source)
    node = _stray_node(run, run.matches[step].counterpart, call.path, lost)
    source = source or (lost.source if lost else None) or (origins.source_of(node) if node else None)
    culprit = Culprit(
        module=call.path,
        node=walk.name(node) if node else None,
        op=node.op_type if node else lost.name if lost else None,
        source=source or loaded().subject.modules().get(call.path) or step.source,
        own_error=run.matches[wrong].error if wrong else None,
    )
    return culprit, remark


def _warning(job: FindDivergence, lines: Iterable[str | None]) -> tuple[str | None, str]:
    warning = next((each for each in job.tracer_warnings if each.source in set(lines)), None)
    return (warning.source, f"The tracer warned there: “{warning.text}”.") if warning else (None, "")


def _lost_operator(step: Step, call: ModuleCall, run: _Comparison, source: str | None) -> Step | None:
    """Of the module's own operators that give a value which the graph never has, the likeliest to be at fault."""

    def is_lost(each: Step) -> bool:
        return each.sketch not in run.graph

    cone = _ancestors([step], is_lost)
    own = [each for each in run.steps if each.kind == "op" and each.call is call and is_lost(each)]
    own = [each for each in own if each.source == source] if source else own
    leading = [each for each in own if each in cone and each.parents]
    return next(itertools.chain(leading, (each for each in own if each.name.endswith("_")), own), None)


def _stray_node(run: _Comparison, counterpart: str | None, module: str, lost: Step | None) -> ir.Node | None:
    """Of the module's nodes that lead to the wrong tensor and give values that PyTorch never has, the likeliest."""
    known = Sketches({str(index): step.sketch for index, step in enumerate(run.steps)}, run.graph.tolerance)

    def results(node: ir.Node) -> list[Sketch]:
        return [run.graph.by_name[name] for name in walk.names(node.outputs) if name in run.graph.by_name]

    own = [node for node in run.cutter.nodes if origins.module_of(node) in (module, None)]
    nodes = walk.needed(
        [node for node in own if not any(each in known for each in results(node))], [counterpart or ""]
    )[0]
    if lost:
        nodes = [node for node in nodes if origins.source_of(node) == lost.source] or nodes
        like = (lost.sketch.shape, lost.sketch.is_float)
        nodes = [node for node in nodes if any((each.shape, each.is_float) == like for each in results(node))][
            :1
        ] or nodes
    return nodes[-1] if nodes else None


def _depth(run: _Comparison, accumulated: dict[Step, BoundaryMatch], blamed: dict[Step, Culprit]) -> list[DepthPoint]:
    """One point for each module's result. Own errors are those left once the culprits are mended."""
    points = []
    for step in run.steps:
        if culprit := blamed.get(step):
            error = accumulated[step].error if accumulated[step].counterpart else culprit.own_error
            name, own = culprit.module or "model", culprit.own_error
            points.append(DepthPoint(node=name, module=culprit.module, own=own, accumulated=error, culprit=True))
        elif step.kind == "return" and accumulated[step].status != "absent":
            path, own, error = step.call.path, run.matches[step].error, accumulated[step].error
            points.append(DepthPoint(node=path or "model", module=path, own=own, accumulated=error))
    return points
