"""Floor division and modulo of signed offsets pick an embedding row."""

from collections import OrderedDict

import torch
from torch import nn


class Bucket(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, offset):
        coarse = (offset + 32) // 4 if self.fixed else offset // 4 + 8
        return coarse * 3 + offset % 3


def build(fixed=False):
    return nn.Sequential(OrderedDict(bucket=Bucket(fixed), table=nn.Embedding(51, 8), head=nn.Linear(8, 4))).eval()


def labelled_samples():
    return {
        "example": (
            torch.randint(
                0,
                32,
                (2, 9),
            ),
        ),
        "negative": (
            torch.randint(
                -32,
                32,
                (2, 9),
            ),
        ),
    }


def samples():
    return list(labelled_samples().values())
