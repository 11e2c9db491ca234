"""What goes into a verdict, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from parity.core.arrays import Array, Arrays
from parity.core.budgets import Noise
from parity.core.report import Breakage, Finding, Output, Score, View

Reruns = Callable[[int, Noise], Arrays | None]
"""The reference's outputs for one sample, with noise in place of rounding. Costly, and None if it cannot be had."""


@dataclass(frozen=True)
class Pair:
    """One sample: the outputs of both sides by name, and the inputs that made them."""

    reference: Arrays
    result: Arrays
    inputs: Arrays


@dataclass(frozen=True)
class Sample:
    """One output in one sample. Its arrays are read when they are asked for, so many samples take little memory."""

    index: int
    pair: Pair
    pick: Callable[[Arrays], Array | None]
    """Finds the output among those of a run."""
    reruns: Reruns

    @property
    def reference(self) -> Array:
        return self._present(self.pair.reference)

    @property
    def result(self) -> Array:
        return self._present(self.pair.result)

    def rerun(self, noise: Noise) -> Array | None:
        run = self.reruns(self.index, noise)
        return None if run is None else self.in_shape(run)

    def in_shape(self, outputs: Arrays) -> Array | None:
        """The output among those of a run, unless it is missing or has another shape than the reference."""
        values = self.pick(outputs)
        return values if values is not None and values.shape == self.reference.shape else None

    def _present(self, outputs: Arrays) -> Array:
        values = self.pick(outputs)
        assert values is not None, "a missing output is a fault before anything is compared"
        return values


@dataclass(frozen=True)
class Fault:
    sample: int
    kind: View | Breakage
    phrase: str
    """What a person would see."""
    size: float = 1.0
    limit: float = 0.0


@dataclass
class Outcome:
    """The verdict on one output, or on the outputs that make up one list of detections."""

    outputs: list[Output]
    faults: list[Fault] = field(default_factory=list)
    """The one that decides comes first."""
    warnings: list[str] = field(default_factory=list)
    identical: bool = False
    has_signal: bool = True
    """Whether a graph that ignored its inputs would have been told from this one."""


@dataclass(frozen=True)
class Verdict:
    status: Literal["pass", "fail", "inconclusive"]
    reason: str
    outputs: list[Output]
    warnings: list[str]
    failed_samples: list[int] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    metric: Score | None = None
