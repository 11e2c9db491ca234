"""Known faults inside GPU kernels. Rounding cannot show them, so emulation warns when a graph meets one."""

from dataclasses import dataclass

import onnx_ir as ir


@dataclass(frozen=True)
class KernelFault:
    op: str
    element_type: ir.DataType
    elements: int
    """The fault shows from this many input elements for each output element."""
    effect: str
    source: str


KERNEL_FAULTS = [
    KernelFault(
        op="ReduceMean",
        element_type=ir.DataType.FLOAT16,
        elements=65_536,
        effect="on CUDA, fp16 `ReduceMean` over 65,536 or more elements returns 0 or NaN",
        source="measured with ONNX Runtime 1.32 on an H100",
    ),
]
