"""Fits the linear classifiers of `parity.triage.weigh`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from labelled import Labelled
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from parity.core.arrays import Array
from parity.triage.judge import may_report
from parity.triage.remarks import remarks
from parity.triage.weigh import Reading, facts, keys, share

_SMALLEST_WEIGHT = 0.05
_APART = {"written": 0.5, "Rust": 0.7}
"""Written threads are mostly near misses, and Rust's are old. Each kind gets a bias of its own and, at this scale, a
copy of every feature. Those take up what is peculiar to it, and are dropped after the fitting."""
_SETTLING = {"written": 0.05, "Chinese": 0.05, "Rust": 0.1, "Electron": 0.2, "Monero": 0.3, "XMRig": 0.3}
"""What a thread counts for in learning how often a report stands: less if it is written on any subject, or old, or its
speakers' roles are inferred."""
_OWN_BIAS = ("written", "Rust", "Electron", "Monero", "XMRig")
_UNSEEN = 0.3
"""Added to each count of a feature."""
_MOST_LATER = 8


class Corpus:
    """A row of features for each sentence and each remark, with the answers for those that were tagged."""

    def __init__(self, threads: Sequence[Labelled]) -> None:
        self.origins = np.array([each.origin for each in threads])
        self.said = [(at, remark) for at, each in enumerate(threads) for remark in remarks(each.thread)]
        self.thread_of = np.array([at for at, _ in self.said])
        self.starts = np.cumsum([0, *(len(remark.sentences) for _, remark in self.said)])
        self.tags = np.full((self.starts[-1], 2), -1)
        self.settles = np.array([threads[at].settles(remark) for at, remark in self.said])
        of_sentences, of_remarks = list[Array](), list[Array]()
        for row, (at, remark) in enumerate(self.said):
            each, whole = keys(remark)
            of_sentences += map(_numbers, each)
            of_remarks.append(_numbers(whole))
            for index, gone, there in threads[at].tagged(remark):
                self.tags[self.starts[row] + index] = gone, there
        known, uses = np.unique(np.concatenate(of_remarks), return_counts=True)
        self.columns = known[uses > 1]
        self.sentences, self.remarks = self._table(of_sentences), self._table(of_remarks)
        steps = range(1, _MOST_LATER + 1)
        later = sparse.diags([1.0 * (self.thread_of[step:] == self.thread_of[:-step]) for step in steps], steps)
        self.with_later = sparse.hstack([self.remarks, later @ self.remarks], format="csr")

    def _table(self, rows: Sequence[Array]) -> Any:
        found, sizes = np.concatenate(rows), [len(row) for row in rows]
        at = np.searchsorted(self.columns, found).clip(max=len(self.columns) - 1)
        values = np.repeat([share(size) for size in sizes], sizes) * (self.columns[at] == found)
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        table = sparse.csr_array((values, at.astype(np.int32), starts), shape=(len(rows), len(self.columns)))
        table.eliminate_zeros()
        return table

    def _weights(self, used: Array) -> list[Array]:
        """Of gone, there, whole and follows, each with its bias last. `used` says which threads to fit to."""

        def fitted(table: Any, answers: Array, thread_of: Array) -> Array:
            rows = np.flatnonzero((answers >= 0) & used[thread_of])
            return _classifier(table[rows], answers[rows], self.origins[thread_of[rows]])

        found = [fitted(self.sentences, tags, np.repeat(self.thread_of, np.diff(self.starts))) for tags in self.tags.T]
        whole, follows, bias = np.split(fitted(self.with_later, self.settles, self.thread_of), [len(self.columns), -1])
        return [*found, np.append(whole, bias), np.append(follows, 0)]

    def stored(self) -> dict[str, dict[str, float]]:
        names = [*(f"{number:x}" for number in self.columns), ""]
        found = self._weights(np.full(len(self.origins), True))
        return {
            head: {name: weight for name, weight in zip(names, own.tolist(), strict=True) if weight or not name}
            for head, own in zip(("gone", "there", "whole", "follows"), found, strict=True)
        }

    def held_out(self, held: Array) -> Iterator[tuple[int, Reading]]:
        """The remarks of these threads, each with its thread's place, as read after a fit to all the others."""
        tables = (self.sentences, self.sentences, self.remarks, self.remarks)
        gone, there, whole, follows = (
            (table @ weights[:-1] + weights[-1]).tolist()
            for table, weights in zip(tables, self._weights(~held), strict=True)
        )
        for row in np.flatnonzero(held[self.thread_of]):
            (at, remark), own = self.said[row], slice(*self.starts[row : row + 2])
            yield at, Reading(remark, gone[own], there[own], whole[row], follows[row])


def _numbers(found: Iterable[str]) -> Array:
    return np.array(sorted(int(key, 16) for key in found), np.uint32)


def _classifier(table: Any, answers: Array, origins: Array) -> Array:
    """A feature is scaled by how well it alone tells the answers apart, which lets the telling ones weigh more."""
    yes, no = (np.bincount(table[answers == each].indices, minlength=table.shape[1]) + _UNSEEN for each in (1, 0))
    scales = 0.3 + 0.7 * np.abs(np.log(yes / yes.sum() / (no / no.sum())))
    scaled = table @ sparse.diags(scales)
    # What only written threads have can be learnt from nothing else, and is not set apart.
    shared = scaled @ sparse.diags(1.0 * (table.T @ (1.0 * (origins != "written")) > 0))
    copies = [sparse.diags((origins == name) * scale) @ shared for name, scale in _APART.items()]
    found = LogisticRegression(C=2, solver="liblinear", dual=True, tol=0.1, intercept_scaling=3, random_state=0)
    found.fit(sparse.hstack([scaled, *copies, sparse.csr_array(3 * _biases(origins, _APART))], format="csr"), answers)
    weights = (found.coef_[0, : len(scales)] * scales).round(2)
    return np.append(weights * (np.abs(weights) >= _SMALLEST_WEIGHT), found.intercept_.round(2))


def _biases(origins: Array, names: Iterable[str]) -> Array:
    return np.column_stack([origins == name for name in names]).astype(float)


def fit_settles(threads: Sequence[Labelled], readings: Sequence[Sequence[Reading]]) -> dict[str, float]:
    rows = [
        (
            facts(claim, said[at + 1 :]),
            each.resolved and any(gone for _, gone, _ in each.tagged(claim.remark)),
            each.origin,
        )
        for each, said in zip(threads, readings, strict=True)
        for at, claim in enumerate(said)
        if each.clear and may_report(claim)
    ]
    found, answers, origins = zip(*rows, strict=True)
    columns = DictVectorizer(sparse=False)
    table = np.hstack([columns.fit_transform(found), _biases(np.array(origins), _OWN_BIAS)])
    fitted = LogisticRegression(C=0.2, fit_intercept=False, solver="newton-cholesky")
    fitted.fit(table, answers, [_SETTLING.get(origin, 1) for origin in origins])
    return dict(zip(columns.feature_names_, fitted.coef_[0, : -len(_OWN_BIAS)].round(3).tolist(), strict=True))
