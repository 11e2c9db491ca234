"""Fits the classifiers of `parity.triage.weigh`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from labelled import Labelled
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from parity.triage.remarks import remarks
from parity.triage.weigh import Model, keys, summary

FOLDS = 5
_STRENGTH = 12.0
_FEWEST_USES = 2
_SMALLEST_WEIGHT = 0.05
_WRITTEN = 0.5
"""What a written thread counts for, beside a real one."""
_LAST_REMARKS = 12

Facts = list[tuple[bool, dict[str, float]]]
"""For each remark: whether its speaker can resolve the issue, and its summary."""


def fit(threads: Sequence[Labelled]) -> Model:
    return Model(fit_sentences(threads), fit_remarks(threads, unseen_facts(threads)))


def fit_sentences(threads: Sequence[Labelled]) -> dict[str, list[float]]:
    rows = [
        (keys(remark, index), gone, there, 1.0 if each.project else _WRITTEN)
        for each in threads
        for remark in remarks(each.thread)
        for index, gone, there in each.tagged(remark)
    ]
    found, *targets, counts = zip(*rows, strict=True)
    uses = Counter(key for row in found for key in row)
    columns = DictVectorizer().fit([{key: 1 for key, count in uses.items() if count >= _FEWEST_USES}])
    table = columns.transform(found)
    classifier = LogisticRegression(C=_STRENGTH, fit_intercept=False, max_iter=500)
    weights = np.stack([classifier.fit(table, target, counts).coef_[0].copy() for target in targets], axis=1)
    return {
        key: pair.round(2).tolist()
        for key, pair in zip(columns.feature_names_, weights, strict=True)
        if np.abs(pair).max() >= _SMALLEST_WEIGHT
    }


def unseen_facts(threads: Sequence[Labelled]) -> list[Facts]:
    """Each thread is scored by classifiers that were fitted without it, as a user's thread will be."""
    models = [
        Model(fit_sentences([each for at, each in enumerate(threads) if at % FOLDS != fold]), {})
        for fold in range(FOLDS)
    ]
    return [
        [(one.role != "other", summary(one, models[at % FOLDS].scores(one))) for one in remarks(each.thread)]
        for at, each in enumerate(threads)
    ]


def fit_remarks(threads: Sequence[Labelled], facts: Sequence[Facts]) -> dict[str, list[float]]:
    """Through the walk of `judge`, so that its last belief is the chance that the thread is resolved."""
    names = sorted({name for thread in facts for _, remark in thread for name in remark})
    table = np.zeros((_LAST_REMARKS, len(threads), len(names)))
    counts = np.zeros((_LAST_REMARKS, len(threads), 2))
    for at, thread in enumerate(facts):
        for step, (may_resolve, remark) in enumerate(thread[-_LAST_REMARKS:]):
            table[step, at], counts[step, at] = [remark.get(name, 0) for name in names], (may_resolve, 1)
    truth = torch.tensor([float(each.resolved) for each in threads], dtype=torch.float64)
    shares = torch.tensor([1.0 if each.project else _WRITTEN for each in threads])
    weights = torch.zeros(len(names), 2, dtype=torch.float64)
    weights[names.index("gone"), 0] = weights[names.index("there"), 1] = 1
    optimiser = torch.optim.LBFGS([weights.requires_grad_()], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        belief = torch.zeros_like(truth)
        for chances in (torch.from_numpy(table) @ weights).sigmoid() * torch.from_numpy(counts):
            belief = torch.maximum(belief * (1 - chances[:, 1]), chances[:, 0])
        total = torch.nn.functional.binary_cross_entropy(belief.clamp(1e-3, 1 - 1e-3), truth, shares, reduction="sum")
        total = total + weights.square().sum() / 2
        total.backward()
        return total

    optimiser.step(loss)
    return dict(zip(names, weights.detach().round(decimals=3).tolist(), strict=True))
