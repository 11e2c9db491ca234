"""Real architectures with one fault planted in a module that a seed picks."""

import math
import random

import torch
from torch import nn

FAULTS = ("overflow", "scaled-export", "baked-value", "lost-write")


class Planted(nn.Module):
    """Adds to a module a step that PyTorch gets right, and that its graph gets wrong."""

    def __init__(self, inner, fault):
        super().__init__()
        self.inner, self.fault = inner, fault

    def forward(self, x):
        y = self.inner(x)
        if self.fault == "overflow":
            return y * 4096 * 4096 / 4096 / 4096
        if self.fault == "scaled-export":
            return y * 1.3 if torch.onnx.is_in_onnx_export() else y
        if self.fault == "baked-value":
            return y + torch.sin(y) * math.sin(y.max().item())
        y = y.clone()
        half = y[:, : y.shape[1] // 2]
        half.mul_(0.5)
        return y


def architecture(name):
    if name == "resnet":
        from torchvision.models import resnet18

        return resnet18(num_classes=10)
    from torchvision.models import VisionTransformer

    model = VisionTransformer(32, 8, num_layers=6, num_heads=4, hidden_dim=64, mlp_dim=128, num_classes=10)
    nn.init.normal_(model.heads.head.weight)
    return model


def place(model, seed):
    kinds = (nn.Conv2d, nn.BatchNorm2d, nn.LayerNorm, nn.Linear, nn.GELU, nn.MaxPool2d)
    return random.Random(seed).choice([path for path, module in model.named_modules() if type(module) in kinds])


def build(name, seed, fault):
    model = architecture(name)
    path = place(model, seed)
    model.set_submodule(path, Planted(model.get_submodule(path), fault))
    return model
