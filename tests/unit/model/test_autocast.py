"""The CPU's autocast, as it is changed for an export, against CUDA's own rules, which need no GPU on fake tensors."""

import pytest
import torch
import torch.nn.functional as F
from torch._subclasses.fake_tensor import FakeTensorMode

from parity.model import autocast

UNARY = "abs acos asin cos cosh erf erfinv exp expm1 log log10 log1p log2 mean norm reciprocal relu rsqrt sigmoid sin"
CALLS = {name: getattr(torch, name) for name in [*UNARY.split(), "sinh", "sqrt", "square", "sum", "tan", "tanh", "var"]}
CALLS |= {name: getattr(F, name) for name in ("gelu", "normalize", "pdist", "silu", "softplus")}
CALLS |= {
    name: lambda x, name=name: getattr(x, name)(1)
    for name in ("cumprod", "cumsum", "log_softmax", "logsumexp", "softmax")
}
CALLS |= {
    "pow": lambda x: x**3,
    "power of a number": lambda x: 2**x,
    "product": lambda x: x * x,
    "matmul": lambda x: x.float() @ x.T,
    "layer_norm": lambda x: F.layer_norm(x, [4]),
    "rms_norm": lambda x: F.rms_norm(x, [4]),
    "group_norm": lambda x: F.group_norm(x, 2),
    "cosine_similarity": lambda x: F.cosine_similarity(x, x),
}


@pytest.mark.parametrize("name", CALLS)
def test_it_keeps_in_fp32_what_cudas_does(name):
    torch.set_autocast_enabled("cuda", True)
    try:
        with FakeTensorMode():
            on_cuda = CALLS[name](torch.empty(2, 4, dtype=torch.float16, device="cuda")).dtype
    finally:
        torch.set_autocast_enabled("cuda", False)
    with autocast.applied(torch.nn.Identity(), [], "cpu"):
        assert CALLS[name](torch.rand(2, 4, dtype=torch.float16)).dtype == on_cuda
