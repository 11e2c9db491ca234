"""Nothing is wrong: float32 rounding on 0..255 pixels, which a tight elementwise tolerance flags."""

from collections import OrderedDict

import torch
from torch import nn


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Conv2d(3, 32, 3), act=nn.ReLU(), head=nn.Conv2d(32, 32, 3))).eval()


def labelled_samples():
    return {"example": (255 * torch.rand(1, 3, 64, 64),)}


def samples():
    return list(labelled_samples().values())
