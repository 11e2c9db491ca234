"""Which GPUs a CUDA library has code for, read from the library itself."""

import mmap
import struct
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
_BUNDLE = struct.Struct("<8xQ")
_ENTRY = struct.Struct("<HxxIQ12xI8xQ")
_PTX = 1
_THIS_CHIP_ONLY = 1 << 20


@dataclass(frozen=True)
class Code:
    capability: int
    is_ptx: bool
    this_chip_only: bool

    def runs_on(self, capability: int) -> bool:
        """PTX is compiled for any later GPU. Machine code runs on later GPUs of its own generation."""
        if self.this_chip_only:
            return capability == self.capability
        return capability >= self.capability and (self.is_ptx or capability // 10 == self.capability // 10)


@cache
def code_in(library: Path) -> list[Code]:
    """That of its first bundle of kernels, which in ONNX Runtime is built for every GPU. Empty if it has none."""
    if not library.stat().st_size:
        return []
    found = []
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (start := content.find(_MAGIC)) >= 0:
            at = start + _BUNDLE.size
            end = min(at + _BUNDLE.unpack_from(content, start)[0], len(content))
            while at + _ENTRY.size <= end:
                kind, header, payload, capability, flags = _ENTRY.unpack_from(content, at)
                found.append(Code(capability, kind == _PTX, bool(flags & _THIS_CHIP_ONLY)))
                at += max(header + payload, _ENTRY.size)
    return found
