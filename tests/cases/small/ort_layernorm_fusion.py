"""A LayerNorm-shaped block with a fourth power: ORT fuses it as if the power were two."""

from collections import OrderedDict

import torch
from torch import nn


class MomentNorm(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.power = 2 if fixed else 4
        self.gain, self.shift = nn.Parameter(torch.rand(16) + 0.5), nn.Parameter(torch.randn(16))

    def forward(self, x):
        centred = x - x.mean(-1, keepdim=True)
        spread = torch.sqrt(centred.pow(self.power).mean(-1, keepdim=True) + 1e-5)
        return centred / spread * self.gain + self.shift


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 16), norm=MomentNorm(fixed), head=nn.Linear(16, 4))).eval()
