"""One sample as the arguments of a call, and its way to and from disk. Imports no torch."""

import inspect
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from parity.core.arrays import Array, Arrays, save_arrays
from parity.model import nested

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_LAYOUT_FILE = "call.pickle"


@dataclass(frozen=True)
class Call:
    args: dict[str, Any] = field(default_factory=dict)
    """Passed in order. The keys only name them."""
    kwargs: dict[str, Any] = field(default_factory=dict)

    def leaves(self) -> list[nested.Leaf]:
        return list(nested.leaves(self.args | self.kwargs))

    def changed(self, change: Callable[[str, Any], Any], wanted: Callable[[Any], bool] = nested.is_tensor) -> "Call":
        def by_name(path: nested.KeyPath, value: Any) -> Any:
            return change(".".join(path), value)

        return Call(nested.rebuilt(self.args, by_name, wanted), nested.rebuilt(self.kwargs, by_name, wanted))

    def filled(self, values: Mapping[str, Any]) -> "Call":
        """Of a stored call: the same with a value in each tensor's place."""
        return self.changed(lambda name, _: values[name], lambda value: isinstance(value, _Slot))

    def apply(self, function: Callable[..., Any]) -> Any:
        return function(*self.args.values(), **self.kwargs)


class _Slot:
    """Where a tensor stood."""


@dataclass(frozen=True)
class Parameters:
    """What a model's `forward`, or a graph, takes."""

    positional: Sequence[str]
    keywords: Sequence[str]
    """Every name that can be passed by name, in order."""
    any_keyword: bool = False
    any_positional: bool = False
    numbers: Mapping[str, Any] = field(default_factory=dict)
    """The defaults that are numbers."""

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Parameters":
        try:
            parameters = inspect.signature(function).parameters.values()
        except ValueError:  # A traced module has no signature.
            return cls([], [], any_positional=True)
        kinds = {each.kind for each in parameters}
        return cls(
            [each.name for each in parameters if each.kind in _POSITIONAL],
            [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)],
            inspect.Parameter.VAR_KEYWORD in kinds,
            inspect.Parameter.VAR_POSITIONAL in kinds,
            {each.name: each.default for each in parameters if nested.is_number(each.default)},
        )

    def call_with_named(self, values: Mapping[str, Any]) -> Call:
        """By name when the names are parameters, otherwise in order."""
        unknown = [name for name in values if name not in self.keywords]
        required = self.positional[:1]
        by_position = self.any_positional if not required else required[0] not in values
        if unknown and (not self.any_keyword or by_position):
            return Call(args=dict(values))
        return self._by_keyword(values)

    def call_with(self, sample: Any) -> Call:
        """A sample is a tensor, a tuple or list of arguments, or a mapping of keyword arguments."""
        if isinstance(sample, Mapping):
            return self._by_keyword(sample)
        values = sample if isinstance(sample, tuple | list) else (sample,)
        names = [*self.positional, *(f"input_{index}" for index in range(len(self.positional), len(values)))]
        return Call(args=dict(zip(names, values, strict=False)))

    def _by_keyword(self, values: Mapping[str, Any]) -> Call:
        """A number that is skipped over is spelled out, as TorchScript makes it an input of a user's own export."""
        last = max((index for index, name in enumerate(self.positional) if name in values), default=0)
        values = {name: self.numbers[name] for name in self.positional[:last] if name in self.numbers} | dict(values)
        order = [name for name in self.keywords if name in values]
        return Call(kwargs={name: values[name] for name in (*order, *values)})


def to_array(value: Any) -> Array:
    """A copy. bfloat16 is widened, and complex numbers become pairs, as they do in ONNX."""
    if isinstance(value, np.ndarray) or nested.is_number(value):
        return np.array(value, dtype=np.float32 if type(value) is float else None)
    tensor = value.detach().cpu()
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    if tensor.is_complex():
        return np.stack([to_array(tensor.real), to_array(tensor.imag)], axis=-1)
    if tensor.is_floating_point() and str(tensor.dtype) not in ("torch.float16", "torch.float64"):
        tensor = tensor.float()
    return np.array(tensor.numpy(force=True))


def save_call(folder: Path, call: Call) -> None:
    save_arrays(folder, {leaf.name: _input_array(leaf.value) for leaf in call.leaves()})
    (folder / _LAYOUT_FILE).write_bytes(pickle.dumps(call.changed(lambda *_: _Slot())))


def save_like(other: Path, folder: Path, arrays: Arrays) -> None:
    """A stored call with other values in it."""
    save_arrays(folder, arrays)
    (folder / _LAYOUT_FILE).write_bytes(layout_bytes(other))


def layout_bytes(folder: Path) -> bytes:
    """All of a stored call but its tensors."""
    return (folder / _LAYOUT_FILE).read_bytes()


def load_call(folder: Path) -> Call:
    """The call with its tensors left out: see `Call.filled`."""
    call: Call = pickle.loads(layout_bytes(folder))
    return call


def _input_array(value: Any) -> Array:
    """The reference runs in fp32, so half-precision inputs are widened."""
    array = value.numpy(force=True) if str(getattr(value, "dtype", "")).startswith("torch.complex") else to_array(value)
    return array.astype(np.float32) if array.dtype == np.float16 else array
