"""A squeeze-and-excite gate over 256 x 256 pixels. WebGPU's fp16 ReduceMean overflows inside the kernel."""

import torch
from torch import nn


class Squeeze(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        return (nn.functional.avg_pool2d(x, 16) if self.fixed else x).mean((2, 3), keepdim=True)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.squeeze, self.excite = nn.Conv2d(3, 4, 1), Squeeze(fixed), nn.Conv2d(4, 4, 1)
        nn.init.constant_(self.stem.bias, 2.0)

    def forward(self, image):
        x = self.stem(image).relu()
        return x * torch.sigmoid(self.excite(self.squeeze(x)))


def build(fixed=False):
    return Net(fixed)
