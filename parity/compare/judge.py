"""Arrays in, verdict out. docs/verdicts.md explains the reasoning."""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from parity.compare.boxes import Layout, layouts
from parity.compare.detection import follower, judge_detections
from parity.compare.evidence import last_rounding
from parity.compare.heads import Head, heads, judge_head
from parity.compare.matching import Tolerance
from parity.compare.output import OutputJudge, budget_for
from parity.compare.pairs import Outcome, Pair, Reruns, Sample, Verdict
from parity.compare.unread import Unread
from parity.config.output_rules import rule_for, sets_tolerance
from parity.config.schema import OutputRule
from parity.core.arrays import Array, Arrays
from parity.core.precisions import Precision
from parity.core.report import Finding, Output
from parity.core.words import capital, counted, figure, listed, quoted

_ADVICE = "give the model real samples (`samples` or `file`)"
_EXCUSES = {
    "rounding": "a rerun shows that rounding moves {} as much",
    "tie": "{} changed at a tie",
    "threshold": "{} lay at the score threshold",
    "clipped-fill": "{} of a mask fill got clipped",
}


# NaN, infinity and overflow are findings here, not accidents to warn about.
@np.errstate(all="ignore")
def judge(
    pairs: Sequence[Pair],
    precision: Precision,
    patterns: Mapping[str, OutputRule],
    reruns: Reruns | None = None,
    unit: str = "sample",
) -> Verdict:
    """With no `reruns`, nothing is excused. `unit` is what a pair is called."""
    rules = {name: rule_for(name, patterns) for pair in pairs for name in pair.reference}
    unread = Unread(pairs, rules)
    outcomes = list(
        _outcomes(unread.pairs(), precision, rules, unread.reruns(reruns or (lambda _sample, _noise: None)))
    )
    outputs = _one_each(outcomes, rules)
    warnings = unread.warnings + [warning for outcome in outcomes for warning in outcome.warnings]
    unexpected = [name for pair in pairs for name in pair.result if name not in pair.reference]
    if unexpected := [name for name in unexpected if not rule_for(name, patterns).ignore]:
        warnings.append(f"ONNX also returns {quoted(unexpected)}, with nothing in PyTorch to compare to.")
    if failed := [outcome for outcome in outcomes if outcome.faults]:
        samples = sorted({fault.sample for outcome in failed for fault in outcome.faults})
        reason = _why_failed(failed, samples, len(outputs), len(pairs), unit)
        return Verdict("fail", reason, outputs, warnings, samples, _findings(failed))
    idle = [outcome.outputs[0] for outcome in outcomes if outcome.outputs[0].status == "inconclusive"]
    idle = [output for output in idle if any(output is kept for kept in outputs)]
    passed = [outcome for outcome in outcomes if outcome.outputs[0].status == "pass"]
    if why := _why_inconclusive(passed, idle):
        return Verdict("inconclusive", why, outputs, warnings)
    warnings += [f"`{output.name}` was not compared: {output.finding}." for output in idle]
    if flat := [outcome.outputs[0].name for outcome in passed if not outcome.has_signal]:
        warnings.append(f"The inputs make no difference to {quoted(flat)} that would show a fault there.")
    if precision == "fp32" and any(map(sets_tolerance, rules.values())):
        warnings += _only_by_tolerance(pairs, patterns, reruns)
    return Verdict("pass", _why_passed(outcomes, outputs, precision, rules), outputs, warnings)


def agreement(results: Sequence[Arrays], references: Sequence[Arrays], precision: Precision = "fp32") -> Verdict:
    """Whether two runs differ by more than rounding, where there is no model to ask."""
    pairs = [Pair(old, new, {}) for new, old in zip(results, references, strict=True)]
    return judge(pairs, precision, {}, last_rounding(pairs))


def _outcomes(
    pairs: Sequence[Pair], precision: Precision, rules: Mapping[str, OutputRule], reruns: Reruns
) -> Iterator[Outcome]:
    lists: dict[str, list[tuple[Layout, Sample]]] = defaultdict(list)
    tensors: dict[str, list[Sample]] = defaultdict(list)
    followers: dict[str, list[Sample]] = defaultdict(list)
    raw: dict[str, list[tuple[Head, Sample]]] = defaultdict(list)
    for index, pair in enumerate(pairs):
        samples = {name: Sample(index, pair, functools.partial(_numbers, name), reruns) for name in pair.reference}
        for head in heads(pair.reference, rules):
            if all(name in samples for name in head.names):  # Several tables of boxes may claim the same logits.
                raw[head.boxes].append((head, samples[head.boxes]))
                samples = {name: sample for name, sample in samples.items() if name not in head.names}
        for layout in layouts(pair.reference, {name: rules[name] for name in samples}):
            lists[layout.boxes].append((layout, samples[layout.boxes]))
            for name in (*layout.names, *layout.counts, *layout.extras):
                del samples[name]
        for name, sample in samples.items():
            tensors[name].append(sample)
    for of_head in raw.values():
        yield from judge_head(of_head, rules, precision)
    for name, found in lists.items():
        layout, first = found[0]
        tolerance = Tolerance(budget_for(first.reference, precision), rules[name], rules[layout.scores or name])
        yield judge_detections(found, tolerance, precision)
        for layout, sample in found:
            for extra in layout.extras:
                followers[extra] += follower(sample, layout, extra, tolerance)
    for name, samples_of in tensors.items():
        # A glob gives the task to a detector's other outputs too.
        is_beside = rules[name].task == "detection" and (lists or raw)
        rule = rules[name].model_copy(update={"task": None}) if is_beside else rules[name]
        yield OutputJudge(name, rule, precision, budget_for(samples_of[0].reference, precision)).judge(samples_of)
    for name, samples_of in followers.items():
        if samples_of:
            allowed = budget_for(samples_of[0].reference, precision).for_items()
            rule = rules[name].model_copy(update={"task": None})
            yield replace(OutputJudge(name, rule, precision, allowed).judge(samples_of), has_signal=True)


