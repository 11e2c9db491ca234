"""Short ways to put arrays before `judge`."""

from pathlib import Path

import numpy as np

from parity.compare.judge import judge
from parity.compare.pairs import Pair
from parity.config.schema import OutputRule
from parity.core.precisions import budget
from parity.model.noise import disturbances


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
    given = inputs if isinstance(inputs, list) else [inputs or {}] * len(references)
    return [Pair(named(want), named(got), each) for want, got, each in zip(references, results, given, strict=True)]


def verdict(references, results, precision="fp32", reruns=None, inputs=None, **rule):
    return judge(pairs_of(references, results, inputs), precision, {"*": OutputRule(**rule)}, reruns)


def reruns_of(model, samples):
    """Of a NumPy model, which takes its input and a function that stands for the rounding of an array."""

    def rerun(sample, noise):
        _, rounded = disturbances(noise, Path(str(sample)))
        return named(model(rounded(samples[sample]), rounded))

    return rerun


class FixedReruns:
    """Reruns whose outputs are given, and taken in turn."""

    def __init__(self, *runs):
        self._runs, self.calls = runs, []

    def __call__(self, sample, noise):
        self.calls.append(noise)
        return named(self._runs[(noise.seed + (noise.level < 0)) % len(self._runs)])


def noisy_reruns(references, level, precision):
    """Of a model whose rounding in this precision is noise of this share of each output's size."""
    samples = references if isinstance(references, list) else [references]

    def rerun(sample, noise):
        strength, seed = level * noise.level / budget(precision).step, 100 * (sample + 1) + noise.seed
        return {name: noisy(each, strength, seed) for name, each in named(samples[sample]).items()}

    return rerun
