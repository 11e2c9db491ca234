"""The verdict on one list of detections over all samples. It replaces the tensor checks, since order is free."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from parity.compare import box_ties, structure
from parity.compare.box_ties import Comparison
from parity.compare.boxes import Layout, is_count
from parity.compare.matching import Tolerance, iou
from parity.compare.metrics import Gap, measure
from parity.compare.pairs import Fault, Outcome, Sample
from parity.config.output_rules import elementwise
from parity.core.arrays import Array, Arrays
from parity.core.precisions import Precision
from parity.core.report import Excuse, ExcuseKind, Output
from parity.core.words import counted, percent


def judge_detections(samples: Sequence[tuple[Layout, Sample]], tolerance: Tolerance, precision: Precision) -> Outcome:
    faults: list[Fault] = []
    counts: Counter[str] = Counter()
    excuses: Counter[ExcuseKind] = Counter()
    overlaps: list[float] = []
    gaps: dict[str, dict[int, Gap]] = {name: {} for layout, _ in samples for name in (*layout.names, *layout.counts)}
    for layout, sample in samples:
        broken, found = (
            _structure_fault(sample, layout, precision),
            _compare(sample.pair.result, sample, layout, tolerance),
        )
        if broken or not found:
            faults.append(broken or Fault(sample.index, "shape", "ONNX's boxes, scores and labels differ in number"))
        if not found:
            continue
        pairs = found.pairs
        counts.update(matched_boxes=len(pairs.theirs), missing_boxes=len(pairs.missing), extra_boxes=len(pairs.extra))
        want, got = found.reference[pairs.theirs], found.result[pairs.ours]
        overlaps += iou(want.corners, got.corners)[(want.corners[:, 2:] > want.corners[:, :2]).all(axis=1)].tolist()
        for name in layout.names if len(want) else ():
            theirs = _entries(sample.pair.reference, name, layout, want.rows)
            ours = _entries(sample.pair.result, name, layout, got.rows)
            gaps[name][sample.index] = measure(ours.reshape(theirs.shape), theirs).body
        scored = layout.scored(sample.reference)
        away_from_threshold = box_ties.without_threshold(found) if scored else found
        left = box_ties.without_cut(away_from_threshold) if scored else away_from_threshold
        left = box_ties.without_reruns(left, sample, layout)
        excuses.update({"threshold": found.wrong - away_from_threshold.wrong, "tie": away_from_threshold.wrong})
        if left.wrong:
            faults.append(Fault(sample.index, "boxes", _describe(left), _severity(left)))
    faults.sort(key=lambda fault: (fault.kind == "boxes", -fault.size))
    matched, expected = counts["matched_boxes"], counts["matched_boxes"] + counts["missing_boxes"]
    outputs = [_figures(name, each, tolerance) for name, each in gaps.items()]
    for output in outputs:
        output.status = "fail" if faults else "pass" if matched else "inconclusive"
    identical, first = not excuses.total() and not any(output.max_abs for output in outputs), outputs[0]
    first.metrics = {key: counts[key] for key in ("matched_boxes", "missing_boxes", "extra_boxes")}
    first.metrics["min_iou"] = min(overlaps, default=None)
    if faults:
        first.finding = faults[0].phrase
        for output in outputs:
            output.view, output.budget, output.worst_sample = "boxes", 0.0, faults[0].sample
            output.rel_error = faults[0].size if faults[0].kind == "boxes" else None
    elif matched:
        first.finding = f"{matched:,} of {counted(expected, 'box')} matched"
        first.excuses = [Excuse(kind=kind, count=count) for kind, count in excuses.items() if count]
    else:
        first.finding = f"no detections {'but at the score threshold' if excuses.total() else 'on either side'}"
    return Outcome(outputs, faults, identical=identical)


def follower(sample: Sample, layout: Layout, name: str, tolerance: Tolerance) -> list[Sample]:
    """Another output with one entry for each box, such as masks: of the boxes that match, in PyTorch's order."""
    found = _compare(sample.pair.result, sample, layout, tolerance)
    if not found or not len(kept := found.pairs.theirs[found.pairs.close]):
        return []

    def pick(outputs: Arrays) -> Array | None:
        wanted = _entries(sample.pair.reference, name, layout, found.reference.rows[kept])
        if outputs is sample.pair.reference:
            return wanted
        other = found if outputs is sample.pair.result else _compare(outputs, sample, layout, tolerance)
        if name not in outputs or not other:
            return None
        _, places, at = np.intersect1d(kept, other.pairs.theirs, return_indices=True)
        entries = _entries(outputs, name, layout, other.result.rows[other.pairs.ours[at]])
        if entries.shape != wanted[places].shape:
            return entries
        ordered = wanted.astype(entries.dtype)
        ordered[places] = entries
        return ordered

    return [replace(sample, pick=pick)]