def _numbers(name: str, outputs: Arrays) -> Array | None:
    """Complex numbers become pairs, and each text a number that stands for it."""
    values = outputs.get(name)
    if values is None or values.dtype.kind not in "cU":
        return values
    if values.dtype.kind == "c":
        return np.stack([values.real, values.imag], axis=-1)
    digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in values.flat)
    return np.frombuffer(digests, np.int64).reshape(values.shape)


def _one_each(outcomes: list[Outcome], order: Iterable[str]) -> list[Output]:
    """A name has two verdicts if it was read as detections in some samples only. A failure stands, then a pass."""
    every = (output for outcome in outcomes for output in outcome.outputs)
    kept = {one.name: one for one in sorted(every, key=lambda one: (one.status == "fail", one.status == "pass"))}
    return [kept[name] for name in order if name in kept]


def _findings(failed: list[Outcome]) -> list[Finding]:
    found: dict[tuple[str, str], Finding] = {}
    for outcome in failed:
        for fault in outcome.faults:
            blank = Finding(kind=fault.kind, output=outcome.outputs[0].name, sizes={}, limit=fault.limit)
            sizes = found.setdefault((outcome.outputs[0].name, fault.kind), blank).sizes
            sizes[fault.sample] = min(max(fault.size, sizes.get(fault.sample, 0.0)), 1e300)
    return list(found.values())


def _why_failed(failed: list[Outcome], samples: list[int], outputs: int, total: int, unit: str) -> str:
    fault, name = failed[0].faults[0], failed[0].outputs[0].name
    where = [f"output `{name}`"] if outputs > 1 or name != "output" else []
    if total > 1:
        where.append(f"{unit} {fault.sample}")
    notes = [", ".join(where)] if where else []
    if len(failed) > 1:
        notes.append(f"{counted(len(failed) - 1, 'other output')} too")
    if 0 not in samples and fault.kind != "variation" and unit == "sample":
        notes.append("the first sample matches")
    return capital(fault.phrase) + (f" ({'; '.join(notes)})." if notes else ".")


def _why_inconclusive(passed: list[Outcome], idle: list[Output]) -> str | None:
    if not passed and not idle:
        return "Nothing was compared, because the model returns no tensors, or only ignored ones."
    # Raw features that match say nothing about the decoding and NMS behind them.
    boxes = [output for output in idle if output.task == "detection"]
    if boxes and not any("matched_boxes" in outcome.outputs[0].metrics for outcome in passed):
        return f"Nothing was compared, as there are {boxes[0].finding}: {_ADVICE} with objects in them."
    if any(outcome.has_signal for outcome in passed):
        return None
    if idle:
        return f"Nothing was compared, as `{idle[0].name}` is {idle[0].finding}: {_ADVICE}."
    return (
        "The outputs barely depend on the inputs, so a graph that ignored them would look the same. "
        f"Untrained weights and random inputs do that: load trained `weights`, and {_ADVICE}."
    )


def _only_by_tolerance(pairs: Sequence[Pair], patterns: Mapping[str, OutputRule], reruns: Reruns | None) -> list[str]:
    """A tolerance that was meant for int8 also lets a bug through fp32, where nothing else would show it."""
    strict = dict.fromkeys(("rtol", "atol", "max_error"))
    verdict = judge(pairs, "fp32", {key: rule.model_copy(update=strict) for key, rule in patterns.items()}, reruns)
    remedy = "If it is meant for another precision, move it to `overrides`, with a `select` such as `*/*/int8`."
    return [f"Only the tolerance in the config passes this in fp32. {verdict.reason} {remedy}"] * bool(verdict.findings)


def _why_passed(
    outcomes: list[Outcome], outputs: list[Output], precision: Precision, rules: Mapping[str, OutputRule]
) -> str:
    if all(outcome.identical for outcome in outcomes):
        return "The outputs are identical, without even a difference in rounding."
    worst = max(outputs, key=lambda output: output.rel_error or 0.0)
    error = f"the largest relative error is {figure(worst.rel_error or 0.0)}"
    if any(output.rel_error and sets_tolerance(rules[output.name]) for output in outputs):
        return f"The difference is within the tolerance that the config accepts as rounding: {error}."
    if worst.budget and (worst.rel_error or 0.0) <= worst.budget:
        error += f", within the budget of {figure(worst.budget)}"
    seen = [output.finding for output in outputs if output.status == "pass" and output.finding][:1]
    return f"The difference is {precision} rounding: {'; '.join([error, *seen, *_excuses(outputs)])}."


def _excuses(outputs: list[Output]) -> Iterator[str]:
    for kind, phrase in _EXCUSES.items():
        counts: dict[str, int] = defaultdict(int)
        for output in outputs:
            noun = "box" if "matched_boxes" in output.metrics else "label" if kind == "tie" else "value"
            counts[noun] += sum(excuse.count for excuse in output.excuses if excuse.kind == kind)
        if nouns := [counted(count, noun) for noun, count in counts.items() if count]:
            yield phrase.format(listed(nouns))
