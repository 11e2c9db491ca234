"""What is checked before any number is compared: type, shape, NaN and infinity."""

from parity.compare.metrics import Measurement
from parity.compare.pairs import Array
from parity.core.precisions import PRECISIONS, Precision
from parity.words import counted, some_of

MISSING = "ONNX does not return this output"


def dtype_fault(result: Array, reference: Array, precision: Precision) -> str | None:
    floats = result.dtype.kind == reference.dtype.kind == "f"
    texts = result.dtype.kind == reference.dtype.kind == "U"
    if result.dtype == reference.dtype or texts or (floats and PRECISIONS[precision].stored_as != "fp32"):
        return None
    return f"ONNX returns {result.dtype} where PyTorch returns {reference.dtype}"


def shape_fault(result: Array, reference: Array) -> str | None:
    if result.shape == reference.shape:
        return None
    got, want = list(result.shape), list(reference.shape)
    if reference.size and not result.size:
        return f"ONNX returns nothing (shape {got}) where PyTorch returns shape {want}"
    return f"ONNX returns shape {got} where PyTorch returns {want}"


def finite_fault(found: Measurement, size: int) -> str | None:
    for count, kind in ((found.new_nan, "NaN"), (found.new_inf, "infinite")):
        if count == size > 1:
            return f"all {counted(size, 'value')} are {kind} in ONNX"
        if count:
            return f"{some_of(count, size, 'value', 'is', 'are')} {kind} in ONNX and not in PyTorch"
    if found.lost:
        return f"{some_of(found.lost, size, 'value', 'is', 'are')} NaN or infinite in PyTorch and finite in ONNX"
    return None
