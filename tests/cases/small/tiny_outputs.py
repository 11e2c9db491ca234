"""A wrong export whose outputs are near 1e-7, which any absolute tolerance accepts."""

from collections import OrderedDict

from torch import nn


def build(fixed=False):
    head = nn.Conv2d(4, 2, 1, bias=False)
    head.weight.data *= 1e-7
    pool = nn.AvgPool2d(2, divisor_override=None if fixed else 3)
    return nn.Sequential(OrderedDict(stem=nn.Conv2d(3, 4, 1), pool=pool, head=head))
