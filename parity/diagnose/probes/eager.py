"""A record of one eager PyTorch run: every tensor's sketch, what it was computed from, and by which module."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from parity.core.arrays import Array
from parity.core.sources import best_source, stack
from parity.diagnose.probes.sketch import Sketch
from parity.model import nested
from parity.model.calls import Call, to_array
from parity.model.hooks import hooked

Key = tuple[str, int, str, str]


@dataclass(eq=False)
class ModuleCall:
    path: str
    occurrence: int
    caller: "ModuleCall | None"
    lines: set[str] = field(default_factory=set)
    """The source lines from which it used PyTorch."""


@dataclass(eq=False)
class Step:
    """A tensor as it enters a module, as an operator gives it, or as a module returns it."""

    kind: Literal["entry", "op", "return"]
    call: ModuleCall
    name: str
    """The operator, or the tensor's place among the arguments or results."""
    parents: "list[Step]"
    sketch: Sketch
    source: str | None
    value: Array | None = None

    @property
    def key(self) -> Key:
        """The same for this place in the model on any input."""
        return self.call.path, self.call.occurrence, self.kind, self.name


def record(model: nn.Module, call: Call, home: Path, keep: int | None = None) -> list[Step]:
    """The steps in order. The one at index `keep` holds its whole value."""
    recorder = _Recorder(home, keep)
    with torch.no_grad(), hooked(model, recorder.enter, recorder.leave), recorder:
        call.apply(model.__call__)
    return recorder.steps


class _Recorder(TorchFunctionMode):
    def __init__(self, home: Path, keep: int | None) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self._home, self._keep = home, keep
        self._latest: Any = WeakIdKeyDictionary()
        self._calls: list[ModuleCall] = []
        self._counts: Counter[str] = Counter()
        self._busy = False

    def enter(self, path: str, arguments: Any) -> None:
        self._calls.append(ModuleCall(path, self._counts[path], self._calls[-1] if self._calls else None))
        self._counts[path] += 1
        self._add_each("entry", arguments)

    def leave(self, _: str, result: Any) -> None:
        self._add_each("return", result)
        self._calls.pop()

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if self._calls and not self._busy:
            source = self._source()
            self._calls[-1].lines.update([source] if source else [])
            name = getattr(function, "__name__", "?")
            parents = self._steps_of((args, kwargs))
            for tensor in nested.tensors(args[0] if name == "__setitem__" else result):
                self._add("op", name.strip("_") if name.startswith("_") else name, tensor, parents, source)
        return result

    def _add_each(self, kind: Literal["entry", "return"], value: Any) -> None:
        for leaf in nested.leaves(value):
            if nested.is_tensor(leaf.value) and not leaf.in_object:
                self._add(kind, leaf.name, leaf.value, self._steps_of(leaf.value), self._source())

    def _add(self, kind: Any, name: str, tensor: Any, parents: list[Step], source: str | None) -> None:
        self._busy = True
        try:
            if isinstance(tensor, torch.Tensor) and not tensor.is_nested and not tensor.is_meta:
                array = to_array(tensor)
                value = array if len(self.steps) == self._keep else None
                self.steps.append(Step(kind, self._calls[-1], name, parents, Sketch.of(array), source, value))
                self._latest[tensor] = self.steps[-1]
        finally:
            self._busy = False

    def _steps_of(self, value: Any) -> list[Step]:
        return [self._latest[tensor] for tensor in nested.tensors(value) if tensor in self._latest]

    def _source(self) -> str | None:
        return best_source(
            itertools.takewhile(lambda frame: not frame[0].endswith("model/calls.py"), stack()), self._home
        )
