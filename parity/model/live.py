"""Handing a module that lives in the caller's process to a worker."""

import contextlib
import io
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import torch
from torch import nn
from torch.nn.utils import parametrize

from parity.core.sources import is_users
from parity.errors import UsageError


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also takes what PyTorch will not pickle, and brings tensors to the CPU."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, torch.jit.ScriptModule):
            saved = io.BytesIO()
            torch.jit.save(value, saved)
            return _load_script, (saved.getvalue(),)
        if isinstance(value, nn.Module) and parametrize.is_parametrized(value):
            return object.__new__, (type(value),), vars(value)
        if isinstance(value, torch.Tensor) and (value.device.type != "cpu" or not value.is_leaf):
            plain = value.detach().cpu()
            return (
                (nn.Parameter, (plain, value.requires_grad)) if isinstance(value, nn.Parameter) else (_same, (plain,))
            )
        return super().reducer_override(value)


def pack(model: nn.Module, samples: list[Any], file: Path) -> None:
    with file.open("wb") as stream:
        pickle.dump([str(Path(entry).absolute()) for entry in sys.path], stream)
        try:
            with _local_code_by_value():
                _Pickler(stream).dump((model, samples))
        except (pickle.PicklingError, TypeError, AttributeError, RuntimeError) as error:
            raise UsageError(
                f"The model cannot be copied to a worker process: {error}. "
                "Remove that attribute, or declare the model in onnx-parity.yml."
            ) from None


def unpack(file: Path) -> tuple[nn.Module, list[Any]]:
    with file.open("rb") as stream:
        sys.path[:0] = pickle.load(stream)
        model, samples = pickle.load(stream)
    return model, samples


@contextlib.contextmanager
def _local_code_by_value() -> Iterator[None]:
    """A worker may be unable to import the caller's own modules, such as a pytest file, so their code travels too."""
    loaded = [module for module in list(sys.modules.values()) if _cannot_be_imported(module)]
    loaded = [module for module in loaded if module.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    for module in loaded:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in loaded:
            cloudpickle.unregister_pickle_by_value(module)


def _cannot_be_imported(module: Any) -> bool:
    file, name = getattr(module, "__dict__", {}).get("__file__"), getattr(module, "__name__", "")
    if (
        not isinstance(file, str)
        or not file.endswith(".py")
        or not is_users(file)
        or sys.modules.get(name) is not module
    ):
        return False
    stem = Path(*name.split("."))
    places = [Path(entry, stem) for entry in sys.path]
    return not any(
        Path(file).absolute() in (p.with_suffix(".py").absolute(), p.absolute() / "__init__.py") for p in places
    )


def _load_script(content: bytes) -> nn.Module:
    module: nn.Module = torch.jit.load(io.BytesIO(content), map_location="cpu")
    return module


def _same(tensor: torch.Tensor) -> torch.Tensor:
    return tensor
