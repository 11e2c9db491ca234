"""A quick look at many inputs, for those on which the graph is plainly wrong, and the evidence that clears them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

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
_LEAST = 1e-3
_MARGIN = 3
_RERUNS = ((0, 4), (0, -4), (1, 1), (2, 4), (2, -4), (3, 4), (3, -4))


@dataclass(frozen=True)
class Suspect:
    kind: str
    """Of its largest finding, or `crash`."""
    size: float
    output: str | None = field(default=None, compare=False)
    max_abs: float | None = field(default=None, compare=False)
    """In that output."""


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
    """Whether PyTorch moves about as far when it breaks its ties another way, or rounds another way."""
    allowed = budget(lab.target.precision)
    noises = [Noise(sign, 0, ties=True) for sign in (1, -1)] + [allowed.noise(*each) for each in _RERUNS]
    reference = lab.inputs.reference(index)
    for noise in noises if suspect.kind not in ("crash", "refused") else ():
        if (run := lab.rerun(index, noise)) is not None:
            findings, outputs = _judged(lab, Pair(reference, run, lab.inputs.sample(index)))
            # Where rounding alone fails an output, which of its parts lies near zero, and how near, is chance.
            same = outputs.get(suspect.output or "")
            if same and same.status == "fail" and _MARGIN * (same.max_abs or 0.0) >= (suspect.max_abs or math.inf):
                return True
            if _MARGIN * max(map(_size, findings), default=0.0) >= suspect.size:
                return True
    return False


def _suspect(lab: Lab, pair: Pair) -> Suspect | None:
    findings, outputs = _judged(lab, pair)
    if not any(each.dtype.kind == "f" and np.isnan(each).any() for each in pair.inputs.values()):
        findings = [each for each in findings if each.kind != "finite"]  # No one relies on that NaN.
    plain = [each for each in findings if _is_plain(lab, each, outputs[each.output or ""])]
    if not (worst := max(plain, key=_size, default=None)):
        return None
    is_of_a_part = worst.kind in ("slice", "peak", "spread")
    return Suspect(
        worst.kind, _size(worst), worst.output, outputs[worst.output or ""].max_abs if is_of_a_part else None
    )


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
    if finding.kind in ("labels", "boxes"):
        return row.format == "fp32" or _size(finding) > row.budget.flips
    usual = np.abs(lab.inputs.reference(0).get(output.name, np.zeros(0)).astype(np.float64))
    typical = float(np.median(usual[usual > 0])) if (usual > 0).any() else 0.0
    is_large = output.max_abs is None or output.max_abs > max(row.budget.relative, _LEAST) * typical
    return is_large and _size(finding) > max(_CLEARLY_OVER * finding.limit, _LEAST)
