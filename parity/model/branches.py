"""Watches one PyTorch run for its edges: where it compares a size or a value, and which way each branch goes.

An exporter freezes a branch at the way that the example took, whether it warns of that or not.
"""

import contextlib
import operator
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from unittest import mock

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from parity.core.sources import best_source
from parity.model import nested
from parity.model.calls import Call
from parity.model.hooks import hooked

Site = tuple[str, int, int]
"""`file:line`, the instruction within it, and how often the run had come there before."""
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_WORK_OF_A_CALL = 3000
_PRODUCTS_PER_UNIT = 50
_WEIGHTS_PER_UNIT = 2


@dataclass(frozen=True)
class Edge:
    kind: Literal["size", "divisor", "value", "truth"]
    """A size against a number; a size divided by one; a tensor against a number; a tensor in an `if`."""
    outcomes: frozenset[bool]
    low: float = 0
    high: float = 0
    """The size, or the ends of the tensor."""
    constant: float = 0

    @property
    def is_branch(self) -> bool:
        """Python decides on it, so the graph holds one way only."""
        return self.kind in ("size", "truth")


@dataclass
class Watched:
    edges: dict[Site, Edge] = field(default_factory=dict)
    modules: dict[Site, str] = field(default_factory=dict)
    """The path of the module that was running."""
    integers: dict[int, None] = field(default_factory=dict)
    """Plain numbers that were handed to PyTorch, such as a slice's end or a shift."""
    work: float = 0
    """About one unit for each element that is written."""
    overhead: float = 0
    """In the same units, what does not grow with the inputs: the calls themselves, and reading the weights."""
    largest: int = 0


def watch(model: nn.Module, call: Call, home: Path) -> Watched:
    """If the model raises, what was seen until then."""
    watcher = _Watcher(home)
    calls = hooked(model, lambda path, _: watcher.calls.append(path), lambda *_: watcher.calls.pop())
    with contextlib.suppress(Exception), torch.no_grad(), calls, watcher, mock.patch("builtins.len", watcher.len):
        call.apply(model)
    return watcher.seen


def turned(one: Watched, other: Watched) -> list[tuple[str, str]]:
    """The module and the line of each branch that two runs took in different ways, in order."""
    ways = ((site, edge, other.edges.get(site, edge)) for site, edge in one.edges.items() if edge.is_branch)
    return [(one.modules[site], site[0]) for site, edge, there in ways if edge.outcomes != there.outcomes]


class _Watcher(TorchFunctionMode):
    def __init__(self, home: Path) -> None:
        super().__init__()
        self.seen, self._home, self._visits = Watched(), home, Counter[tuple[str, int]]()
        self.calls = [""]
        self._size, self._len = _size_type(self.note), len

    def len(self, sized: Any) -> int:
        """Python's own gives a plain integer, whatever the tensor answers."""
        return self._size(self._len(sized)) if isinstance(sized, torch.Tensor) else self._len(sized)

    def note(self, edge: Edge) -> None:
        """Unless it is PyTorch's own, inside an operator."""
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_filename.endswith((__file__, "torch/_tensor.py", "torch/overrides.py")):
            frame = frame.f_back
        if source := best_source([(frame.f_code.co_filename, frame.f_lineno)], self._home):
            site = source, frame.f_lasti, self._visits[source, frame.f_lasti]
            self.seen.edges[site], self.seen.modules[site] = edge, self.calls[-1]
            self._visits[source, frame.f_lasti] += 1

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = function(*args, **(kwargs or {})), getattr(function, "__name__", "").strip("_")
        if isinstance(result, torch.Size):
            return torch.Size(map(self._size, result))
        if name in ("size", "numel"):
            return self._size(result)
        if name in ("bool", "is_nonzero") and isinstance(result, bool):
            self.note(Edge("truth", frozenset([result])))
        elif name in _COMPARISONS and len(args) == 2 and torch.is_tensor(result) and result.numel():
            self._compared(args[0], args[1], result)
        self._count(name, args, result)
        return result

    def _compared(self, left: Any, right: Any, result: torch.Tensor) -> None:
        if nested.is_number(right) or (torch.is_tensor(right) and right.numel() == 1):
            outcomes = frozenset([bool(result.any()), bool(result.all())])
            self.note(Edge("value", outcomes, float(left.min()), float(left.max()), float(right)))

    def _count(self, name: str, args: Any, result: Any) -> None:
        seen = self.seen
        elements = sum(tensor.numel() for tensor in nested.tensors(result) if torch.is_tensor(tensor))
        weights = [each for each in nested.tensors(args) if isinstance(each, nn.Parameter) and each.ndim > 1]
        terms = 0 if name == "embedding" else sum(each.numel() / max(len(each), 1) for each in weights)
        seen.work += elements * (1 + terms / _PRODUCTS_PER_UNIT)
        seen.overhead += bool(elements) * _WORK_OF_A_CALL
        seen.overhead += sum(each.numel() for each in weights) / _WEIGHTS_PER_UNIT if terms else 0
        seen.largest = max(seen.largest, elements)
        for each in (item for arg in args[1:] for item in (arg if type(arg) in (tuple, list) else [arg])):
            for number in (each.start, each.stop) if isinstance(each, slice) else [each]:
                if type(number) is int:
                    seen.integers[abs(number)] = None


def _size_type(note: Callable[[Edge], None]) -> type[int]:
    """An integer that tells when it is compared or divided, as does whatever is computed from it."""

    def comparing(name: str) -> Callable[[int, Any], Any]:
        def compare(size: int, other: Any) -> Any:
            if not isinstance(other, int | float):
                return NotImplemented
            outcome = getattr(operator, name)(float(size), float(other))
            note(Edge("size", frozenset([outcome]), int(size), int(size), float(other)))
            return outcome

        return compare

    def computing(name: str) -> Callable[[int, Any], Any]:
        def compute(size: int, other: Any) -> Any:
            result = getattr(int, f"__{name}__")(size, other)
            if name in ("mod", "floordiv") and isinstance(other, int):
                note(Edge("divisor", frozenset([not int(size) % int(other)]), int(size), int(size), int(other)))
            return result if result is NotImplemented else kind(result)

        return compute

    methods = {f"__{name}__": comparing(name) for name in _COMPARISONS}
    arithmetic = ("add", "sub", "mul", "floordiv", "mod", "and")
    methods |= {f"__{side}{name}__": computing(side + name) for name in arithmetic for side in ("", "r")}
    others = {"__hash__": int.__hash__, "__bool__": lambda size: comparing("ne")(size, 0)}
    kind: type[int] = type("Size", (int,), methods | others)
    return kind
