"""Published architectures with random weights, for the tests of the GPU providers."""

import torch
from torch import nn


def _calibrated(model, size):
    """BatchNorm's statistics are measured, so that activations have a trained model's size."""
    for module in model.train().modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model(torch.randn(2, 3, size, size))
    return model


def unet(encoder, classes, size=256):
    import segmentation_models_pytorch as smp

    return _calibrated(smp.Unet(encoder, encoder_weights=None, classes=classes), size)


def resnet():
    from torchvision.models import resnet18

    return resnet18(num_classes=100)


def transformer():
    layer = nn.TransformerEncoderLayer(64, 4, 128, dropout=0, activation="gelu", batch_first=True)
    return nn.Sequential(nn.Embedding(100, 64), nn.TransformerEncoder(layer, 2, enable_nested_tensor=False))


def tokens():
    return [torch.randint(100, shape) for shape in [(2, 12), (3, 5), (1, 32)] * 3]
