"""Published architectures with random weights, for the tests of the GPU providers."""

import torch
from torch import nn


def resnet():
    from torchvision.models import resnet18

    return resnet18(num_classes=100)


def transformer():
    layer = nn.TransformerEncoderLayer(64, 4, 128, dropout=0, activation="gelu", batch_first=True)
    return nn.Sequential(nn.Embedding(100, 64), nn.TransformerEncoder(layer, 2, enable_nested_tensor=False))


def tokens():
    return [torch.randint(100, shape) for shape in [(2, 12), (3, 5), (1, 32)] * 3]
