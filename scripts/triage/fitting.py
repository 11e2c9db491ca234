"""Fits the classifiers of `parity.triage.weigh`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from labelled import Labelled
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from parity.core.arrays import Array
from parity.triage.judge import may_report
from parity.triage.remarks import remarks
from parity.triage.weigh import Model, Reading, facts, keys, share

_FOLDS = 5
_SMALLEST_WEIGHT = 0.05
_APART = {"written": 0.5, "Rust": 0.7}
"""Written threads are mostly near misses, and Rust's are old. Each kind gets a bias of its own and, at this scale, a
copy of every feature. Those take up what is peculiar to it, and are dropped after the fitting."""
_SETTLING = {"written": 0.2, "tests": 0.2, "Rust": 0.3}
"""What a thread of these origins counts for, beside the others, in learning how often a report stands."""
_UNSEEN = 0.3
"""Added to each count of a feature."""
_MOST_LATER = 8


class _Corpus:
    """A row of features for each sentence and each remark, with the answers for those that were tagged."""

    def __init__(self, threads: Sequence[Labelled]) -> None:
        self.origins = np.array([each.origin for each in threads])
        self.said = [(at, remark) for at, each in enumerate(threads) for remark in remarks(each.thread)]
        self.thread_of = np.array([at for at, _ in self.said])
        self.starts = np.cumsum([0, *(len(remark.sentences) for _, remark in self.said)])
        self.tags = np.full((self.starts[-1], 2), -1)
        self.settles = np.full(len(self.said), -1)
        of_sentences, of_remarks = list[Array](), list[Array]()
        for row, (at, remark) in enumerate(self.said):
            each, whole = keys(remark)
            of_sentences += map(_numbers, each)
            of_remarks.append(_numbers(whole))
            for index, gone, there in threads[at].tagged(remark):
                self.tags[self.starts[row] + index] = gone, there
                if remark.role != "other" and threads[at].clear:
                    self.settles[row] = max(self.settles[row], gone and threads[at].resolved)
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

    def weights(self, used: Array) -> list[Array]:
        """Of gone, there, whole and follows, each with its bias last. `used` says which threads to fit to."""

        def fitted(table: Any, answers: Array, thread_of: Array) -> Array:
            rows = np.flatnonzero((answers >= 0) & used[thread_of])
            return _classifier(table[rows], answers[rows], self.origins[thread_of[rows]])

        found = [fitted(self.sentences, tags, np.repeat(self.thread_of, np.diff(self.starts))) for tags in self.tags.T]
        whole, follows, bias = np.split(fitted(self.with_later, self.settles, self.thread_of), [len(self.columns), -1])
        return [*found, np.append(whole, bias), np.append(follows, 0)]


def _numbers(found: Iterable[str]) -> Array:
    return np.array(sorted(int(key, 16) for key in found), np.uint32)


def _classifier(table: Any, answers: Array, origins: Array) -> Array:
    """A feature is scaled by how well it alone tells the answers apart, which lets the telling ones weigh more."""
    yes, no = (np.bincount(table[answers == each].indices, minlength=table.shape[1]) + _UNSEEN for each in (1, 0))
    scales = 0.3 + 0.7 * np.abs(np.log(yes / yes.sum() / (no / no.sum())))
    scaled = table @ sparse.diags(scales)
    # What only written threads have, such as most Chinese, can be learnt from nothing else, and is not set apart.
    shared = scaled @ sparse.diags(1.0 * (table.T @ (1.0 * (origins != "written")) > 0))
    copies = [sparse.diags((origins == name) * scale) @ shared for name, scale in _APART.items()]
    found = LogisticRegression(C=2, solver="liblinear", dual=True, tol=0.1, intercept_scaling=3, random_state=0)
    found.fit(sparse.hstack([scaled, *copies, sparse.csr_array(3 * _biases(origins))], format="csr"), answers)
    weights = (found.coef_[0, : len(scales)] * scales).round(2)
    return np.append(weights * (np.abs(weights) >= _SMALLEST_WEIGHT), found.intercept_.round(2))


def _biases(origins: Array) -> Array:
    return np.column_stack([origins == name for name in _APART]).astype(float)


def fit(threads: Sequence[Labelled]) -> tuple[Model, list[list[Reading]]]:
    """Also returns each thread as read by classifiers that were fitted without it, as a user's thread will be."""
    corpus, folds = _Corpus(threads), np.arange(len(threads)) % _FOLDS
    readings: list[list[Reading]] = [[] for _ in threads]
    for fold in range(_FOLDS):
        tables = (corpus.sentences, corpus.sentences, corpus.remarks, corpus.remarks)
        gone, there, whole, follows = (
            (table @ weights[:-1] + weights[-1]).tolist()
            for table, weights in zip(tables, corpus.weights(folds != fold), strict=True)
        )
        for row in np.flatnonzero(folds[corpus.thread_of] == fold):
            (at, remark), own = corpus.said[row], slice(*corpus.starts[row : row + 2])
            readings[at].append(Reading(remark, gone[own], there[own], whole[row], follows[row]))
    names = [*(f"{number:x}" for number in corpus.columns), ""]
    final = [
        {name: weight for name, weight in zip(names, weights.tolist(), strict=True) if weight or not name}
        for weights in corpus.weights(folds >= 0)
    ]
    return Model(final[0], final[1], final[2], final[3], fit_settles(threads, readings)), readings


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
    table = np.hstack([columns.fit_transform(found), _biases(np.array(origins))])
    fitted = LogisticRegression(C=0.2, fit_intercept=False, solver="newton-cholesky")
    fitted.fit(table, answers, [_SETTLING.get(origin, 1) for origin in origins])
    return dict(zip(columns.feature_names_, fitted.coef_[0, : -len(_APART)].round(3).tolist(), strict=True))
