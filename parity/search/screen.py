"""A quick look at many inputs, for those on which the graph is plainly wrong, and the evidence that clears them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parity.compare.judge import judge
from parity.compare.pairs import Pair
from parity.config.output_rules import rule_for
from parity.core.budgets import Noise
from parity.core.failures import Crashed, Rejected
from parity.core.precisions import PRECISIONS, budget
from parity.core.report import VIEWS, Finding, Output
from parity.lab import Lab

BROKEN = 1e6
"""The size of a difference that is no matter of degree, such as another shape."""
_CLEARLY_OVER = 2
_DISCRETE = ("labels", "boxes")
_LEAST = 1e-3
_MARGIN = 3
_RERUNS = ((0, 4), (0, -4), (1, 1), (2, 4), (2, -4), (3, 4), (3, -4))


@dataclass(frozen=True)
class Difference:
    output: str
    kind: str
    size: float
    max_abs: float | None = None
    """In the whole output."""


@dataclass(frozen=True)
class Suspect:
    kind: str
    """Of its largest difference, or `crash`."""
    size: float
    differences: Sequence[Difference] = ()


def screen(lab: Lab, samples: Sequence[int]) -> dict[int, Suspect]:
    """Raises Failure if the run hits a limit. One that crashes is halved until the input is found."""
    try:
        with lab.outputs(samples) as (pairs, refused):
            found = {index: _suspect(lab, pairs[index]) for index in samples if index not in refused}
    except (Crashed, Rejected):
        if len(samples) == 1:
            return {samples[0]: Suspect("crash", BROKEN)}
        return screen(lab, samples[: len(samples) // 2]) | screen(lab, samples[len(samples) // 2 :])
    found |= dict.fromkeys(refused, Suspect("refused", BROKEN))
    return {index: suspect for index in samples if (suspect := found[index])}


def is_explained(lab: Lab, index: int, suspect: Suspect) -> bool:
    """Whether PyTorch shows each of its differences when it breaks its ties another way, or rounds another way."""
    allowed = budget(lab.target.precision)
    noises = [Noise(sign, 0, ties=True) for sign in (1, -1)] + [allowed.noise(*each) for each in _RERUNS]
    reference, left = lab.inputs.reference(index), suspect.differences
    for noise in noises if left else ():
        if (run := lab.rerun(index, noise)) is not None:
            findings, outputs = _judged(lab, Pair(reference, run, lab.inputs.sample(index)))
            if not (left := [each for each in left if not _is_shown(each, findings, outputs.get(each.output))]):
                return True
    return False


def _is_shown(difference: Difference, findings: Sequence[Finding], output: Output | None) -> bool:
    """Like clears like: a tie among the indices says nothing of the values beside them."""
    if not output:
        return False
    own = [each for each in findings if each.output == output.name]
    if any(each.kind not in VIEWS for each in own):
        return True
    if difference.kind == "whole":
        return _MARGIN * (output.whole_error or 0.0) >= difference.size
    if any(_MARGIN * _size(each) >= difference.size for each in own if each.kind == difference.kind):
        return True
    # Where rounding alone fails an output, which of its parts lies near zero, and how near, is chance.
    is_of_a_part = difference.kind in VIEWS and difference.kind not in _DISCRETE
    return is_of_a_part and bool(own) and _MARGIN * (output.max_abs or 0.0) >= (difference.max_abs or math.inf)


def _suspect(lab: Lab, pair: Pair) -> Suspect | None:
    findings, outputs = _judged(lab, pair)
    if not any(each.dtype.kind == "f" and np.isnan(each).any() for each in pair.inputs.values()):
        findings = [each for each in findings if each.kind != "finite"]  # No one relies on that NaN.
    differences = [
        Difference(output.name, each.kind, _size(each), output.max_abs)
        for each in findings
        if _is_plain(lab, each, output := outputs[each.output or ""])
    ]
    worst = max(differences, key=lambda each: each.size, default=None)
    return Suspect(worst.kind, worst.size, differences) if worst else None


def _judged(lab: Lab, pair: Pair) -> tuple[list[Finding], dict[str, Output]]:
    rules = {name: rule_for(name, *lab.spec.output_rules) for name in pair.reference}
    verdict = judge([pair], lab.target.precision, rules)
    return verdict.findings, {output.name: output for output in verdict.outputs}


def _size(finding: Finding) -> float:
    return min(max(finding.sizes.values()), BROKEN) if finding.kind in VIEWS else BROKEN


def _is_plain(lab: Lab, finding: Finding, output: Output) -> bool:
    """Among a hundred inputs, some are just over a budget by chance, and some give outputs near zero."""
    row = PRECISIONS[lab.target.precision]
    if finding.kind not in VIEWS:
        return True
    if row.calibrated or lab.is_decided_by_metric:  # int8 clips what it was not calibrated for.
        return False
    if finding.kind in _DISCRETE:
        return row.format == "fp32" or _size(finding) > row.budget.flips
    usual = np.abs(lab.inputs.reference(0).get(output.name, np.zeros(0)).astype(np.float64))
    typical = float(np.median(usual[usual > 0])) if (usual > 0).any() else 0.0
    is_large = output.max_abs is None or output.max_abs > max(row.budget.relative, _LEAST) * typical
    return is_large and _size(finding) > max(_CLEARLY_OVER * finding.limit, _LEAST)
