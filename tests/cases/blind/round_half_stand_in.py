"""A stand-in for round that is used only when exporting: it sends halves up, and PyTorch sends them to even."""

import torch
from torch import nn


class Snap(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed
        self.embed = nn.Embedding(32, 16)

    def forward(self, centres):
        cell = (centres + 0.5).floor() if torch.onnx.is_in_onnx_export() and not self.fixed else centres.round()
        return self.embed(cell.long() % 32)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.snap, self.head = nn.Linear(8, 16), Snap(fixed), nn.Linear(16, 4)

    def forward(self, x, centres):
        return self.head(self.stem(x) + self.snap(centres))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    x = torch.randn(2, 6, 8)
    return {"example": (x, torch.rand(2, 6) * 30), "halves": (x, torch.arange(12.0).view(2, 6) + 0.5)}


def samples():
    return list(labelled_samples().values())
