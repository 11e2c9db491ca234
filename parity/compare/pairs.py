"""What goes into a verdict, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from parity.report.schema import Finding, Output

Array = NDArray[Any]
Arrays = Mapping[str, Array]
Status = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Pair:
    """One sample: the outputs of both sides by name, and the inputs that made them."""

    reference: Arrays
    result: Arrays
    inputs: Arrays


class Probes(Protocol):
    """Costly reruns of PyTorch. Each returns None when it cannot be done."""

    def exact(self) -> Sequence[Arrays] | None:
        """The outputs of the model in fp64, per sample."""

    def nudged(self, level: float) -> Sequence[Sequence[Arrays]] | None:
        """Several reruns, each per sample, with this relative noise on float inputs, weights and module outputs.

        A negative level is the same noise, reversed.
        """


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str
    outputs: list[Output]
    warnings: list[str]
    failed_samples: list[int]
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Fault:
    sample: int
    finding: str
    """What a person would see, as a phrase."""


@dataclass
class Outcome:
    """The verdict on one output, or on the outputs that make up one list of detections."""

    outputs: list[Output]
    faults: list[Fault] = field(default_factory=list)
    """The most telling first."""
    warnings: list[str] = field(default_factory=list)
    identical: bool = False
    all_zero: bool = False
