"""Exporting under autocast. With no GPU, the CPU's autocast is made to choose as CUDA's does."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any
from unittest import mock

import torch
from torch import nn

from parity.model import nested

FP32_ON_CUDA = """
    acos asin cosh cosine_similarity cumprod cumsum dist erfinv exp expm1 group_norm layer_norm linalg_matrix_norm
    linalg_vector_norm log log10 log1p log2 log_softmax.int logsumexp native_layer_norm norm.Scalar norm.ScalarOpt_dim
    pdist pow.Scalar pow.Tensor_Scalar pow.Tensor_Tensor reciprocal renorm rms_norm rsqrt sinh softmax.int softplus sum
    sum.dim_IntList tan
""".split()  # noqa: SIM905
"""CUDA's autocast computes these in fp32. The CPU's leaves them in fp16, where they overflow."""


@contextlib.contextmanager
def applied(model: nn.Module, kept: Sequence[str], device: str) -> Iterator[None]:
    """The modules that `kept` selects stay in fp32. It changes the model."""
    for path, module in model.named_modules():
        if any(path == pattern or fnmatchcase(path, pattern) for pattern in kept):
            module.forward = functools.partial(_in_fp32, module.forward, device)
    with _as_on_cuda() if device == "cpu" else contextlib.nullcontext(), torch.autocast(device, torch.float16):
        yield


def _call_widened(function: Any, args: Any, kwargs: Any) -> Any:
    args, kwargs = nested.rebuilt((args, kwargs), lambda _, t: t.float() if t.dtype == torch.float16 else t)
    return function(*args, **kwargs)


def _in_fp32(forward: Any, device: str, /, *args: Any, **kwargs: Any) -> Any:
    with torch.autocast(device, enabled=False):
        return _call_widened(forward, args, kwargs)


def _kernel(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)):
        return _call_widened(operator, args, kwargs)


@contextlib.contextmanager
def _as_on_cuda() -> Iterator[None]:
    """Also honours the model's own `torch.autocast("cuda", enabled=False)` blocks."""
    create = torch.autocast.__init__

    def for_the_cpu(self: Any, device_type: str, *args: Any, **kwargs: Any) -> None:
        create(self, "cpu" if device_type == "cuda" else device_type, *args, **kwargs)

    with (
        torch.library._scoped_library("aten", "IMPL") as kernels,
        mock.patch.object(torch.autocast, "__init__", for_the_cpu),
    ):
        for name in FP32_ON_CUDA:
            packet, _, overload = name.partition(".")
            operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
            if _has_rule(name, "AutocastCUDA") and not _has_rule(name, "AutocastCPU"):
                kernels.impl(name, functools.partial(_kernel, operator), "AutocastCPU")
        yield


def _has_rule(name: str, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", key))
