"""The thing under test, as its worker holds it: a PyTorch module, or an ONNX file that is its own reference."""

import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from parity.config.project import Declared
from parity.core.arrays import Array, Arrays, StoredArrays
from parity.core.budgets import Noise
from parity.model.calls import Call, Parameters, load_call


class Subject(ABC):
    parameters: Parameters

    def __init__(self, declared: Declared, home: Path) -> None:
        self.declared = declared
        self.home = home
        """The repository's root. Source lines are shown relative to it."""
        self.warnings: list[str] = []
        self.optional: set[str] = set()
        """Outputs that a graph may leave out: Python numbers, and the contents of objects such as caches."""

    @abstractmethod
    def run(self, sample: Path, arrays: Arrays) -> dict[str, Array]:
        """The outputs for the stored sample's call, with these values in it."""

    def tensor(self, array: Array) -> Any:
        """As the user's code expects it, and a copy, as that may write to it."""
        return np.array(array)

    def call(self, sample: Path, arrays: Arrays) -> Call:
        return load_call(sample).filled({name: self.tensor(array) for name, array in arrays.items()})

    def reference(self, sample: Path) -> dict[str, Array]:
        return self.run(sample, StoredArrays(sample))

    @abstractmethod
    def modules(self) -> dict[str, str | None]:
        """Each module's path, and the source line that stands for it."""

    @abstractmethod
    def weight_bytes(self) -> int: ...

    @abstractmethod
    def disturbed(self, noise: Noise, scratch: Path) -> Callable[[Path, Arrays], dict[str, Array]]:
        """`run`, with noise in place of rounding. It changes the weights, so it is for a copy of the worker."""


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
