"""The verdict on one list of detections over all samples. It replaces the tensor checks, since order is free."""

import math
from dataclasses import dataclass, field

import numpy as np

from parity.compare import box_ties, structure
from parity.compare.box_ties import Comparison
from parity.compare.boxes import Layout, is_count
from parity.compare.matching import Tolerance, iou
from parity.compare.metrics import Gap, measure
from parity.compare.pairs import Array, Arrays, Fault, Outcome, Pair
from parity.compare.reruns import Reruns
from parity.compare.rules import elementwise
from parity.core.precisions import Precision
from parity.report.schema import Output
from parity.words import counted, percent


@dataclass
class _Sample:
    layout: Layout
    finding: str = ""
    """Empty unless the sample fails."""
    severity: float = math.inf
    could_be_ties: bool = False
    matched: int = 0
    missing: int = 0
    extra: int = 0
    altered: int = 0
    lowest_iou: float | None = None
    gaps: dict[str, Gap] = field(default_factory=dict)


class DetectionJudge:
    def __init__(self, tolerance: Tolerance, precision: Precision) -> None:
        self._tolerance, self._precision = tolerance, precision
        self._samples: dict[int, _Sample] = {}

    def observe(self, sample: int, pair: Pair, layout: Layout) -> dict[str, tuple[Array | None, Array]]:
        """Takes in one sample. Returns the other per-box outputs of both sides, cut down to the matched boxes."""
        fault = _structure_fault(pair, layout, self._precision)
        if fault or (found := self._compare(pair, layout)) is None:
            self._samples[sample] = _Sample(layout, fault or "ONNX's boxes, scores and labels differ in number")
            return {}
        record = self._samples[sample] = _summarise(found, layout)
        ours, theirs = found.result.rows[found.pairs.ours], found.reference.rows[found.pairs.theirs]
        for name in layout.names if record.matched else ():
            got, want = _entries(pair.result, name, layout, ours), _entries(pair.reference, name, layout, theirs)
            record.gaps[name] = measure(got.reshape(want.shape), want).body
        return {
            name: (
                _entries(pair.result, name, layout, ours) if name in pair.result else None,
                _entries(pair.reference, name, layout, theirs),
            )
            for name in (layout.extras if record.matched else ())
        }

    def _compare(self, pair: Pair, layout: Layout) -> Comparison | None:
        result, reference = layout.read(pair.result), layout.read(pair.reference)
        if result is None or reference is None:
            return None
        scored = layout.scored(pair.reference[layout.boxes])
        return box_ties.compare(result.finite(), reference.finite(), self._tolerance, scored=scored)

    def conclude(self, reruns: Reruns) -> Outcome:
        records = self._samples
        failed = sorted((at for at in records if records[at].finding), key=lambda at: -records[at].severity)
        if all(records[sample].could_be_ties for sample in failed):
            failed = [sample for sample in failed if not self._ties_in_pytorch(sample, reruns)]
        faults = [Fault(sample, records[sample].finding) for sample in failed]
        matched, missing = sum(one.matched for one in records.values()), sum(one.missing for one in records.values())
        ties = any(one.missing or one.extra or one.altered for one in records.values())
        names = dict.fromkeys(name for one in records.values() for name in (*one.layout.names, *one.layout.counts))
        outputs = [self._figures(name, faults) for name in names]
        for output in outputs:
            output.status = "fail" if faults else "pass" if matched else "inconclusive"
        outputs[0].finding = faults[0].finding if faults else _agreement(matched, matched + missing, ties)
        outputs[0].metrics = {
            "matched_boxes": matched,
            "missing_boxes": missing,
            "extra_boxes": sum(one.extra for one in records.values()),
            "min_iou": min((one.lowest_iou for one in records.values() if one.lowest_iou is not None), default=None),
        }
        return Outcome(outputs, faults, identical=not ties and not any(output.max_abs for output in outputs))

    def _figures(self, name: str, faults: list[Fault]) -> Output:
        gaps = {sample: one.gaps[name] for sample, one in self._samples.items() if name in one.gaps}
        rule = self._tolerance.rule
        default = None if elementwise(rule) else self._tolerance.budget.item
        worst = max(gaps, key=lambda sample: gaps[sample].relative, default=None)
        return Output(
            name=name,
            task="detection",
            rel_error=max((gap.relative for gap in gaps.values()), default=None),
            max_abs=max((gap.max_abs for gap in gaps.values()), default=None),
            peak_error=max((gap.peak_error for gap in gaps.values()), default=None),
            budget=default if rule.max_error is None else rule.max_error,
            worst_sample=faults[0].sample if faults else worst,
        )

    def _ties_in_pytorch(self, sample: int, reruns: Reruns) -> bool:
        """Whether noise makes PyTorch drop and find the same boxes: ties in NMS, or at a threshold not known here."""
        layout = self._samples[sample].layout
        found = self._compare(reruns.pairs[sample], layout)
        assert found is not None, "the sample was compared before"
        if box_ties.only_stragglers(found):
            return True
        for runs in reruns.nudged(sample, self._tolerance.budget):
            for run in runs:
                if (rerun := layout.read(run)) is not None:
                    found = box_ties.without_rerun(found, rerun.finite())
            if box_ties.only_stragglers(found):
                return True
        return False