def _compare(outputs: Arrays, sample: Sample, layout: Layout, tolerance: Tolerance) -> Comparison | None:
    result, reference = layout.read(outputs), layout.read(sample.pair.reference)
    if result is None or reference is None:
        return None
    return Comparison.of(result.finite(), reference.finite(), tolerance)


def _severity(found: Comparison) -> float:
    """The boxes that are wrong, as a share of PyTorch's. One that is just out of tolerance counts for half."""
    altered = (1 - 0.5 / found.pairs.offsets[found.altered]).sum()
    return float(len(found.missing) + len(found.extra) + altered) / max(len(found.reference), 1)


def _figures(name: str, gaps: dict[int, Gap], tolerance: Tolerance) -> Output:
    rule, error = tolerance.rule, max((gap.relative for gap in gaps.values()), default=None)
    default = None if elementwise(rule) else tolerance.budget.item
    return Output(
        name=name,
        task="detection",
        rel_error=error,
        whole_error=error,
        max_abs=max((gap.max_abs for gap in gaps.values()), default=None),
        peak_error=max((gap.peak_error for gap in gaps.values()), default=None),
        budget=default if rule.max_error is None else rule.max_error,
        worst_sample=max(gaps, key=lambda sample: gaps[sample].relative, default=None),
    )


def _structure_fault(sample: Sample, layout: Layout, precision: Precision) -> Fault | None:
    index, pair = sample.index, sample.pair
    if absent := [name for name in (*layout.names, *layout.counts) if name not in pair.result]:
        return Fault(index, "missing", f"ONNX does not return `{absent[0]}`")
    result, table, wanted = layout.read(pair.result), pair.result[layout.boxes], pair.reference[layout.boxes]
    if not table.size:
        return None
    if table.ndim != wanted.ndim or table.shape[:-2] != wanted.shape[:-2] or table.shape[-1] != wanted.shape[-1]:
        return Fault(index, "shape", structure.shape_fault(table, wanted) or "")
    for name in layout.names:
        got, want = pair.result[name], pair.reference[name]
        if (ours := int((~np.isfinite(got)).sum())) != (theirs := int((~np.isfinite(want)).sum())):
            phrase = f"ONNX's detections hold {counted(ours, 'NaN or infinite value')} where PyTorch's hold {theirs}"
            return Fault(index, "nan", phrase, abs(ours - theirs) / max(got.size, want.size))
        if wrong_type := structure.dtype_fault(got, want, precision):
            return Fault(index, "dtype", wrong_type)
    wrong = [name for name in layout.counts if result is not None and not is_count(pair.result[name], result, table)]
    return Fault(index, "shape", f"`{wrong[0]}` is not the number of boxes that ONNX returns") if wrong else None


def _entries(outputs: Arrays, name: str, layout: Layout, rows: Array) -> Array:
    """An output's entries for these boxes. One that lacks an entry for each box is left whole, to fail on its shape."""
    values, lead = outputs[name], outputs[layout.boxes].shape[:-1]
    if values.shape[: len(lead)] != lead:
        return values
    return np.asarray(values[np.unravel_index(rows, lead)])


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
    want, got = reference[pairs.theirs[found.altered]], result[pairs.ours[found.altered]]
    if (moved := pairs.moved[found.altered]).any():
        distance = np.abs(want.corners - got.corners)[moved].max()
        parts.append(f"moved {counted(int(moved.sum()), 'box')} by up to {distance:.3g}")
    if (rescored := pairs.rescorings[found.altered] > 1).any():
        change = np.abs(want.scores - got.scores).max() / np.abs(reference.scores).max()
        parts.append(f"changed {counted(int(rescored.sum()), 'score')} by up to {percent(change)}")
    return f"ONNX {', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else f"ONNX {parts[0]}"
