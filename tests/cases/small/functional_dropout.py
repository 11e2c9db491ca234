"""F.dropout defaults to training=True, so eval() does not switch it off."""

from collections import OrderedDict

import torch.nn.functional as F
from torch import nn


class Drop(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        return F.dropout(x, 0.3, self.training) if self.fixed else F.dropout(x, 0.3)


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 32), drop=Drop(fixed), head=nn.Linear(32, 4))).eval()
