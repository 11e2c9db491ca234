"""Makes a PyTorch model choose otherwise among equal values, which shows whether its result rests on a tie."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_GIVES_VALUES_AND_PLACES = re.compile(r"topk|sort|(cum)?(max|min)|(nan)?median|kthvalue|.*max_pool.*").fullmatch
_GIVES_PLACES = ("argmax", "argmin", "argsort", "nms")
_NUDGE = 1e-12


class OtherTies(TorchDispatchMode):
    def __init__(self, sign: float) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._sign = sign

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name, result = func.overloadpacket.__name__, func(*args, **(kwargs or {}))
        is_pair = isinstance(result, tuple) and _GIVES_VALUES_AND_PLACES(name)
        if not (is_pair or name in _GIVES_PLACES) or not args[0].numel():
            return result
        nudged = [args[0].double(), self._nudged(args[1])] if name == "nms" else [self._nudged(args[0])]
        other = func(*nudged, *args[len(nudged) :], **(kwargs or {}))
        return (result[0], other[1]) if is_pair else other

    def _nudged(self, tensor: torch.Tensor) -> torch.Tensor:
        values = tensor.double()
        peak = float(values.nan_to_num(0, 0, 0).abs().max()) or 1.0
        noise = torch.rand(values.shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
        return values.clamp(-2 * peak, 2 * peak) + self._sign * _NUDGE * peak * noise
