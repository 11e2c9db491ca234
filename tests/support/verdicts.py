"""Short ways to put arrays before `judge`."""

import numpy as np

from parity.compare.judge import Pair, judge
from parity.config.schema import OutputRule


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def noisy(values, level, seed=1):
    """With noise of this share of the array's size on every element, as a deep network's rounding has."""
    size = np.sqrt(np.mean(np.square(values, dtype=np.float64)))
    return (values + level * size * normal(*values.shape, seed=seed)).astype(values.dtype)


def changed(values, index, value):
    copy = values.copy()
    copy[index] = value
    return copy


def sigmoid(values):
    return (1 / (1 + np.exp(-values.astype(np.float64)))).astype(np.float32)


def named(outputs):
    arrays = outputs if isinstance(outputs, dict) else {"output": outputs}
    views = {name: np.asarray(array).view() for name, array in arrays.items()}
    for view in views.values():
        view.flags.writeable = False
    return views


def pairs_of(references, results, inputs=None):
    """A list is several samples, and a dict several outputs."""
    if not isinstance(references, list):
        references, results = [references], [results]
    return [Pair(named(want), named(got), inputs or {}) for want, got in zip(references, results, strict=True)]


def verdict(references, results, precision="fp32", probes=None, inputs=None, **rule):
    return judge(pairs_of(references, results, inputs), precision, {"*": OutputRule(**rule)}, probes)


class ModelProbes:
    """Reruns of a NumPy model, which takes its input and a function that nudges an array."""

    def __init__(self, model, samples):
        self.model, self.samples, self.calls = model, samples, []

    def exact(self):
        self.calls.append("exact")
        return [named(self.model(x.astype(np.float64), lambda values: values)) for x in self.samples]

    def nudged(self, level):
        self.calls.append(level)
        rng = np.random.default_rng(len(self.calls))

        def nudge(values):
            return (values * (1 + level * rng.normal(size=values.shape))).astype(values.dtype)

        return [[named(self.model(nudge(x), nudge)) for x in self.samples] for _ in range(3)]


class FixedProbes:
    """Reruns of one sample whose outputs are given."""

    def __init__(self, exact=None, nudged=None):
        self._exact, self._nudged, self.calls = exact, nudged, []

    def exact(self):
        self.calls.append("exact")
        return None if self._exact is None else [named(self._exact)]

    def nudged(self, level):
        self.calls.append(level)
        return None if self._nudged is None else [[named(run)] for run in self._nudged]
