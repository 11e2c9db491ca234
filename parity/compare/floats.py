"""The default budget for a float output: its norm, its peak, its variation and its small channels."""

import functools
import math
import statistics
from dataclasses import dataclass, field

import numpy as np

from parity.compare import channels
from parity.compare.metrics import Gap, Measurement, flat_blocks, measure, widen
from parity.compare.pairs import Array, Arrays, Fault
from parity.compare.reruns import Reruns
from parity.core.budgets import FP32, WIDENING_CAP, WIDENING_MARGIN, Budget
from parity.words import figure, percent

# An output this small can be near zero by chance in one sample.
_TINY = 16
# ONNX Runtime computes a sigmoid as 0.5 + x, so a result near 0 is a multiple of this and only that accurate.
_SIGMOID_GRID = 2.0**-25


@dataclass
class FloatResult:
    budget: Budget
    """As widened, if it was."""
    faults: list[Fault] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: dict[int, float] = field(default_factory=dict)
    """For samples that passed on another scale than their own: the relative error on that scale."""


class FloatCheck:
    def __init__(self, name: str, budget: Budget) -> None:
        self.name, self.budget = name, budget
        self._samples: dict[int, Measurement] = {}
        self._input_sizes: dict[int, float] = {}
        """Read only when a sample must borrow a scale."""
        self._sigmoid_tails: set[int] = set()
        self._suspects: list[channels.Suspect] = []
        self._pooled: dict[int, channels.Profile] = {}
        self._pooled_shape: tuple[int, ...] = ()
        self._pooled_samples: list[int] = []

    def observe(self, sample: int, result: Array, reference: Array, found: Measurement) -> None:
        self._samples[sample] = found
        body = found.body
        if not body.error:
            return
        if body.probabilities and body.max_abs <= FP32.step / 2 and _on_sigmoid_grid(result, body):
            self._sigmoid_tails.add(sample)
            return
        by_axis = channels.profiles(result, reference, found.ceiling)
        self._suspects += channels.suspects(by_axis, (sample,), self.budget, body.probabilities)
        if not self._pooled_samples:
            self._pooled, self._pooled_shape = by_axis, reference.shape
        elif reference.ndim == len(self._pooled_shape):
            same = (axis for axis in self._pooled if reference.shape[axis] == self._pooled_shape[axis])
            self._pooled = {axis: self._pooled[axis] + by_axis[axis] for axis in same}
        else:
            return
        self._pooled_samples.append(sample)

    def conclude(self, reruns: Reruns) -> FloatResult:
        bodies = (found.body for found in self._samples.values())
        if any((body.count <= _TINY or not body.rms) and _over_budget(body, self.budget) for body in bodies):
            self._input_sizes = {sample: _size(reruns.pairs[sample].inputs) for sample in self._samples}
        result = self._against(self.budget)
        suspects = [*self._suspects, *self._pooled_suspects()]
        if sure := [one for one in suspects if channels.certain(one, self.budget)]:
            result.faults += [Fault(one.samples[0], one.finding) for one in sure]
            return result
        if result.faults and self.budget == FP32:
            result = self._with_own_error(result, reruns)
        if not result.faults:
            result.faults += filter(None, (channels.confirm(one, self.name, self.budget, reruns) for one in suspects))
        return result

    def _pooled_suspects(self) -> list[channels.Suspect]:
        if len(self._pooled_samples) < 2:
            return []
        worst_first = sorted(self._pooled_samples, key=lambda sample: -self._samples[sample].relative)
        probabilities = all(found.body.probabilities for found in self._samples.values())
        return list(channels.suspects(self._pooled, tuple(worst_first), self.budget, probabilities))

    def _against(self, budget: Budget) -> FloatResult:
        result = FloatResult(budget)
        bodies = [found.body for found in self._samples.values()]
        typical = functools.cache(self._typical)
        probabilities = all(body.probabilities for body in bodies) and any(body.peak > 1e-3 for body in bodies)
        for sample, found in sorted(self._samples.items(), key=lambda item: -item[1].relative):
            body = found.body
            if finding := _over_budget(found.fills, budget):
                result.faults.append(Fault(sample, f"among the largest values, {finding}"))
            elif finding := _over_budget(body, budget):
                tail = sample in self._sigmoid_tails or (probabilities and body.max_abs <= FP32.step / 2)
                scale = 1.0 if tail else _borrowed_scale(body, typical(self._input_sizes.get(sample, 0.0)), budget)
                if body.rms_error <= budget.relative * scale and body.max_abs <= budget.peak * max(scale, body.peak):
                    result.errors[sample] = body.rms_error / scale
                else:
                    result.faults.append(Fault(sample, finding))
            elif _variation_lost(body, budget):
                share = percent(body.rms_error / body.std)
                result.faults.append(Fault(sample, f"the error is {share} of the values' spread around their mean"))
        return result

    def _typical(self, input_size: float) -> float:
        """The output's usual size, among the samples whose inputs are not much larger than this."""
        like = (self._samples[sample].body.rms for sample, size in self._input_sizes.items() if size <= 4 * input_size)
        return statistics.median_high([rms for rms in like if rms] or [0.0])

    def _with_own_error(self, strict: FloatResult, reruns: Reruns) -> FloatResult:
        """Judges again, allowing for how far PyTorch's fp32 is from its fp64."""
        failed = [self._samples[fault.sample] for fault in strict.faults]
        near = all(found.relative <= WIDENING_CAP and found.peak_error <= 10 * WIDENING_CAP for found in failed)
        # An output that is zero in theory holds only noise, which is this small and differs entirely.
        noise = all(found.body.peak < 1e-4 and found.body.relative > 0.3 for found in failed)
        if not near and not noise:
            return strict
        own = {sample: measure(*both) for sample in self._samples if (both := reruns.exact_output(sample, self.name))}
        own = {sample: found for sample, found in own.items() if not found.broken}
        if noise and all(_only_noise(self._samples[fault.sample], own.get(fault.sample)) for fault in strict.faults):
            warning = f"`{self.name}` is zero but for rounding in PyTorch itself, so only its size was compared."
            return FloatResult(FP32, [], [warning], strict.errors | {fault.sample: 0.0 for fault in strict.faults})
        if not near or not (usable := [found for found in own.values() if found.relative < 0.3]):
            return strict
        relative = max(found.relative for found in usable)
        result = self._against(FP32.widened(relative, max(found.peak_error for found in usable)))
        if result.budget.relative > FP32.relative:
            result.warnings.append(
                f"PyTorch's own fp32 result for `{self.name}` is {figure(relative)} away from its fp64 result, "
                f"so the budget was widened to {figure(result.budget.relative)}."
            )
        return result


