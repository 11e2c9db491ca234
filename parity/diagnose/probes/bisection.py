"""Finding faults that vanish when tensors are exposed, as those of fused nodes do.

Each experiment runs a stretch of the graph unmodified, on the true inputs, and looks only at what leaves it. Where a
session costs an engine's build, all the stretches of a round share one.
"""

import itertools
import time
from collections.abc import Iterable, Sequence

import onnx_ir as ir

from parity.core.report import DepthPoint
from parity.diagnose.probes.own_error import blank_errors, difference
from parity.diagnose.probes.pieces import Cutter
from parity.diagnose.requests import Bisect
from parity.diagnose.results import Bisected, Group
from parity.graph import origins, walk
from parity.providers.base import Refused

Span = tuple[int, int]
"""From one of the graph's cuts to a later one, by their numbers."""
_PLOTTED_STRETCHES = 12
_WINDOWS = 8
_SHORT = 6


class _Search:
    def __init__(self, job: Bisect) -> None:
        self._job, self._builds = job, job.builds
        self._deadline = time.monotonic() + job.seconds
        self.cutter = Cutter(job.graph, job.feeds())
        self.cuts = self.cutter.cuts()
        self.errors: dict[Span, dict[str, float] | None] = {}
        """Of each value that leaves a stretch. None where it did not run, which is no evidence either way."""

    def nodes(self, span: Span) -> list[ir.Node]:
        return self.cutter.nodes[self.cuts[span[0]] : self.cuts[span[1]]]

    def measure(self, spans: Iterable[Span]) -> None:
        new = [span for span in dict.fromkeys(spans) if span not in self.errors]
        self.errors |= dict.fromkeys(new)
        shares = [new] if self._job.student.target.row.builds_engines else [[span] for span in new]
        for together in filter(None, shares):
            if self._builds > 0 and time.monotonic() < self._deadline:
                self._builds -= 1
                self._run(together)

    def _run(self, spans: Sequence[Span]) -> None:
        cutter, job = self.cutter, self._job
        try:
            true = cutter.inputs_of(job.teacher, *map(self.nodes, spans))
            pieces = [cutter.piece(self.nodes(span), true, self._leaving(span)) for span in spans]
            truths, results = (cutter.run_side_by_side(runtime, pieces) for runtime in (job.teacher, job.student))
        except Refused:
            return
        for span, truth, result in zip(spans, truths, results, strict=True):
            self.errors[span] = {name: difference(result[name], truth[name]) for name in truth}

    def _leaving(self, span: Span) -> list[str]:
        return [name for name in self.cutter.visible(self.nodes(span)) if self.cutter.is_live(name, self.cuts[span[1]])]

    def worst(self, span: Span) -> float:
        return max((self.errors[span] or {}).values(), default=0.0)

    def narrowed(self, spans: list[Span]) -> list[Span]:
        """Each wrong stretch gives way to the shortest wrong ones within it, round by round, until none has any."""
        done: list[Span] = []
        waiting = dict.fromkeys(spans, _windows)
        while waiting:
            tried = {span: way(span) for span, way in waiting.items()}
            self.measure(itertools.chain(*tried.values()))
            ways, waiting = waiting, {}
            for span, inner in tried.items():
                if wrong := [each for each in inner if self.worst(each) > self._job.threshold]:
                    waiting |= dict.fromkeys(wrong if ways[span] is _windows else _apart(wrong), _windows)
                elif ways[span] is _windows and span[1] - span[0] > _SHORT:
                    waiting[span] = _trimmed
                else:
                    done.append(span)
            waiting = {span: waiting[span] for span in _innermost([*waiting, *done]) if span in waiting}
        return _apart(done)

    def involved(self, span: Span) -> list[ir.Node]:
        wrong = [name for name, error in (self.errors[span] or {}).items() if error > self._job.threshold]
        return walk.needed(self.nodes(span), wrong)[0]


def _windows(span: Span) -> list[Span]:
    """Of a short stretch, every part. Of a long one, quarters that overlap by half, so that no fusion is cut in all."""
    start, stop = span
    if stop - start <= _SHORT:
        return [part for part in itertools.combinations(range(start, stop + 1), 2) if part != span]
    stride = max(-(-(stop - start) // _WINDOWS), _SHORT // 2)
    return [(at, min(at + 2 * stride, stop)) for at in range(start, stop - stride, stride)]


def _trimmed(span: Span) -> list[Span]:
    """For a fault that is longer than a window: the stretch with more and more taken off either end."""
    start, stop = span
    amounts = [1 << power for power in range((stop - start - 1).bit_length())]
    return [part for amount in amounts for part in ((start + amount, stop), (start, stop - amount))]


def _innermost(spans: Sequence[Span]) -> list[Span]:
    return [a for a in dict.fromkeys(spans) if not any(a != b and a[0] <= b[0] and b[1] <= a[1] for b in spans)]


def _apart(spans: Sequence[Span]) -> list[Span]:
    """Stretches that overlap show one fault, and the shortest shows it best."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span[1] - span[0], span)):
        if all(span[1] <= other[0] or other[1] <= span[0] for other in kept):
            kept.append(span)
    return sorted(kept)


def search(job: Bisect) -> Bisected:
    state = _Search(job)
    whole = (0, len(state.cuts) - 1)
    spans = state.narrowed([whole])
    if spans == [whole]:  # The cell failed, but perhaps by less than the threshold.
        state.measure(spans)
        spans = [whole] if state.worst(whole) > job.threshold and None not in state.errors.values() else []
    complete = None not in state.errors.values()
    groups = [
        Group(list(blank_errors(state.cutter.model, state.involved(span)).values()), state.worst(span))
        for span in spans
    ]
    return Bisected(groups, complete, _depth(state, spans) if spans and job.plot else [])


def _depth(state: _Search, spans: list[Span]) -> list[DepthPoint]:
    """One point for each stretch, with every faulty group as a stretch of its own."""
    last = len(state.cuts) - 1
    marks = {*range(0, last, max(1, last // _PLOTTED_STRETCHES)), last}
    marks = {mark for mark in marks if not any(start < mark < stop for start, stop in spans)}
    points = []
    for span in itertools.pairwise(sorted(marks.union(*spans))):
        state.measure([span, prefix := (0, span[1])])
        if state.errors[span] is not None and state.errors[prefix] is not None:
            node, errors = state.nodes(span)[-1], {"own": state.worst(span), "accumulated": state.worst(prefix)}
            module = origins.module_of(node)
            points.append(
                DepthPoint(node=walk.name(node), op=node.op_type, module=module, culprit=span in spans, **errors)
            )
    return points
