"""Sum pooling written as AvgPool2d(divisor_override=1)."""

from collections import OrderedDict

from torch import nn


def build(fixed=False):
    pool = nn.AvgPool2d(2, divisor_override=None if fixed else 1)
    return nn.Sequential(OrderedDict(stem=nn.Conv2d(3, 4, 1), pool=pool, head=nn.Conv2d(4, 2, 1))).eval()
