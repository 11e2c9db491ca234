"""Which of a graph's inputs and outputs stands for which of the model's."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from parity.core.arrays import Array, Arrays
from parity.core.failures import Failure
from parity.core.inputs import Inputs
from parity.graph import walk


class Binding:
    """Inputs are matched by name, else in order, and cast to the graph's types."""

    def __init__(self, model: ir.Model, inputs: Inputs) -> None:
        taken = walk.real_inputs(model.graph)
        self._dtypes = {walk.name(value): dtype_of(value) for value in taken}
        self.sources = _by_name(self._dtypes, inputs.names)
        """The model's input for each of the graph's."""
        example = inputs.sample(0)
        spare = [name for name in inputs.names if name not in self.sources.values()]
        waiting = [value for value in taken if walk.name(value) not in self.sources]
        if len(spare) > len(waiting):
            spare = [name for name in spare if name not in inputs.constants]
        while waiting:
            value = waiting.pop(0)
            if not spare:
                raise Failure(
                    f"The graph takes an input `{walk.name(value)}` that the samples do not give. They give: "
                    f"{', '.join(f'`{name}`' for name in inputs.names)}. Add it to `inputs` or `samples`."
                )
            # An exporter drops the inputs that it finds unused, so there may be some to pass over.
            choices = spare[: max(1, len(spare) - len(waiting))]
            chosen = next((name for name in choices if _fits(example[name], value)), choices[0])
            self.sources[walk.name(value)] = chosen
            spare = spare[spare.index(chosen) + 1 :]

    def feeds(self, sample: Arrays) -> dict[str, Array]:
        with np.errstate(over="ignore"):
            return {name: sample[self.sources[name]].astype(dtype, copy=False) for name, dtype in self._dtypes.items()}


def dtype_of(value: ir.Value) -> np.dtype[Any]:
    if not (walk.is_tensor(value) and value.dtype):
        raise Failure(f"The graph's input `{value.name}` is a sequence or a map. Only tensors can be fed.")
    return np.dtype(value.dtype.numpy())


def match_outputs(given: Sequence[str], expected: Sequence[str], optional: Collection[str]) -> dict[str, str]:
    """A name for each of the graph's outputs: the model's where there is one, by name or else in order."""
    names = _by_name(given, expected)
    waiting = [name for name in given if name not in names]
    spare = [name for name in expected if name not in names.values()]
    if len(spare) > len(waiting):
        spare = [name for name in spare if name not in optional]
    names |= zip(waiting, spare, strict=False)
    return {name: names.get(name, f"{name} (graph)" if name in expected else name) for name in given}


def _by_name(given: Iterable[str], expected: Sequence[str]) -> dict[str, str]:
    """Exporters respell `images.0` as `images_0`, and number what has no name, so a bare number proves nothing."""
    given = list(given)
    if set(given) == set(expected):
        return {name: name for name in given}
    respelled = {_plain(name): name for name in expected} | {name: name for name in expected}
    matched: dict[str, str] = {}
    for name in sorted(given, key=lambda name: name not in expected):
        match = respelled.get(name, respelled.get(_plain(name)))
        if match is not None and not name.isdigit() and match not in matched.values():
            matched[name] = match
    return matched


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _fits(array: Array, value: ir.Value) -> bool:
    if (array.dtype.kind == "f") != (dtype_of(value).kind in "fV"):
        return False
    return value.shape is None or (
        len(value.shape) == array.ndim
        and all(size == own or not isinstance(size, int) for size, own in zip(value.shape, array.shape, strict=True))
    )
