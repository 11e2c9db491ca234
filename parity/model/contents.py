"""A digest of all that a built model holds, and of the variables in the user's modules, for the export's cache key."""

import hashlib
import pickle
import sys
import types
from typing import Any

import numpy as np
import torch
from torch import nn

from parity.core.arrays import raw_bytes
from parity.core.sources import is_users
from parity.model.calls import to_array


def digest_contents(model: nn.Module) -> str | None:
    """None if something in it cannot be read, such as a native object. Nothing is then taken from the cache."""
    digest = hashlib.sha256()
    modules = {name: _named(module) for name, module in sorted(sys.modules.items()) if _is_users(module)}
    try:
        _Reader(types.SimpleNamespace(write=digest.update)).dump((model, modules))
    except Exception:
        return None
    return digest.hexdigest()


class _Reader(pickle.Pickler):
    """Pickle walks objects of any kind, cycles included. What it writes here is never loaded."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor) and not (nn.parameter.is_lazy(value) or value.is_meta):
            value = to_array(value.to_dense()) if value.is_sparse else to_array(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return value.dtype.str, value.shape, hashlib.sha256(raw_bytes(value)).hexdigest()
        return value.__name__ if isinstance(value, types.ModuleType) else None

    def reducer_override(self, value: Any) -> Any:
        if value is list:
            return NotImplemented
        if isinstance(value, nn.Module):
            held = [type(value), vars(value)]
        elif isinstance(value, type | types.FunctionType):
            held = [value.__module__, value.__qualname__, *_inside(value)]
        elif isinstance(value, types.MethodType):
            held = [value.__self__, value.__func__]
        elif isinstance(value, staticmethod | classmethod | property):
            held = [value.fget if isinstance(value, property) else value.__func__]
        else:
            return NotImplemented
        # As state, which is written after the object itself, so that it may lead back to it.
        return list, (), held


def _inside(code: type | types.FunctionType) -> list[Any]:
    """What a class or a function holds beside its source, which the footprint covers."""
    if isinstance(code, type):
        return [code.__bases__, _named(code)] if _is_users(sys.modules.get(code.__module__)) else []
    if not is_users(code.__code__.co_filename):
        return [getattr(code, "__wrapped__", None)]
    cells = [cell.cell_contents for cell in code.__closure__ or ()]
    return [code.__code__.co_firstlineno, code.__defaults__, code.__kwdefaults__, vars(code), cells]


def _named(holder: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if not name.startswith(("__", "_abc_"))}


def _is_users(module: object) -> bool:
    # `getattr` would wake lazy modules.
    names = object.__getattribute__(module, "__dict__") if isinstance(module, types.ModuleType) else {}
    return isinstance(file := names.get("__file__"), str) and file.startswith("/") and is_users(file)
