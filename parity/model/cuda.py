"""The user's code that asks for CUDA. The reference runs on the CPU, in a process that must be able to fork."""

import contextlib
from typing import Any
from unittest import mock

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from parity.core.failures import NeedsGpu
from parity.core.sources import one_line

_redirection = contextlib.ExitStack()


class _OnCpu(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.Tensor.cuda:
            return args[0]
        if function is torch.Tensor.to and len(args) > 1:
            args = (args[0], _cpu_for_cuda(args[1]), *args[2:])
        kwargs = {name: _cpu_for_cuda(value) if name == "device" else value for name, value in (kwargs or {}).items()}
        return function(*args, **kwargs)


def _cpu_for_cuda(device: Any) -> Any:
    names_cuda = isinstance(device, str | torch.device) and str(device).startswith("cuda")
    return "cpu" if names_cuda or type(device) is int else device


def redirect() -> None:
    """From now on, a tensor that is sent to CUDA stays on the CPU."""
    _redirection.close()
    _redirection.enter_context(mock.patch.object(torch.cuda, "is_available", lambda: False))
    _redirection.enter_context(_OnCpu())


def start() -> None:
    """Ends the redirection, and starts CUDA. This process cannot be forked afterwards."""
    _redirection.close()
    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:
        raise NeedsGpu(
            f"PyTorch {torch.__version__} cannot use the GPU ({one_line(str(error)).partition('. ')[0]}). "
            "Install a build of it for a CUDA that the driver runs."
        ) from None


def move_to_gpu(model: nn.Module) -> None:
    """With the tensors that are plain attributes, which `Module.cuda` leaves behind."""
    for module in model.cuda().modules():
        vars(module).update({key: value.cuda() for key, value in vars(module).items() if torch.is_tensor(value)})
