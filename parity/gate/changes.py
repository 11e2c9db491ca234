"""How a cell changed since the base. The gate lets only an `unchanged` failure through, so doubt is never that."""

from collections.abc import Sequence

from parity.core.precisions import budget
from parity.core.report import VIEWS, BaseCell, Cell, Change, Finding, Output
from parity.core.words import quoted

_NO_LARGER = 1.25
"""Two runs into one fault differ by this much: a GPU does not repeat itself, and retrained weights do not."""
_DRIFT = 3
_NOISE_SHARE_OF_BUDGET = 0.1


def with_change(head: Cell, base: Cell | None, *, measured: bool, same_inputs: bool = True) -> Cell:
    """`base` is None where the base does not declare this cell, or, with `measured` false, could not be measured."""
    if not measured or base is None:
        return head.model_copy(update={"change": "new" if measured else "not-compared", "base": None})
    change = _change(head, base, same_inputs)
    return head.model_copy(
        update={
            "change": change,
            "findings": [
                each.model_copy(update={"old": _is_old(each, head, base, same_inputs)}) for each in head.findings
            ],
            "base": BaseCell(**{field: getattr(base, field) for field in BaseCell.model_fields}),
            "warnings": [*head.warnings, *_warnings(head, base, change)],
        }
    )


def under_other_packages(cell: Cell, changed_files: Sequence[str]) -> Cell:
    """For a cell whose base ran with the pull request's packages, and so would share any fault that they bring."""
    if not (cell.failing and cell.change == "unchanged"):
        return cell
    warning = (
        f"The base fails too, but it was measured with this revision's packages ({quoted(changed_files)} changed), "
        "and the cache has no record of it under its own. If the failure is old, declare a `known_failure`."
    )
    return cell.model_copy(update={"change": "not-compared", "warnings": [*cell.warnings, warning]})


def _change(head: Cell, base: Cell, same_inputs: bool) -> Change:
    if head.status == "inconclusive" and base.status in ("pass", "fail"):
        return "worse"
    if head.status == "error" and base.status in ("pass", "fail"):
        return "regressed" if base.status == "pass" else "worse"
    if not (_has_verdict(head) and _has_verdict(base)):
        return "unchanged" if head.status == base.status and not head.failing else "not-compared"
    if head.status == "pass":
        return "fixed" if base.failing else "worse" if _drifted(head, base) else "unchanged"
    if base.status == "pass":
        return "regressed"
    if base.status == "error":
        return "unchanged" if head.failure == base.failure else "not-compared"
    old = head.findings and all(_is_old(each, head, base, same_inputs) for each in head.findings)
    return "unchanged" if old else "worse"


def _has_verdict(cell: Cell) -> bool:
    """An error is a verdict on the model only if an exporter or a runtime rejected it. Any other checked nothing."""
    return cell.status in ("pass", "fail") or (cell.failure is not None and cell.failure.kind == "rejected")


def _is_old(finding: Finding, head: Cell, base: Cell, same_inputs: bool) -> bool:
    same_inputs = same_inputs or finding.kind == "found"
    old_names = {output.name: old.name for output, old in _pairs(head, base) if old}
    before = [each for each in base.findings if each.output == old_names.get(finding.output or "", finding.output)]
    alike = next((each.sizes for each in before if each.kind == finding.kind), None)
    # Where values fail already, chance decides in which views they show. A new view is held against the whole.
    if alike is None and not (finding.kind in VIEWS and any(each.kind in VIEWS for each in before)):
        return False
    if finding.kind == "extent" and alike is None:
        return False
    sizes = alike or next((each.sizes for each in before if each.kind == "whole"), {})
    return all(
        size <= _NO_LARGER * max(sizes.get(sample, 0) if same_inputs else max(sizes.values(), default=0), finding.limit)
        for sample, size in finding.sizes.items()
    )


def _warnings(head: Cell, base: Cell, change: Change) -> list[str]:
    if head.status == "inconclusive" and change == "worse":
        return ["The base had results to compare, but this revision gives none: check that the model still works."]
    if head.failing and change == "not-compared":
        if head.failure and head.failure == base.failure:
            return [
                "The base stops in the same way, but nothing was checked, so this does not count as an old failure."
            ]
        return [f"This failure is not known to be old, as the base gave `{base.status}`. {base.reason}".strip()]
    return [
        f"Output `{output.name}` was compared on the base, but now has nothing to compare."
        for output, old in _pairs(head, base)
        if output.status == "inconclusive" and old and old.status == "pass"
    ]


def _pairs(head: Cell, base: Cell) -> list[tuple[Output, Output | None]]:
    """Each output with the base's of the same name or, if it was only renamed, in the same place."""
    before = {output.name: output for output in base.outputs}
    if len(head.outputs) == len(base.outputs):
        names = {output.name for output in head.outputs}
        places = zip(head.outputs, base.outputs, strict=True)
        before = {new.name: old for new, old in places if old.name not in names} | before
    return [(output, before.get(output.name)) for output in head.outputs]


def _drifted(head: Cell, base: Cell) -> bool:
    if head.metric and head.metric.decides:
        return False
    default = budget(head.precision).relative
    return any(
        output.whole_error >= _DRIFT * old.whole_error
        and output.whole_error > _NOISE_SHARE_OF_BUDGET * (output.budget or default)
        for output, old in _pairs(head, base)
        if old and output.whole_error is not None and old.whole_error is not None
    )
