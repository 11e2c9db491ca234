"""A maximum over readings with NaN gaps: PyTorch passes the NaN on to be replaced, and the runtime may skip it."""

import torch
from torch import nn


class Peak(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        if self.fixed:
            return torch.where(x.isnan().any(1), 0.0, x.nan_to_num(0.0).amax(1))
        return x.amax(1).nan_to_num(0.0)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.peak, self.head = nn.Linear(8, 16), Peak(fixed), nn.Linear(16, 4)

    def forward(self, x):
        return self.head(self.peak(self.stem(x)))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    x = torch.randn(2, 6, 8)
    gaps = x.clone()
    gaps[0, 3] = float("nan")
    return {"example": (x,), "gaps": (gaps,)}


def samples():
    return list(labelled_samples().values())
