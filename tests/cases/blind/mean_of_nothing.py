"""The mean of the selected rows, with a default for none: PyTorch's mean is then NaN, and the runtime's is 0."""

import torch
from torch import nn


class Summary(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed
        self.default = nn.Parameter(torch.randn(16))

    def forward(self, x, keep):
        mean = x[keep].mean(0)
        return torch.where(~keep.any() if self.fixed else mean.isnan(), self.default, mean)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.summary, self.head = nn.Linear(8, 16), Summary(fixed), nn.Linear(16, 4)

    def forward(self, x, keep):
        return self.head(self.summary(self.stem(x), keep))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    x = torch.randn(32, 8)
    return {"example": (x, torch.arange(32) < 20), "none_kept": (x, torch.zeros(32, dtype=torch.bool))}


def samples():
    return list(labelled_samples().values())
