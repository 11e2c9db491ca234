"""How much error each precision may show. docs/verdicts.md has the measurements behind the figures."""

from dataclasses import dataclass, replace

# PyTorch's own fp32 error against fp64, times the margin, may widen the fp32 budget as far as the cap.
WIDENING_MARGIN = 4.0
WIDENING_CAP = 1e-2


@dataclass(frozen=True)
class Budget:
    relative: float
    """The limit on ‖result − reference‖ / ‖reference‖."""
    peak: float
    """The limit on the largest difference, over the reference's largest magnitude."""
    channel: float
    """The limit on the relative error of channels that are much smaller than their neighbours."""
    flips: float
    """The share of labels that ties may flip."""
    step: float
    """What a few roundings do to a value near 1."""

    @property
    def resolution(self) -> float:
        """Two values closer than this, relative to their size, are a tie whatever the model."""
        return max(4 * self.step, self.relative / 10)

    @property
    def item(self) -> float:
        """The limit for one box or one row, which has no others to average its error with."""
        return max(self.relative, 1e-3)

    def for_items(self) -> "Budget":
        """The budget for what is computed from a box, such as its mask: it inherits the box's error."""
        return replace(self, relative=self.item, peak=self.peak * (self.item / self.relative))

    def widened(self, relative: float, peak: float) -> "Budget":
        """The budget for a model whose own fp32 run is this far from its fp64 run."""
        wide = min(max(self.relative, WIDENING_MARGIN * relative), WIDENING_CAP)
        wide_peak = min(max(self.peak * wide / self.relative, WIDENING_MARGIN * peak), 10 * WIDENING_CAP)
        return replace(self, relative=wide, peak=wide_peak, channel=max(self.channel, wide))


FP32 = Budget(relative=1e-4, peak=1e-3, channel=1e-3, flips=2e-3, step=5e-7)
FP16 = Budget(relative=0.05, peak=0.15, channel=0.1, flips=0.05, step=1e-3)