def _structure_fault(pair: Pair, layout: Layout, precision: Precision) -> str | None:
    if absent := [name for name in (*layout.names, *layout.counts) if name not in pair.result]:
        return f"ONNX does not return `{absent[0]}`"
    result, table, wanted = layout.read(pair.result), pair.result[layout.boxes], pair.reference[layout.boxes]
    if not table.size:
        return None
    if table.ndim != wanted.ndim or table.shape[:-2] != wanted.shape[:-2] or table.shape[-1] != wanted.shape[-1]:
        return structure.shape_fault(table, wanted)
    for name in layout.names:
        got, want = pair.result[name], pair.reference[name]
        if fault := structure.dtype_fault(got, want, precision):
            return fault
        if (ours := int((~np.isfinite(got)).sum())) != (theirs := int((~np.isfinite(want)).sum())):
            return f"ONNX's detections hold {counted(ours, 'NaN or infinite value')} where PyTorch's hold {theirs}"
    wrong = [name for name in layout.counts if result is not None and not is_count(pair.result[name], result, table)]
    return f"`{wrong[0]}` is not the number of boxes that ONNX returns" if wrong else None


def _entries(outputs: Arrays, name: str, layout: Layout, rows: Array) -> Array:
    """An output's entries for these boxes. One that lacks an entry for each box is left whole, to fail on its shape."""
    values, lead = outputs[name], outputs[layout.boxes].shape[:-1]
    if values.shape[: len(lead)] != lead:
        return values
    return np.asarray(values[np.unravel_index(rows, lead)])


def _summarise(found: Comparison, layout: Layout) -> _Sample:
    pairs, expected = found.pairs, len(found.reference)
    want, got = found.reference.corners[pairs.theirs], found.result.corners[pairs.ours]
    proper = (want[:, 2:] > want[:, :2]).all(axis=1)
    some_agree = len(pairs.theirs) > 0 or expected + len(found.result) == 1
    return _Sample(
        layout,
        finding=_describe(found) if found.wrong else "",
        severity=found.wrong / max(expected, 1),
        could_be_ties=some_agree and found.wrong <= max(2, expected / 2),
        matched=len(pairs.theirs),
        missing=len(pairs.missing),
        extra=len(pairs.extra),
        altered=len(found.altered),
        lowest_iou=float(iou(want, got)[proper].min()) if proper.any() else None,
    )


def _agreement(matched: int, expected: int, ties: bool) -> str:
    if matched:
        return f"{matched:,} of {counted(expected, 'box')} matched{', and the differences are ties' if ties else ''}"
    return "no detections but at the score threshold" if ties else "no detections on either side"


def _describe(found: Comparison) -> str:
    result, reference, pairs = found.result, found.reference, found.pairs
    theirs = f"PyTorch's {counted(len(reference), 'box')}"
    if not len(reference):
        return f"ONNX found {counted(len(result), 'box')} where PyTorch found none"
    if not len(pairs.theirs):
        return f"ONNX found none of {theirs}" + (f", and {len(result):,} that PyTorch did not" if len(result) else "")
    parts = [f"missed {len(found.missing):,} of {theirs}"] if len(found.missing) else []
    if len(found.extra):
        parts.append(f"found {counted(len(found.extra), 'extra box')}")
    want, got = reference[pairs.theirs], result[pairs.ours]
    if pairs.moved.any():
        distance = np.abs(want.corners - got.corners)[pairs.moved].max()
        parts.append(f"moved {counted(int(pairs.moved.sum()), 'box')} by up to {distance:.3g}")
    if pairs.rescored.any():
        change = np.abs(want.scores - got.scores).max() / np.abs(want.scores).max()
        parts.append(f"changed {counted(int(pairs.rescored.sum()), 'score')} by up to {percent(change)}")
    return f"ONNX {', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else f"ONNX {parts[0]}"
