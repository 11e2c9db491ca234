"""Where an exported graph departs from eager PyTorch, module by module.

The first boundary that is wrong although all before it are right names a culprit. PyTorch's value is then put in its
place and the graph is run again, which confirms that culprit and uncovers the next.
"""

import time
from collections.abc import Iterator

from parity.core.report import Culprit, DepthPoint
from parity.diagnose.probes.boundaries import BoundaryMatch
from parity.diagnose.probes.culprit import culprit_at, frozen_by_the_export, tracer_warning
from parity.diagnose.probes.eager import Step
from parity.diagnose.probes.graph_values import node_culprit
from parity.diagnose.probes.side_by_side import SideBySide, ancestors, descendants
from parity.diagnose.requests import FindDivergence
from parity.diagnose.results import Blame
from parity.graph import origins

_MOST_ROUNDS = 32


def first_divergence(job: FindDivergence) -> Blame:
    deadline = time.monotonic() + job.seconds
    control = SideBySide(job, 0) if job.example_is_right else None
    run = SideBySide(
        job, job.sample, {s.key for s, match in control.matches.items() if match.same_shape} if control else ()
    )
    if not (control or run.wrong_results()):
        run = SideBySide(job, job.sample, None)
    frozen = frozen_by_the_export(run, control) if control else []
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
        wrong = next((step for step in descendants([first], suspects) if run.matches[step].counterpart), None)
        culprit, said = culprit_at(first, wrong, run, on_example, job)
        for cause, place, sentence in frozen:
            if any(descendants([cause], [first])) if cause else place.module == culprit.module:
                culprit = culprit.model_copy(update=place.model_dump(include={"module", "op", "source"}))
                said = f"{sentence} {tracer_warning(job, [place.source])[1]}".strip()
                break
        if wrong and not run.mend(wrong):
            excused.add(wrong)
            continue
        blamed[first], remark = culprit, remark or said
        if not wrong or run.matches[wrong].status != "right":
            break
    if not blamed and run.stuck:
        return Blame([node_culprit(run.stuck)], tracer_warning(job, {origins.source_of(run.stuck)})[1])
    culprits = {(culprit.module, culprit.source): culprit for culprit in reversed(blamed.values())}
    return Blame(list(culprits.values())[::-1], remark, _depth(run, accumulated, blamed))


def _suspects(run: SideBySide) -> Iterator[Step]:
    """In order, the boundaries that are not right and lead to a wrong output with no right one between."""
    right = run.right()
    cone = ancestors(run.wrong_results(), lambda step: step not in right)
    vouched = ancestors((step for step in right if step.sketch.sums.any()), lambda _: True)
    inputs = [step for step in run.matches if step.kind == "entry" and not step.call.caller]
    from_inputs = set(descendants(inputs, run.steps))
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


def _depth(run: SideBySide, accumulated: dict[Step, BoundaryMatch], blamed: dict[Step, Culprit]) -> list[DepthPoint]:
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
