"""The worst cosine between a row of the result and the same row of the reference."""

import math

import numpy as np

from parity.compare.metrics import Measurement, blocks, widen
from parity.compare.pairs import Fault, Sample
from parity.compare.scores import Observation, as_rows
from parity.core.budgets import Budget

# A row this much shorter than the others is padding or noise, and has no direction.
_NEGLIGIBLE = 1e-5


class Embedding:
    def __init__(self, budget: Budget) -> None:
        # Distances between unit vectors: unlike cosines, they keep their digits when the rows nearly agree.
        self._limit, self._worst = 2 * budget.item, 0.0

    def observe(self, sample: Sample, found: Measurement) -> Observation | None:
        result, reference = as_rows(sample.result), as_rows(sample.reference)
        if reference.dtype.kind != "f" or reference.shape[-1] < 2:
            return None
        width, worst = reference.shape[-1], 0.0
        scale = max(found.body.peak, found.body.result_peak) or 1.0
        for index in blocks(reference.shape, whole=reference.ndim - 1):
            got, want = (widen(array[index]).reshape(-1, width) for array in (result, reference))
            kept = (np.abs(want) < found.ceiling) & (np.abs(got) <= scale)
            got, want = np.where(kept, got, 0) / scale, np.where(kept, want, 0) / scale
            ours, theirs = (np.linalg.norm(rows, axis=1, keepdims=True) for rows in (got, want))
            real = theirs[:, 0] > _NEGLIGIBLE * found.body.rms / scale * math.sqrt(width)
            apart = np.linalg.norm(got[real] / ours[real].clip(min=1e-300) - want[real] / theirs[real], axis=1)
            worst = max(worst, float(np.where(ours[real, 0] > 0, apart, math.sqrt(2)).max(initial=0.0)))
        self._worst = max(self._worst, worst)
        if worst <= self._limit:
            return Observation()
        return Observation(
            _phrase(worst), faults=[Fault(sample.index, "direction", _phrase(worst), worst, self._limit)]
        )

    def conclude(self) -> tuple[dict[str, float | None], str]:
        return {"min_cosine": 1 - self._worst**2 / 2}, _phrase(self._worst)


def _phrase(distance: float) -> str:
    cosine = 1 - distance**2 / 2
    digits = min(max(3, 1 - math.floor(math.log10(max(1 - cosine, 1e-8)))), 8)
    return f"the worst row has a cosine of {round(cosine, digits):.{digits}g} with PyTorch's"
