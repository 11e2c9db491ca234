"""How much error each precision may show. docs/verdicts.md has the measurements behind the figures."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Noise:
    """Stands in for rounding in one rerun of the reference."""

    level: float
    """Its standard deviation, relative to the value. A negative level is the same noise, reversed."""
    seed: int
    integer: bool = False
    """As quantisation has it: on what goes into a product, and relative to the whole tensor's range."""
    ties: bool = False
    """Nothing is rounded. Where a sort or a maximum meets equal values, it takes another of them."""
    float_convolutions: bool = False
    """With `integer`: the convolutions are not quantised, and round only as floats do."""


@dataclass(frozen=True)
class Budget:
    relative: float
    """The limit on ‖result − reference‖ / ‖reference‖."""
    peak: float
    """The limit on the largest difference, over the reference's largest magnitude."""
    part: float
    """The limit on the relative error of a part of the output, such as a channel or a row."""
    flips: float
    """The share of labels that ties may flip."""
    step: float
    """The most that rounding does to a value near 1 in one operation."""
    stretch: float = 1.0
    """How many times its limits the whole may be off, where rounding is shown to do as much."""
    integer: bool = False

    @property
    def item(self) -> float:
        """The limit for one box or one row, which has no others to average its error with."""
        return max(self.relative, 1e-3)

    def for_items(self) -> "Budget":
        """The budget for what is computed from a box, such as its mask: it inherits the box's error."""
        wider = self.item / self.relative
        return replace(
            self, relative=self.item, peak=self.peak * wider, part=self.part * wider, stretch=self.stretch / wider
        )

    def noise(self, seed: int, strength: float = 1.0) -> Noise:
        return Noise(strength * self.step, seed, self.integer)


FP32 = Budget(relative=1e-4, peak=1e-3, part=1e-3, flips=2e-3, step=2**-22, stretch=100)
FP16 = Budget(relative=0.05, peak=0.15, part=0.1, flips=0.05, step=2**-11)
INT8 = Budget(relative=0.15, peak=0.25, part=0.3, flips=0.15, step=2**-8, integer=True)
