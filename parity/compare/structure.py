"""What is checked before any number is compared: type, shape, NaN and infinity."""

from collections.abc import Iterator

from parity.compare.metrics import Measurement, measure
from parity.compare.pairs import Fault, Sample
from parity.core.arrays import Array
from parity.core.budgets import FP16, Budget
from parity.core.precisions import PRECISIONS, Precision
from parity.core.words import counted, some_of


def check(sample: Sample, precision: Precision, budget: Budget) -> tuple[list[Fault], Measurement | None]:
    """Values are measured after a wrong type or a NaN too: one old fault must not hide a new one."""
    if (result := sample.pick(sample.pair.result)) is None:
        return [Fault(sample.index, "missing", "ONNX does not return this output")], None
    reference = sample.reference
    if phrase := shape_fault(result, reference):
        return [Fault(sample.index, "shape", phrase)], None
    faults = [Fault(sample.index, "dtype", phrase)] if (phrase := dtype_fault(result, reference, precision)) else []
    if not reference.size:
        return faults, None
    found = measure(result, reference)
    return [*faults, *_non_finite(sample.index, found, reference.size, budget)], found


def dtype_fault(result: Array, reference: Array, precision: Precision) -> str | None:
    floats = result.dtype.kind == reference.dtype.kind == "f"
    if result.dtype == reference.dtype or (floats and PRECISIONS[precision].stored_as != "fp32"):
        return None
    return f"ONNX returns {result.dtype} where PyTorch returns {reference.dtype}"


def shape_fault(result: Array, reference: Array) -> str | None:
    if result.shape == reference.shape:
        return None
    got, want = list(result.shape), list(reference.shape)
    if reference.size and not result.size:
        return f"ONNX returns nothing (shape {got}) where PyTorch returns shape {want}"
    return f"ONNX returns shape {got} where PyTorch returns {want}"


def _non_finite(index: int, found: Measurement, size: int, budget: Budget) -> Iterator[Fault]:
    def some(count: int) -> str:
        return f"all {counted(size, 'value')} are" if count == size > 1 else some_of(count, size, "value", "is", "are")

    if count := found.new_nan:
        yield Fault(index, "nan", f"{some(count)} NaN in ONNX and not in PyTorch", count / size)
    if count := found.new_inf:
        yield Fault(index, "infinite", f"{some(count)} infinite in ONNX and not in PyTorch", count / size)
    if count := found.lost:
        yield Fault(index, "finite", f"{some(count)} NaN or infinite in PyTorch and finite in ONNX", count / size)
    if (count := found.clipped) and budget != FP16:
        yield Fault(index, "fill", f"{counted(count, 'large negative value')} shrank a lot in ONNX", count / size)
