"""Attention where every key of one sample is masked; PyTorch returns zeros there."""

import torch
import torch.nn.functional as F
from torch import nn


class Attend(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x, keep):
        if self.fixed:
            keep = keep | (torch.arange(keep.shape[1]) == 0)
        x = x[:, None]
        return F.scaled_dot_product_attention(x, x, x, attn_mask=keep[:, None, None, :])[:, 0]


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.attend, self.head = nn.Linear(8, 16), Attend(fixed), nn.Linear(16, 4)

    def forward(self, x, keep):
        return self.head(self.attend(self.stem(x), keep))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    x, steps = torch.randn(2, 6, 8), torch.arange(6)
    return {"example": (x, steps < torch.tensor([[6], [4]])), "empty_sample": (x, steps < torch.tensor([[6], [0]]))}


def samples():
    return list(labelled_samples().values())
