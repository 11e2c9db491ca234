"""The user's own score in a verdict."""

from dataclasses import replace

from parity.compare.pairs import Verdict
from parity.core.report import VIEWS, Finding, Output, Score
from parity.core.words import scores

_LARGEST_DROP = 1e300
_FAR = 3
"""In budgets: an error on a sample that is worth a warning, whatever the score."""
_ROUNDING = 1e-9


def with_score(verdict: Verdict, score: Score) -> Verdict:
    """A score that decides replaces the findings on values, and leaves those on structure."""
    verdict = replace(verdict, metric=score)
    if score.max_drop is None:
        return verdict
    before, after = scores(score.reference, score.value)
    said = f"`{score.function}` scores {after}, against {before} for the reference"
    if score.decides and all(each.kind in VIEWS for each in verdict.findings):
        if any(max(each.sizes.values()) > _FAR * each.limit > 0 for each in verdict.findings if each.kind == "whole"):
            far = f"Only `{score.function}` passes this, so see that it covers such inputs: {verdict.reason}"
            verdict = replace(
                verdict, warnings=[*verdict.warnings, *[far] * (score.drop <= score.max_drop + _ROUNDING)]
            )
        outputs = list(map(_without_budget, verdict.outputs))
        reason = f"{said}, within the `max_drop` of {score.max_drop:g}."
        verdict = replace(verdict, status="pass", reason=reason, outputs=outputs, findings=[], failed_samples=[])
    if score.drop <= score.max_drop + _ROUNDING:
        return verdict
    finding = Finding(kind="metric", sizes={0: min(score.drop, _LARGEST_DROP)}, limit=score.max_drop)
    reason = verdict.reason if verdict.status == "fail" else f"{said}, past the `max_drop` of {score.max_drop:g}."
    return replace(verdict, status="fail", reason=reason, findings=[*verdict.findings, finding])


def _without_budget(output: Output) -> Output:
    if output.status == "inconclusive":
        return output
    finding = output.finding if output.status == "pass" else ""
    figures = {"view": "whole", "rel_error": output.whole_error, "budget": None}
    return output.model_copy(update={"status": "pass", "finding": finding, **figures})
