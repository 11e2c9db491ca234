"""Average pooling with ceil_mode and counted padding, at opset 18."""

from collections import OrderedDict

import torch
from torch import nn


def build(fixed=False):
    pool = nn.AvgPool2d(3, 2, 1, ceil_mode=not fixed, count_include_pad=True)
    return nn.Sequential(OrderedDict(stem=nn.Conv2d(3, 4, 1), pool=pool, head=nn.Conv2d(4, 2, 1))).eval()


def labelled_samples():
    return {"example": (torch.randn(1, 3, 10, 10),)}


def samples():
    return list(labelled_samples().values())