def _over_budget(gap: Gap, budget: Budget) -> str | None:
    if gap.relative <= budget.relative and gap.peak_error <= budget.peak:
        return None
    if not gap.peak:
        return f"values reach {gap.max_abs:.3g} where PyTorch returns only zeros"
    if not gap.result_peak:
        return "ONNX returns only zeros"
    # When one element holds most of the error, the norm is not what a person would see.
    lone = gap.count > _TINY and gap.max_abs > 0.9 * gap.error
    if gap.relative > budget.relative and not lone:
        return f"values are off by {percent(gap.relative)} of their size"
    subject = "one value is off by" if lone else "a few values are off by up to"
    return f"{subject} {gap.max_abs:.3g}, where PyTorch's largest is {gap.peak:.3g}"


def _borrowed_scale(gap: Gap, typical: float, budget: Budget) -> float:
    """The scale for a sample that is near zero by chance: the other samples', as far as chance can explain."""
    if not gap.rms:
        return typical or budget.step / budget.peak
    if gap.count > _TINY:
        return gap.rms
    return max(gap.rms, min(typical, gap.rms * math.pow(300, 1 / gap.count)))


def _size(inputs: Arrays) -> float:
    """The magnitude of the largest input, to a power of two, from a few hundred of its elements."""
    picks = (
        np.abs(widen(values.flat[:: values.size // 251 + 1]))
        for values in inputs.values()
        if values.dtype.kind in "fiu"
    )
    largest = max((float(pick.max(where=pick < 1e300, initial=0.0)) for pick in picks), default=0.0)
    return math.ldexp(1.0, math.frexp(largest)[1])


def _variation_lost(gap: Gap, budget: Budget) -> bool:
    """A large common offset, as in 1000 ± 10, would otherwise hide the loss of all that varies."""
    floor = budget.resolution * gap.rms
    return gap.count >= _TINY and gap.std > floor and gap.rms_error > max(gap.std / 2, floor)


def _only_noise(found: Measurement, own: Measurement | None) -> bool:
    if own is None or own.body.peak > 1e-3 * own.body.result_peak:
        return False
    return found.body.result_peak <= WIDENING_MARGIN**2 * own.body.result_peak


def _on_sigmoid_grid(result: Array, gap: Gap) -> bool:
    steps = (block / _SIGMOID_GRID for (block,) in flat_blocks(result))
    return gap.result_peak > 0 and all((np.rint(block) == block).all() for block in steps)
