"""The worst cosine between a row of the result and the same row of the reference."""

import math

import numpy as np

from parity.compare.metrics import Measurement, blocks, widen
from parity.compare.pairs import Array, Arrays, Fault
from parity.compare.tasks import TaskResult, as_rows
from parity.core.budgets import Budget

# A row this much shorter than the others is padding or noise, and has no direction.
_NEGLIGIBLE = 1e-5


class Embedding:
    def __init__(self) -> None:
        # The distance between unit vectors: unlike a cosine, it keeps its digits when they nearly agree.
        self._distances: dict[int, float] = {}

    def observe(self, sample: int, result: Array, reference: Array, found: Measurement, inputs: Arrays) -> bool:
        result, reference = as_rows(result), as_rows(reference)
        if reference.dtype.kind != "f" or reference.ndim == 0 or reference.shape[-1] < 2:
            return False
        width, worst = reference.shape[-1], 0.0
        scale = max(found.body.peak, found.body.result_peak) or 1.0
        for index in blocks(reference.shape, whole=reference.ndim - 1):
            got, want = (widen(array[index]).reshape(-1, width) for array in (result, reference))
            kept = (np.abs(want) < found.ceiling) & (np.abs(got) <= scale)
            got, want = np.where(kept, got, 0) / scale, np.where(kept, want, 0) / scale
            ours, theirs = (np.linalg.norm(rows, axis=1, keepdims=True) for rows in (got, want))
            real = theirs[:, 0] > _NEGLIGIBLE * found.body.rms / scale * math.sqrt(width)
            apart = np.linalg.norm(got[real] / ours[real].clip(min=1e-300) - want[real] / theirs[real], axis=1)
            worst = max(worst, np.where(ours[real, 0] > 0, apart, math.sqrt(2)).max(initial=0.0))
        self._distances[sample] = float(worst)
        return True

    def conclude(self, budget: Budget) -> TaskResult:
        result = TaskResult()
        for sample, distance in sorted(self._distances.items(), key=lambda item: -item[1]):
            cosine = 1 - distance**2 / 2
            digits = min(max(3, 1 - math.floor(math.log10(max(1 - cosine, 1e-8)))), 8)
            finding = f"the worst row has a cosine of {round(cosine, digits):.{digits}g} with PyTorch's"
            if not result.metrics:
                result.metrics, result.summary = {"min_cosine": cosine}, finding
            if distance > 2 * budget.item:
                result.seen[sample] = finding
                result.faults.append(Fault(sample, finding))
        return result
