"""A model's samples, once they are on disk."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from parity.core import arrays

CHOSEN = "next "
"""Opens the name of what a loop's `carry` function made of a step's outputs, when it is compared beside them."""
_ENOUGH_TO_HOLD_OUT = 8


@dataclass(frozen=True)
class Inputs:
    folder: Path
    """A subfolder for each sample. Sample 0 is the export example."""
    count: int
    names: list[str]
    """In the order of `forward`'s parameters."""
    constants: list[str]
    """Those of the names that are Python numbers. Our own exports hold them fixed."""
    axes: dict[str, dict[int, str]]
    """The dynamic axes of each input."""
    digest: str
    calibration_count: int = 0
    """Further samples, after the first `count`, that only calibrate int8."""
    is_loop: bool = False
    """The samples are the steps of one loop, as the reference ran it."""

    def sample(self, index: int) -> arrays.StoredArrays:
        return arrays.sample(self.folder, index)

    @property
    def references(self) -> Path:
        return self.folder.with_name("reference")

    def reference(self, index: int) -> arrays.StoredArrays:
        return arrays.sample(self.references, index)

    def other(self, parent: Path, count: int, digest: str = "") -> "Inputs":
        """Another set of samples for the same graph, under this folder."""
        return replace(self, folder=parent / "inputs", count=count, digest=digest, calibration_count=0, is_loop=False)

    def linked(self, parent: Path, count: int) -> "Inputs":
        """Starts another set with the first samples of this one."""
        for source, index in itertools.product((self.folder, self.references), range(count)):
            (parent / source.name).mkdir(parents=True, exist_ok=True)
            (parent / source.name / str(index)).symlink_to((source / str(index)).resolve())
        return self.other(parent, count)

    def compared(self, *, calibrated: bool) -> int:
        """How many samples, from the first, to compare. A graph is calibrated on the rest where there are enough."""
        holds_out = calibrated and not self.calibration_count and self.count >= _ENOUGH_TO_HOLD_OUT
        return self.count // 2 if holds_out else self.count

    def calibrated_on(self) -> range:
        end = self.count + self.calibration_count
        return range(self.compared(calibrated=True), end) or range(end)

    def calibration_samples(self) -> Iterator[arrays.StoredArrays]:
        return map(self.sample, self.calibrated_on())
