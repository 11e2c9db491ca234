"""Bilinear resize to a single pixel samples the centre in PyTorch."""

from collections import OrderedDict

import torch
from torch import nn


def build(fixed=False):
    resize = nn.Upsample(size=(2, 2) if fixed else (1, 1), mode="bilinear", align_corners=False)
    return nn.Sequential(OrderedDict(stem=nn.Conv2d(3, 4, 1), resize=resize, head=nn.Conv2d(4, 2, 1))).eval()


def labelled_samples():
    return {"example": (torch.randn(1, 3, 7, 7),)}


def samples():
    return list(labelled_samples().values())
