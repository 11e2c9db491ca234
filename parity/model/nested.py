"""Nested arguments and outputs as flat names: `logits`, `extras.0`, `0.boxes`. Imports no torch."""

import copy
import dataclasses
import enum
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

KeyPath = tuple[str, ...]
_DEEPEST = 12


@dataclasses.dataclass(frozen=True)
class Leaf:
    path: KeyPath
    value: Any
    in_object: bool
    """It lies in the attributes of an object that is no plain container, such as a key-value cache."""

    @property
    def name(self) -> str:
        return ".".join(self.path)


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return isinstance(value, np.ndarray) or (torch is not None and isinstance(value, torch.Tensor))


def is_number(value: object) -> bool:
    torch = sys.modules.get("torch")
    symbolic = (torch.SymInt, torch.SymFloat, torch.SymBool) if torch else ()
    return isinstance(value, (bool, int, float, np.number, np.bool_, *symbolic)) and not isinstance(value, enum.Enum)


def leaves(value: Any, path: KeyPath = (), in_object: bool = False) -> Iterator[Leaf]:
    """Tensors, and the numbers that stand in plain containers."""
    if is_tensor(value) or (is_number(value) and not in_object):
        yield Leaf(path, value, in_object)
    elif len(path) < _DEEPEST:
        opaque = in_object or not (isinstance(value, Mapping | list | tuple) or dataclasses.is_dataclass(value))
        for key, child in _children(value).items():
            yield from leaves(child, (*path, str(key)), opaque)


def tensors(value: Any) -> list[Any]:
    return [leaf.value for leaf in leaves(value) if is_tensor(leaf.value)]


def rebuilt(
    value: Any, change: Callable[[KeyPath, Any], Any], wanted: Callable[[Any], bool] = is_tensor, path: KeyPath = ()
) -> Any:
    """A copy of the structure in which each wanted leaf is changed."""
    if wanted(value):
        return change(path, value)
    old = _children(value) if len(path) < _DEEPEST else {}
    new = {key: rebuilt(child, change, wanted, (*path, str(key))) for key, child in old.items()}
    if isinstance(value, tuple):
        return type(value)(*new.values()) if hasattr(value, "_fields") else tuple(new.values())
    if isinstance(value, list):
        return list(new.values())
    if isinstance(value, Mapping) and not dataclasses.is_dataclass(value):
        return new
    if all(new[key] is old[key] for key in old):
        return value
    twin = copy.copy(value)
    for key, child in new.items():
        (setattr if isinstance(value, Mapping) else object.__setattr__)(twin, key, child)
    return twin


def _children(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, type | types.ModuleType | enum.Enum) or callable(value):
        return {}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return getattr(value, "__dict__", {})
