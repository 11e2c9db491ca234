"""The thumbnails of masks and boxes, checked and laid out side by side."""

import base64
import struct
from dataclasses import dataclass, field

from parity.core.report import Cell, Report

_PNG_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
_LONGEST_SIDE = 4096


@dataclass(frozen=True)
class Comparison:
    """One sample of one output, with every cell's result for it. An image is a `data:` address, or None."""

    model: str
    output: str
    sample: int
    input: str | None
    reference: str | None
    results: list[tuple[Cell, str | None, str | None]] = field(default_factory=list)
    """Each cell, its result and the difference."""


def data_address(encoded: str | None) -> str | None:
    """None unless this is the base64 of a PNG of a thumbnail's size."""
    try:
        raw = base64.b64decode(encoded or "", validate=True)
        width, height = struct.unpack_from(">II", raw, len(_PNG_START))
    except (ValueError, struct.error):
        return None
    if not raw.startswith(_PNG_START) or not 0 < min(width, height) <= max(width, height) <= _LONGEST_SIDE:
        return None
    return f"data:image/png;base64,{base64.b64encode(raw).decode()}"


def comparisons(report: Report) -> list[Comparison]:
    """Failing cells come first, next to the reference."""
    found: dict[tuple[str, str, int, str], Comparison] = {}
    for cell in sorted(report.cells, key=lambda cell: not cell.failing):
        if picture := cell.picture:
            key = (cell.model, picture.output, picture.sample, picture.reference)
            if key not in found:
                found[key] = Comparison(*key[:3], data_address(picture.input), data_address(picture.reference))
            found[key].results.append((cell, data_address(picture.result), data_address(picture.difference)))
    return list(found.values())
