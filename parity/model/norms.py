"""Gives an untrained model's BatchNorm layers a variance, without which its values dwindle to nothing or explode."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from parity.core.words import counted

_USUAL_SIZES = (0.1, 10)
_VARIANCES = (1e-4, 1e4)
"""What fp16 can hold."""


@contextlib.contextmanager
def calibrating(model: nn.Module, warnings: list[str]) -> Iterator[None]:
    """During one forward pass, each norm takes the size of what it first sees, unless that is an ordinary size.

    Only the scale is set. Statistics for each channel would amplify rounding far more than trained ones do.
    """
    norms = [each for each in model.modules() if isinstance(each, nn.modules.batchnorm._BatchNorm)]
    changed: list[nn.Module] = []

    def calibrate(norm: Any, arguments: tuple[torch.Tensor, ...]) -> None:
        hooks.pop(norm).remove()
        size = float(arguments[0].double().square().mean().sqrt()) if arguments else 0.0
        if 0 < size < _USUAL_SIZES[0] or size > _USUAL_SIZES[1]:
            norm.running_var.fill_(min(max(size**2, _VARIANCES[0]), _VARIANCES[1]))
            changed.append(norm)

    is_untrained = all(map(_is_untrained, norms))
    hooks = {norm: norm.register_forward_pre_hook(calibrate) for norm in norms if is_untrained}
    try:
        yield
    finally:
        for hook in hooks.values():
            hook.remove()
    if changed:
        warnings.append(
            f"The model is untrained, so the variance of {counted(len(changed), 'BatchNorm layer')} was set from the "
            "first sample; its values would otherwise vanish or explode. Load trained `weights` to check what you ship."
        )


def _is_untrained(norm: Any) -> bool:
    mean, variance = norm.running_mean, norm.running_var
    if mean is None or nn.parameter.is_lazy(mean):
        return False
    return not mean.any() and bool((variance == 1).all())
