"""Finding faults that vanish when tensors are exposed, as those of fused nodes do.

Each experiment runs a stretch of the graph unmodified, on the true inputs, and looks only at what leaves it.
"""

import bisect
import itertools
import time

from onnx import NodeProto

from parity.arrays import Array
from parity.diagnose.findings import Bisected, Group
from parity.diagnose.jobs import Bisect
from parity.diagnose.own_error import blank_errors, difference
from parity.diagnose.pieces import Cutter
from parity.graph import origins, walk
from parity.providers.base import Refused
from parity.report.schema import DepthPoint

_PLOTTED_STRETCHES = 12


class _BudgetSpent(Exception):
    pass


class _Search:
    def __init__(self, job: Bisect) -> None:
        self._job, self._builds = job, job.builds
        self._deadline = time.monotonic() + job.seconds
        self.cutter = Cutter(job.graph, job.feeds())
        self.cuts = self.cutter.cuts()
        self._errors: dict[tuple[int, int], dict[str, float]] = {}
        self._inputs: tuple[int, dict[str, Array]] = (0, self.cutter.feeds)

    def errors(self, start: int, stop: int) -> dict[str, float]:
        """Of each value that leaves this stretch."""
        if (start, stop) not in self._errors:
            if self._builds <= 0 or time.monotonic() > self._deadline:
                raise _BudgetSpent
            self._builds -= 1
            cutter, nodes = self.cutter, self.cutter.nodes[start:stop]
            if self._inputs[0] != start:
                self._inputs = start, cutter.inputs_of(self._job.teacher, cutter.nodes[start:])
            names = [name for name in cutter.visible(nodes) if cutter.is_live(name, stop)]
            piece = cutter.piece(nodes, self._inputs[1], names)
            truth = cutter.run(self._job.teacher, *piece)
            try:
                result = cutter.run(self._job.student, *piece)
            except Refused:
                result = truth
            self._errors[start, stop] = {name: difference(result[name], truth[name]) for name in names}
        return self._errors[start, stop]

    def worst(self, start: int, stop: int) -> float:
        return max(self.errors(start, stop).values(), default=0.0)

    def is_wrong(self, start: int, stop: int) -> bool:
        return self.worst(start, stop) > self._job.threshold

    def narrowest(self, start: int) -> tuple[int, int]:
        """The earliest end at which the fault shows, and then the latest start."""
        ends = [cut for cut in self.cuts if cut > start]
        stop = ends[bisect.bisect_left(ends, True, hi=len(ends) - 1, key=lambda end: self.is_wrong(start, end))]
        starts = [cut for cut in reversed(self.cuts) if start <= cut < stop]
        reach = 0
        while not self.is_wrong(starts[reach], stop):  # Fused groups are short, so look nearby first.
            reach = min(4 * reach + 3, len(starts) - 1)
        return starts[bisect.bisect_left(starts, True, hi=reach, key=lambda each: self.is_wrong(each, stop))], stop

    def involved(self, start: int, stop: int) -> list[NodeProto]:
        wrong = [name for name, error in self.errors(start, stop).items() if error > self._job.threshold]
        return walk.needed(self.cutter.nodes[start:stop], wrong)[0]


def search(job: Bisect) -> Bisected:
    state, spans, complete = _Search(job), [], True
    start, end = 0, len(state.cutter.nodes)
    try:
        while start < end and state.is_wrong(start, end):
            spans.append(state.narrowest(start))
            start = spans[-1][1]
    except _BudgetSpent:
        complete = False
    groups = [
        Group(list(blank_errors(state.cutter.model, state.involved(*span)).values()), state.worst(*span))
        for span in spans
    ]
    return Bisected(groups, complete, _depth(state, spans) if spans and job.plot else [])


def _depth(state: _Search, spans: list[tuple[int, int]]) -> list[DepthPoint]:
    """One point for each stretch, with every faulty group as a stretch of its own."""
    marks = {*state.cuts[:: max(1, len(state.cuts) // _PLOTTED_STRETCHES)], state.cuts[-1]}
    marks = {mark for mark in marks if not any(start < mark < stop for start, stop in spans)}
    points = []
    try:
        for start, stop in itertools.pairwise(sorted(marks.union(*spans))):
            node = state.cutter.nodes[stop - 1]
            errors = {"own": state.worst(start, stop), "accumulated": state.worst(0, stop)}
            module, culprit = origins.module_of(node), (start, stop) in spans
            points.append(DepthPoint(node=node.name, op=node.op_type, module=module, culprit=culprit, **errors))
    except _BudgetSpent:
        return []
    return points
