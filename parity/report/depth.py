"""Error along the depth of a network, on a log scale: the axis, and the plot in text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from parity.core.report import DepthPoint
from parity.core.words import figure

_BARS = "▁▂▃▄▅▆▇█"
_COLUMNS = 48
_MOST_DECADES = 12


@dataclass(frozen=True)
class Axis:
    """From one power of ten to another."""

    low: int
    high: int

    @classmethod
    def around(cls, points: Sequence[DepthPoint]) -> "Axis":
        logs = [math.log10(error) for each in points for error in (each.own, each.accumulated) if error and error > 0]
        high = math.ceil(max(logs, default=0))
        return cls(max(min(math.floor(min(logs, default=-8)), high - 2), high - _MOST_DECADES), high)

    def height(self, error: float | None) -> float:
        """From 0 to 1. An error that is not finite is at the top."""
        if error is None:
            return 1.0
        return max(0.0, (math.log10(error) - self.low) / (self.high - self.low)) if error > 0 else 0.0

    def ticks(self) -> range:
        """At most seven powers of ten."""
        return range(self.high, self.low - 1, -math.ceil((self.high - self.low) / 6))


def has_shape(points: Sequence[DepthPoint]) -> bool:
    """A few nodes, or a flat line, show nothing that the summary does not say."""
    axis = Axis.around(points)
    heights = {(round(axis.height(each.own), 1), round(axis.height(each.accumulated), 1)) for each in points}
    return len(points) >= 4 and len(heights) > 1


def overflows(points: Sequence[DepthPoint]) -> bool:
    return any(each.own is None or each.accumulated is None for each in points)


def describe(point: DepthPoint) -> str:
    own, accumulated = (
        "no finite figure" if error is None else figure(error) for error in (point.own, point.accumulated)
    )
    return f"{' · '.join(filter(None, [point.op, point.module, point.node]))}: own {own}, accumulated {accumulated}"


def text_plot(points: Sequence[DepthPoint]) -> str:
    """Each column shows the worst of the nodes that it covers, so a spike is never averaged away."""
    if not has_shape(points):
        return ""
    axis, width = Axis.around(points), min(_COLUMNS, len(points))
    columns = [points[len(points) * i // width : len(points) * (i + 1) // width] for i in range(width)]
    own = "".join(_bar([each.own for each in column], axis) for column in columns)
    accumulated = "".join(_bar([each.accumulated for each in column], axis) for column in columns)
    marks = "".join("^" if any(each.culprit for each in column) else " " for column in columns).rstrip()
    scale = f"1e{axis.low} to 1e{axis.high}" + ("; ! is NaN, inf or no figure" if overflows(points) else "")
    lines = [f"own error    {own}  first node to last", f"accumulated  {accumulated}  {scale}"]
    return "\n".join([*lines, f"culprits     {marks}"] if marks else lines)


def _bar(errors: list[float | None], axis: Axis) -> str:
    return "!" if None in errors else _BARS[round(max(map(axis.height, errors)) * (len(_BARS) - 1))]
