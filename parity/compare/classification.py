"""Top-1 and top-k agreement."""

from dataclasses import replace

import numpy as np

from parity.compare.metrics import Measurement, blocks, count_differing, widen
from parity.compare.pairs import Sample
from parity.compare.scores import Observation, Reading, as_rows, contests
from parity.core.arrays import Array
from parity.core.words import counted, some_of

TOP_K = 5


class Classification:
    def __init__(self) -> None:
        self._rows = self._flips = self._ranked = self._kept = 0

    def observe(self, sample: Sample, found: Measurement) -> Observation:
        result, reference = as_rows(sample.result), as_rows(sample.reference)
        width = reference.shape[-1] if reference.dtype.kind == "f" else 1
        # A lone score competes with its threshold.
        how = Reading(axis=reference.ndim - 1) if width > 1 else Reading(cut=0.5 if found.body.probabilities else 0.0)
        best = contests(result, reference, how if reference.dtype.kind == "f" else Reading())
        rows, flips = reference.size // width, len(best.winners) if best else count_differing(result, reference)
        self._rows += rows
        self._flips += flips
        phrase = f"{some_of(flips, rows, 'prediction', 'changes', 'change')} class" if flips else ""
        best = best and replace(best, has_odds=True)
        if not best or width <= TOP_K:
            return Observation(phrase, best, rows)
        left, came = self._top_k(result, reference)
        if len(left) and not flips:
            phrase = f"the top {TOP_K} classes change in {len(left):,} of {counted(rows, 'prediction')}"
        winners, rivals = np.concatenate([best.winners, left]), np.concatenate([np.asarray(best.rivals), came])
        return Observation(phrase, replace(best, winners=winners, rivals=rivals, runners_up=len(left)), 2 * rows)

    def _top_k(self, result: Array, reference: Array) -> tuple[Array, Array]:
        """For each row whose k best changed: where the best class that left stands, and the worst that came in."""
        width, found = reference.shape[-1], []
        for index in blocks(reference.shape, whole=reference.ndim - 1):
            got, want = (widen(array[index]).reshape(-1, width) for array in (result, reference))
            ours, theirs = (np.argpartition(scores, -TOP_K)[:, -TOP_K:] for scores in (got, want))
            same = ours[:, :, None] == theirs[:, None, :]
            left = np.where(same.any(axis=1), -np.inf, np.take_along_axis(want, theirs, 1)).argmax(axis=1)
            came = np.where(same.any(axis=2), np.inf, np.take_along_axis(want, ours, 1)).argmin(axis=1)
            rows = np.flatnonzero(same.sum(axis=(1, 2)) < TOP_K)
            starts = np.ravel_multi_index([part.start for part in index], reference.shape) + rows * width
            found.append(starts + np.array([theirs[rows, left[rows]], ours[rows, came[rows]]]))
            self._ranked += theirs.size
            self._kept += int(same.sum())
        left, came = np.hstack(found)
        return left, came

    def conclude(self) -> tuple[dict[str, float | None], str]:
        metrics: dict[str, float | None] = {"top1_agreement": 1 - self._flips / self._rows}
        if self._ranked:
            metrics[f"top{TOP_K}_agreement"] = self._kept / self._ranked
        return metrics, f"top-1 agrees on {self._rows - self._flips:,} of {counted(self._rows, 'prediction')}"
