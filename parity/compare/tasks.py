"""What the tasks that are judged beside the tensor checks have in common."""

from dataclasses import dataclass, field
from typing import Protocol

from parity.compare.metrics import Measurement
from parity.compare.pairs import Array, Arrays, Fault
from parity.core.budgets import Budget


@dataclass
class TaskResult:
    metrics: dict[str, float | None] = field(default_factory=dict)
    seen: dict[int, str] = field(default_factory=dict)
    """What a person would see in each sample where anything changed, fault or not. The worst comes first."""
    faults: list[Fault] = field(default_factory=list)
    summary: str = ""
    """The finding when the output passes."""
    warnings: list[str] = field(default_factory=list)


class TaskCheck(Protocol):
    def observe(self, sample: int, result: Array, reference: Array, found: Measurement, inputs: Arrays) -> bool:
        """Takes in one sample. Returns False when the task does not fit the output."""

    def conclude(self, budget: Budget) -> TaskResult: ...


def as_rows(values: Array) -> Array:
    """The array with its classes or features last, also when a pooling left axes of size 1 behind them."""
    while values.ndim > 2 and values.shape[-1] == 1:
        values = values[..., 0]
    return values
