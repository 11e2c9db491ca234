"""The table of precisions. The config, the plan, the verdict and the manual all read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from parity.core.budgets import FP16, FP32, INT8, Budget
from parity.core.names import canonical

Format = Literal["fp32", "tf32", "fp16", "bf16", "int8", "int8-dynamic", "int4"]
"""What a device computes in."""


@dataclass(frozen=True, kw_only=True)
class PrecisionRow:
    graph: str
    """For the manual: how its graph is made."""
    format: Format
    budget: Budget
    spellings: tuple[str, ...] = ()
    conversion: str | None = None
    """The function that derives its graph from the fp32 graph: see `precisions.convert.Conversion`."""
    calibrated: bool = False
    """The conversion needs samples."""
    torch_dtype: str | None = None
    """An exporter that is named for this precision gets the model in this type."""
    autocast: bool = False
    """It is exported anew, under `torch.autocast`."""

    @property
    def stored_as(self) -> Format:
        """The narrowest format in its graph. TF32 is a way to run an fp32 graph."""
        return "fp32" if self.format == "tf32" else self.format


PRECISIONS = {
    "fp32": PrecisionRow(
        graph="The export as it is, with TF32 off.",
        format="fp32",
        budget=FP32,
        spellings=("float32", "float"),
    ),
    "tf32": PrecisionRow(
        graph="The same graph with TF32 on, which is what CUDA and TensorRT do by default on Ampere and later GPUs.",
        format="tf32",
        budget=Budget(relative=0.03, peak=0.1, part=0.1, flips=0.03, step=2**-11),
    ),
    "fp16": PrecisionRow(
        graph="The fp32 graph after ONNX Runtime's float16 converter. Inputs and outputs stay float32.",
        format="fp16",
        budget=FP16,
        spellings=("float16", "half"),
        conversion="parity.precisions.halves:to_fp16",
        torch_dtype="float16",
    ),
    "bf16": PrecisionRow(
        graph="The same conversion, to bfloat16. The graph is raised to opset 22 where an operator needs that, and "
        "operators that ONNX or ONNX Runtime's CUDA provider lacks in bfloat16 stay in fp32.",
        format="bf16",
        budget=Budget(relative=0.1, peak=0.2, part=0.2, flips=0.1, step=2**-8),
        spellings=("bfloat16",),
        conversion="parity.precisions.halves:to_bf16",
        torch_dtype="bfloat16",
    ),
    "amp": PrecisionRow(
        graph="A separate export under `torch.autocast`: CUDA's where PyTorch can use a GPU. Otherwise the CPU's, made "
        "to keep in fp32 what CUDA's keeps, and the cell says why.",
        format="fp16",
        budget=FP16,
        spellings=("autocast", "mixed"),
        autocast=True,
    ),
    "int8": PrecisionRow(
        graph="Static Q/DQ by ONNX Runtime's quantiser, with weights per channel. It covers convolutions, products "
        "with a weight, embedding tables and what stands between two convolutions. For the TensorRT providers it is "
        "symmetric, with float biases, and covers only the convolutions and products.",
        format="int8",
        budget=INT8,
        spellings=("int8-static",),
        conversion="parity.precisions.integers:to_int8",
        calibrated=True,
    ),
    "int8-dynamic": PrecisionRow(
        graph="int8 weights, per channel, in products, LSTMs and embedding tables. Activations are "
        "quantised as the graph runs, so it needs no calibration.",
        format="int8-dynamic",
        budget=INT8,
        spellings=("int8_dynamic", "dynamic-int8", "dynamic_int8"),
        conversion="parity.precisions.integers:to_dynamic_int8",
    ),
    "int4": PrecisionRow(
        graph="The weights of products in 4-bit blocks of 32, as `MatMulNBits`. All else stays in fp32.",
        format="int4",
        budget=Budget(relative=0.25, peak=0.4, part=0.5, flips=0.25, step=2**-6, integer=True),
        spellings=("q4",),
        conversion="parity.precisions.integers:to_int4",
    ),
}

if TYPE_CHECKING:
    Precision = str
else:
    Precision = Literal[*PRECISIONS]


def precision_name(word: object) -> Precision:
    spellings = {spelling: name for name, row in PRECISIONS.items() for spelling in row.spellings}
    return canonical(word, "precision", PRECISIONS, spellings)


def budget(precision: Precision) -> Budget:
    return PRECISIONS[precision].budget


def any_calibrated(precisions: list[Precision]) -> bool:
    return any(PRECISIONS[precision].calibrated for precision in precisions)
