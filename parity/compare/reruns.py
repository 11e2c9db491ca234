"""The probes as the checks see them: each run at most once, and per output."""

from collections.abc import Iterator, Sequence

from parity.compare.pairs import Array, Arrays, Pair, Probes
from parity.core.budgets import Budget


class Reruns:
    """Also notes whether a check asked, so that no probe is run for a cell that fails whatever it shows."""

    def __init__(self, pairs: Sequence[Pair], probes: Probes | None) -> None:
        self.pairs = pairs
        self.asked = False
        self._probes = probes
        self._runs: dict[float | None, Sequence[Sequence[Arrays]]] = {}

    def exact(self, sample: int) -> Arrays | None:
        return next((run[sample] for run in self._load(None)), None)

    def exact_output(self, sample: int, name: str) -> tuple[Array, Array] | None:
        """PyTorch's output in fp32 and in fp64, when they can be compared."""
        exact = (self.exact(sample) or {}).get(name)
        if exact is None:
            return None
        reference = self.pairs[sample].reference[name]
        return (reference, exact) if exact.shape == reference.shape else None

    def nudged(self, sample: int, budget: Budget) -> Iterator[list[Arrays]]:
        """Reruns with noise of the precision's size; then, if the caller goes on, with stronger ones added.

        A tie falls either way, so a few reruns can all miss it. The same noise reversed then pushes it the other way.
        """
        runs: list[Arrays] = []
        for level in (budget.step, -4 * budget.step, 4 * budget.step):
            if not (more := self._load(level)):
                return
            runs = [*runs, *(run[sample] for run in more)]
            yield runs

    def _load(self, level: float | None) -> Sequence[Sequence[Arrays]]:
        self.asked = True
        if self._probes is None:
            return []
        if level not in self._runs:
            runs = [self._probes.exact()] if level is None else self._probes.nudged(level) or []
            self._runs[level] = [run for run in runs if run is not None and len(run) == len(self.pairs)]
        return self._runs[level]


def alike(runs: list[Arrays], name: str, reference: Array) -> list[Array]:
    """One output of the reruns that kept its shape."""
    return [run[name] for run in runs if name in run and run[name].shape == reference.shape]
