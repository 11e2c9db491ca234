"""What the parent knows of a graph. Importing this loads no ONNX."""

from dataclasses import dataclass, field

from parity.core.precisions import Format
from parity.core.report import Interface


@dataclass(frozen=True)
class TracerWarning:
    source: str | None
    text: str


@dataclass(frozen=True)
class GraphInfo:
    name: str
    """Its file in the model's folder of graphs. The name is a digest of the graph and its weights."""
    data: list[str]
    """The files, beside it, that hold its weights."""
    precision: Format
    """The narrowest format that it computes in."""
    size_bytes: int
    interface: Interface
    float_convolutions: bool = False
    """It is quantised, but none of its convolutions is."""
    derived: bool = False
    """Converted from the fp32 graph, so that `keep_fp32` applies to it."""
    warnings: list[str] = field(default_factory=list)
    tracer_warnings: list[TracerWarning] = field(default_factory=list)
