"""Faults that no single key shows. Each is the path of the key to blame, and a message."""

import math
from collections.abc import Iterator, Mapping

from parity.config.limits import MAX_TENSOR_BYTES
from parity.config.schema import DTYPE_BYTES, InputSpec, ModelSpec, is_onnx_file
from parity.core import names

Fault = tuple[tuple[str, ...], str]

_BOUNDS = {
    "bool": (0, 2),
    "uint8": (0, 2**8),
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (8, 16, 32, 64)},
    "float16": (-65504, 65504),
    "float32": (-3.4e38, 3.4e38),
    "float64": (-8e307, 8e307),
}


def source_faults(spec: ModelSpec) -> Iterator[Fault]:
    """Whether a declared model says where it comes from. A live module, given from Python, need not."""
    if spec.factory:
        if not spec.inputs and not spec.samples:
            yield (
                (),
                "the model has no `inputs` or `samples`. Add one, such as `inputs: {x: {shape: [1, 3, 224, 224]}}`.",
            )
        if spec.reference:
            yield ("reference",), "`reference` is for a model with no `factory`. Remove one of the two."
        return
    if not is_onnx_file(spec.export.get("fp32", "")):
        yield (
            (),
            "the model has no `factory` and no .onnx file. Add `factory: file.py:callable` or `export: model.onnx`.",
        )
    for precision, source in spec.all_sources:
        if not is_onnx_file(source):
            yield ("export", precision), f"`{source}` needs a PyTorch model. Add a `factory`, or name an .onnx file."
    for key in ("kwargs", "weights"):
        if getattr(spec, key):
            yield (key,), f"`{key}` has no effect without a `factory`. Add one, or remove `{key}`."
    if spec.reference and not is_onnx_file(spec.reference):
        yield ("reference",), f"`{spec.reference}` is not an .onnx file. Name one, or remove `reference`."


def input_faults(spec: ModelSpec) -> Iterator[Fault]:
    if spec.inputs and spec.samples:
        yield ("samples",), "`samples` stands instead of `inputs`. Remove one of the two."
    if "steps" in spec.model_fields_set and not spec.carry:
        yield ("steps",), "`steps` has no effect without `carry`. Add one, such as `carry: {next_state: state}`."
    if spec.samples and spec.dims:
        yield ("dims",), "`dims` has no effect with `samples`. Remove it, and yield samples of different sizes."
    for name, item in spec.inputs.items():
        if spec.factory and item.shape is None and not item.file:
            yield ("inputs", name), f"input `{name}` has no `shape` and no `file`. Add one, such as `shape: [1, 8]`."
        if item.allow_nan and not (item.dtype or "float").startswith("float"):
            yield (
                ("inputs", name, "allow_nan"),
                f"input `{name}` is {item.dtype}, which has no NaN. Remove `allow_nan`.",
            )
        for path, message in _file_faults(item) if item.file else _drawn_faults(item, spec.dims):
            yield ("inputs", name, *path), f"input `{name}` {message}"
    axes = spec.axes
    # An .onnx file, which is not opened here, supplies the shapes that are left out, and so axes of its own.
    has_all_axes = spec.factory or (spec.inputs and all(item.shape is not None for item in spec.inputs.values()))
    for axis in spec.dims if has_all_axes else ():
        if axis not in axes:
            remedy = names.suggest(axis, axes) if axes else f"Write `{axis}` in a `shape`, in place of a size."
            yield ("dims", axis), f"no input has an axis named `{axis}`. {remedy}"


def _file_faults(item: InputSpec) -> Iterator[Fault]:
    if item.range:
        yield ("range",), "is read from a file, so `range` has no effect. Remove one of the two."
    if item.resize:
        yield from _size_faults("resize", [3, *item.resize], item)


def _drawn_faults(item: InputSpec, dims: Mapping[str, list[int]]) -> Iterator[Fault]:
    for key in ("key", "resize", "mean", "std"):
        if getattr(item, key) is not None:
            yield (key,), f"has no `file`, so `{key}` has no effect. Add a `file`, or remove `{key}`."
    largest = [axis if isinstance(axis, int) else max(dims.get(axis, [1])) for axis in item.shape or []]
    yield from _size_faults("shape", largest, item)
    if item.range:
        yield from _range_faults(*item.range, item.dtype or "float32")


def _size_faults(key: str, shape: list[int], item: InputSpec) -> Iterator[Fault]:
    if math.prod(max(size, 1) for size in shape) * DTYPE_BYTES[item.dtype or "float32"] > MAX_TENSOR_BYTES:
        limit = f"the limit of {MAX_TENSOR_BYTES >> 30} GiB for one tensor"
        yield (key,), f"is too large: {shape} is past {limit}. Use smaller sizes."


def _range_faults(low: float, high: float, dtype: str) -> Iterator[Fault]:
    least, most = _BOUNDS[dtype]
    stated = f"has the `range` [{low:g}, {high:g}]"
    if low >= high or (not dtype.startswith("float") and math.ceil(low) >= high):
        yield ("range",), f"{stated}, which holds no {dtype}. Write [low, high], where high is above low and left out."
    if low < least or high > most:
        yield ("range",), f"{stated}, which does not fit {dtype}. Narrow it, or choose a wider `dtype`."
