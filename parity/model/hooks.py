"""Being told of each module's call."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn


@contextlib.contextmanager
def hooked(
    model: nn.Module, enter: Callable[[str, Any], object], leave: Callable[[str, Any], object]
) -> Iterator[None]:
    """Tells of each module's call: its path with its arguments, and later with its result."""
    with contextlib.ExitStack() as hooks:
        for path, module in model.named_modules():
            if not isinstance(module, torch.jit.ScriptModule):
                before = lambda _, args, kwargs, path=path: _told(enter, path, (args, kwargs))  # noqa: E731
                hooks.enter_context(module.register_forward_pre_hook(before, with_kwargs=True))
                hooks.enter_context(
                    module.register_forward_hook(lambda _, __, result, path=path: _told(leave, path, result))
                )
        yield


def _told(listener: Callable[[str, Any], object], path: str, value: Any) -> None:
    """What a hook returns would take the value's place."""
    listener(path, value)
