"""The verdict on one list of detections over all samples. It replaces the tensor checks, since order is free."""

from dataclasses import dataclass, field

import numpy as np

from parity.compare import structure
from parity.compare.boxes import Boxes, Layout, is_count
from parity.compare.budgets import FP32
from parity.compare.matching import Match, Tolerance, iou, match, unexplained
from parity.compare.metrics import Gap, measure
from parity.compare.pairs import Array, Arrays, Fault, Outcome, Pair
from parity.compare.reruns import Reruns
from parity.compare.rules import elementwise
from parity.compare.words import counted, percent
from parity.names import Precision
from parity.report.schema import Output

NOTHING_FOUND = "no detections on either side"


@dataclass
class _Sample:
    layout: Layout
    expected: int = 0
    returned: int = 0
    matched: int = 0
    missing: int = 0
    extra: int = 0
    wrong: int = 0
    """Boxes that are missing, extra, moved or rescored, with no tie to explain it."""
    finding: str = ""
    broken: bool = False
    lowest_iou: float | None = None
    gaps: dict[str, Gap] = field(default_factory=dict)


class DetectionJudge:
    def __init__(self, tolerance: Tolerance, precision: Precision) -> None:
        self._tolerance, self._precision = tolerance, precision
        self._samples: dict[int, _Sample] = {}

    def observe(self, sample: int, pair: Pair, layout: Layout) -> dict[str, tuple[Array | None, Array]]:
        """Takes in one sample. Returns the other per-box outputs of both sides, cut down to the matched boxes."""
        record = self._samples[sample] = _Sample(layout)
        reference, result = layout.read(pair.reference), layout.read(pair.result)
        fault = self._structure_fault(pair, layout, result)
        if fault or reference is None or result is None:
            record.broken, record.finding = True, fault or "ONNX's boxes, scores and labels differ in number"
            return {}
        reference, result = reference.finite(), result.finite()
        pairs = match(result, reference, self._tolerance)
        missing, extra = self._unexplained(result, reference, pairs, pair.reference, layout)
        record.expected, record.returned, record.matched = len(reference), len(result), len(pairs.theirs)
        record.missing, record.extra = len(pairs.missing), len(pairs.extra)
        record.wrong = len(missing) + len(extra) + int((pairs.moved | pairs.rescored).sum())
        record.finding = _describe(result, reference, pairs, missing, extra) if record.wrong else ""
        want, got = reference[pairs.theirs], result[pairs.ours]
        proper = (want.corners[:, 2:] > want.corners[:, :2]).all(axis=1)
        record.lowest_iou = float(iou(want.corners, got.corners)[proper].min()) if proper.any() else None
        depth = pair.reference[layout.boxes].ndim - 1
        lead = pair.result[layout.boxes].shape[:depth]
        rows = {
            name: (_take(pair.result.get(name), got.rows, lead), _take(pair.reference[name], want.rows, None, depth))
            for name in [*layout.names, *layout.extras]
        }
        for name in layout.names if record.matched else ():
            ours, theirs = rows[name]
            assert ours is not None and theirs is not None
            record.gaps[name] = measure(ours.reshape(theirs.shape), theirs).body
        return {name: (rows[name][0], theirs) for name in layout.extras if (theirs := rows[name][1]) is not None}

    def _unexplained(
        self, result: Boxes, reference: Boxes, pairs: Match, outputs: Arrays, layout: Layout
    ) -> tuple[Array, Array]:
        if not layout.scored(outputs[layout.boxes]):
            return pairs.missing, pairs.extra
        return unexplained(result, reference, pairs, self._tolerance)

    def _structure_fault(self, pair: Pair, layout: Layout, result: Boxes | None) -> str | None:
        for name in [*layout.names, *layout.counts]:
            if name not in pair.result:
                return f"ONNX does not return `{name}`"
        if result is None or not (table := pair.result[layout.boxes]).size:
            return None
        wanted = pair.reference[layout.boxes]
        if table.ndim != wanted.ndim or table.shape[:-2] != wanted.shape[:-2] or table.shape[-1] != wanted.shape[-1]:
            return structure.shape_fault(table, wanted)
        for name in layout.names:
            got, want = pair.result[name], pair.reference[name]
            if fault := structure.dtype_fault(got, want, self._precision):
                return fault
            if (count := int((~np.isfinite(got)).sum())) != (~np.isfinite(want)).sum():
                return f"ONNX's detections hold {counted(count, 'value')} that are NaN or infinite, unlike PyTorch's"
        wrong = [name for name in layout.counts if not is_count(pair.result[name], result, table)]
        return f"`{wrong[0]}` is not the number of boxes that ONNX returns" if wrong else None

    def conclude(self, reruns: Reruns) -> Outcome:
        records = self._samples
        failed = sorted((s for s in records if records[s].finding), key=lambda s: _rank(records[s]), reverse=True)
        if all(_could_be_ties(records[sample]) for sample in failed):
            failed = [sample for sample in failed if not self._ties_in_pytorch(sample, reruns)]
        faults = [Fault(sample, records[sample].finding) for sample in failed]
        matched, expected = (sum(getattr(one, key) for one in records.values()) for key in ("matched", "expected"))
        ties = sum(max(one.missing + one.extra, one.wrong) for one in records.values())
        names = dict.fromkeys(name for one in records.values() for name in (*one.layout.names, *one.layout.counts))
        outputs = [self._figures(name, faults) for name in names]
        for output in outputs:
            output.status = "fail" if faults else "pass" if matched else "inconclusive"
        if faults:
            outputs[0].finding = faults[0].finding
        elif matched:
            outputs[0].finding = f"{matched:,} of {counted(expected, 'box')} matched"
            outputs[0].finding += ", and the differences are ties" if ties else ""
        else:
            outputs[0].finding = "no detections but at the score threshold" if ties else NOTHING_FOUND
        overlaps = [one.lowest_iou for one in records.values() if one.lowest_iou is not None]
        outputs[0].metrics = {
            "matched_boxes": matched,
            "missing_boxes": sum(one.missing for one in records.values()),
            "extra_boxes": sum(one.extra for one in records.values()),
            "min_iou": min(overlaps, default=None),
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
        pair, record = reruns.pairs[sample], self._samples[sample]
        layout, tolerance = record.layout, self._tolerance
        reference, result = (
            boxes.finite() for side in (pair.reference, pair.result) if (boxes := layout.read(side)) is not None
        )
        pairs = match(result, reference, tolerance)
        missing, extra = self._unexplained(result, reference, pairs, pair.reference, layout)
        strange = np.union1d(extra, pairs.ours[pairs.moved | pairs.rescored])
        asked = False
        for runs in reruns.nudged(sample, tolerance.budget):
            asked = True
            for boxes in (boxes.finite() for run in runs if (boxes := layout.read(run)) is not None):
                missing = np.setdiff1d(missing, match(boxes, reference, tolerance).missing)
                again = match(result, boxes, tolerance)
                strange = np.setdiff1d(strange, again.ours[~(again.moved | again.rescored)])
            if len(missing) + len(strange) <= self._stragglers(record):
                return True
        return not asked and record.wrong <= self._stragglers(record)

    def _stragglers(self, record: _Sample) -> int:
        """In a long list, rounding decides some ties in NMS that no few reruns will all reproduce."""
        budget = self._tolerance.budget
        return 0 if budget == FP32 else int(budget.flips * record.matched)


def _take(values: Array | None, rows: Array, lead: tuple[int, ...] | None, depth: int = 0) -> Array | None:
    """These boxes' entries. An output that lacks an entry for each box is left whole, to fail on its shape."""
    if values is None or (lead is not None and values.shape[: len(lead)] != lead):
        return values
    depth = depth if lead is None else len(lead)
    return values.reshape(int(np.prod(values.shape[:depth])), *values.shape[depth:])[rows]


def _rank(record: _Sample) -> tuple[bool, float]:
    return record.broken, record.wrong / max(record.expected, 1)


def _could_be_ties(record: _Sample) -> bool:
    if record.broken or (not record.matched and record.expected + record.returned > 1):
        return False
    return record.wrong <= max(2, record.expected / 2)


def _describe(result: Boxes, reference: Boxes, pairs: Match, missing: Array, extra: Array) -> str:
    theirs = f"PyTorch's {counted(len(reference), 'box')}"
    if not len(reference):
        return f"ONNX found {counted(len(result), 'box')} where PyTorch found none"
    if not len(pairs.theirs):
        return f"ONNX found none of {theirs}" + (f", and {len(result):,} that PyTorch did not" if len(result) else "")
    parts = [f"missed {len(missing):,} of {theirs}"] if len(missing) else []
    if len(extra):
        parts.append(f"found {counted(len(extra), 'extra box')}")
    want, got = reference[pairs.theirs], result[pairs.ours]
    if pairs.moved.any():
        distance = np.abs(want.corners - got.corners)[pairs.moved].max()
        parts.append(f"moved {counted(int(pairs.moved.sum()), 'box')} by up to {distance:.3g}")
    if pairs.rescored.any():
        change = np.abs(want.scores - got.scores).max() / np.abs(want.scores).max()
        parts.append(f"changed {counted(int(pairs.rescored.sum()), 'score')} by up to {percent(change)}")
    return f"ONNX {' and '.join(parts)}"
