"""How a cell changed since the base. The gate lets only an `unchanged` failure through, so doubt is never that."""

import re

from parity.core.precisions import budget
from parity.report.schema import BaseCell, Cell, Change, Output

_FAILING_GROWTH = 2
_PASSING_GROWTH = 3
_NOISE_SHARE_OF_BUDGET = 0.1

# Both sides run in the pull request's environment, so a dependency that it dropped breaks the base in the same way.
_LACKS_SOMETHING = re.compile(
    r"No module named|ModuleNotFoundError|ImportError|FileNotFoundError|No such file|LFS pointer|does not exist"
)
# Folders, line numbers, addresses, hashes and node counters differ between two runs into the same error.
_INCIDENTAL = re.compile(r"""[^\s'"`(]*/|(?<=[a-z]):\d+|\bline \d+|0x[0-9a-f]+|\b[0-9a-f]{12,}\b|(?<=\w)_\d+\b""")
# What a finding says where there is no figure to compare.
_BREAKAGE = re.compile(r"\bshape\b|\bNaN\b|\binfinite\b|does not return|returns \w+ where")
_NUMBER = re.compile(r"\d[\d,.]*(e[-+]?\d+)?")


def with_change(head: Cell, base: Cell | None, *, measured: bool) -> Cell:
    """`base` is None where the base does not declare this cell, or, with `measured` false, could not be measured."""
    if not measured or base is None:
        return head.model_copy(update={"change": "new" if measured else "not-compared", "base": None})
    change = _change(head, base)
    return head.model_copy(
        update={
            "change": change,
            "base": BaseCell(status=base.status, reason=base.reason, outputs=base.outputs),
            "warnings": [*head.warnings, *_warnings(head, base, change)],
        }
    )


def _change(head: Cell, base: Cell) -> Change:
    if head.status == "inconclusive" and base.status == "pass":
        return "worse"
    if not (_has_verdict(head) and _has_verdict(base)):
        return "unchanged" if head.status == base.status else "not-compared"
    if base.status == "error" and _LACKS_SOMETHING.search(base.reason):
        return "not-compared"
    if head.status == "pass":
        return "fixed" if base.failing else "worse" if _drifted(head, base) else "unchanged"
    if base.status == "pass":
        return "regressed"
    if base.status == "error":
        same = head.status == "error" and _INCIDENTAL.sub("", head.reason) == _INCIDENTAL.sub("", base.reason)
        return "unchanged" if same else "not-compared"
    return "worse" if head.status == "error" or _fails_worse(head, base) else "unchanged"


def _has_verdict(cell: Cell) -> bool:
    return cell.status == "pass" or cell.failing


def _warnings(head: Cell, base: Cell, change: Change) -> list[str]:
    if head.status == "inconclusive" and base.status in ("pass", "fail"):
        return ["The base had results to compare, but this revision gives none: check that the model still works."]
    if head.failing and change == "not-compared":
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
    default = budget(head.precision).relative
    return any(
        _grew(output.rel_error, old.rel_error, _PASSING_GROWTH, _NOISE_SHARE_OF_BUDGET * (output.budget or default))
        for output, old in _pairs(head, base)
        if old
    )


def _fails_worse(head: Cell, base: Cell) -> bool:
    failing = [(output, old) for output, old in _pairs(head, base) if _fails(output)]
    # The figures are those of the worst sample, so a large old fault in one would hide a new fault in another.
    if base.failed_samples and set(head.failed_samples) - set(base.failed_samples) and not _barely_fails(base):
        return True
    if not failing:
        return _wording(head.reason) != _wording(base.reason)
    return any(not old or not _fails(old) or _output_worse(output, old) for output, old in failing)


def _barely_fails(cell: Cell) -> bool:
    """Then noise decides which samples fail."""
    failing = [output for output in cell.outputs if _fails(output)]
    return bool(failing) and all(
        output.rel_error and output.budget and output.budget < output.rel_error < _FAILING_GROWTH * output.budget
        for output in failing
    )


def _fails(output: Output) -> bool:
    if output.status:
        return output.status == "fail"
    return output.rel_error is None or output.budget is None or output.rel_error > output.budget


def _output_worse(output: Output, old: Output) -> bool:
    # A detector's error is that of the boxes that match, and says nothing of the others.
    if _grew(_unmatched_boxes(output), _unmatched_boxes(old), _FAILING_GROWTH, 0):
        return True
    if output.rel_error is None:
        return old.rel_error is not None or _BREAKAGE.findall(output.finding)[:1] != _BREAKAGE.findall(old.finding)[:1]
    # One norm dilutes a few wild elements, so the peak counts too.
    figures = ((output.rel_error, old.rel_error), (output.peak_error, old.peak_error))
    noise = _NOISE_SHARE_OF_BUDGET * (output.budget or 0)
    return any(_grew(now, before, _FAILING_GROWTH, noise) for now, before in figures)


def _unmatched_boxes(output: Output) -> float:
    return sum(output.metrics.get(key) or 0 for key in ("missing_boxes", "extra_boxes"))


def _grew(now: float | None, before: float | None, factor: float, noise: float) -> bool:
    return now is not None and before is not None and now >= factor * before and now > noise


def _wording(text: str) -> str:
    return _NUMBER.sub("", _INCIDENTAL.sub("", text))
