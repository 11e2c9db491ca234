"""Puts noise where a runtime would round, in every operation of a PyTorch model."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from parity.core.arrays import Array
from parity.model.noise import Disturbance

_PRODUCTS = r"_?convolution|mm|bmm|addmm|baddbmm|addmv|mv|dot|.*attention.*|.*transformer.*|.*rnn.*"
# Operations that select or move values are not listed: `x == x.max()` must stay true somewhere.
_ARITHMETIC = (
    r"r?sub|add.*|mul|div|pow|r?sqrt|reciprocal|exp.*|log(2|10|1p)?|erfc?|a?(sin|cos|tan)[h2]?|lerp"
    r"|.*sigmoid.*|[gs]?[ei]lu|glu|leaky_relu|.*prelu.*|mish|softplus|hardswish|.*softmax|logsumexp"
    r"|mean|sum|cumsum|prod|var.*|std.*|.*norm.*|.*avg_pool.*|upsample_(bi|tri)?(linear|cubic).*|grid_sampler.*|roi_align"
)
_DIVISIONS = ("div", "floor_divide", "remainder", "fmod")
"""Whether 0.3 goes into 1.5 five times depends on how 0.3 was rounded."""
_IS_PRODUCT = re.compile(_PRODUCTS).fullmatch
_SUMS = re.compile(r"mean|sum|var.*|std.*|linalg_vector_norm|.*avg_pool.*").fullmatch
_ROUNDS = re.compile(f"(?!expand|normal)({_PRODUCTS}|{_ARITHMETIC})").fullmatch


def disturbed(tensor: torch.Tensor, disturb: Callable[[Array], Array]) -> torch.Tensor:
    if tensor.dtype not in (torch.float16, torch.float32, torch.float64) or tensor.is_nested or tensor.is_sparse:
        return tensor
    return torch.from_numpy(disturb(tensor.detach().numpy()))


def _makes_whole_numbers(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    """Such as an image's levels. What goes in is quantised too."""
    to_integers = name == "_to_copy" and not kwargs.get("dtype", torch.float32).is_floating_point
    return (to_integers or name in ("round", "floor")) and args[0].is_floating_point() and bool(args[0].frac().any())


class Rounding(TorchDispatchMode):
    def __init__(self, of_weights: Disturbance, of_values: Disturbance, *, integer: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._of_weights, self._of_values, self._integer = of_weights, of_values, integer

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__.removesuffix("_")
        if self._integer and _IS_PRODUCT(name):
            operand = partial(self._operand, convolved="convolution" in name)
            args = [operand(each) if isinstance(each, torch.Tensor) and each.ndim > 1 else each for each in args]
        elif self._integer and _makes_whole_numbers(func.overloadpacket.__name__, args, kwargs or {}):
            args = [self._operand(args[0]), *args[1:]]
        elif name in _DIVISIONS and len(args) > 1 and isinstance(args[1], float):
            args = [args[0], float(self._of_weights(np.array(args[1]))), *args[2:]]
        result = func(*args, **(kwargs or {}))
        first = result[0] if isinstance(result, tuple | list) and result else result
        if not self._integer and _ROUNDS(name) and isinstance(first, torch.Tensor):
            terms = args[0].numel() / (first.numel() or 1) if _SUMS(name) else 1
            noisy = disturbed(first, self._of_a_sigmoid if name == "sigmoid" else partial(self._of_values, terms=terms))
            if noisy is not first:
                first.copy_(noisy)
        return result

    def _operand(self, tensor: torch.Tensor, *, convolved: bool = False) -> torch.Tensor:
        disturb = self._of_weights if tensor.requires_grad else self._of_values
        return disturbed(tensor, partial(disturb, convolved=convolved))

    def _of_a_sigmoid(self, values: Array) -> Array:
        """Runtimes compute it as a half plus something, so its tail has only an absolute accuracy."""
        shifted = values.astype(np.float64) - 0.5
        return np.asarray(np.abs(values + (self._of_values(shifted) - shifted) / 2), values.dtype)
