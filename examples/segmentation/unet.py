"""A U-Net that labels each pixel of an RGB image."""

import torch
from torch import nn


class ChannelNorm(nn.Module):
    """Normalises each pixel across its channels, as ConvNeXt does."""

    def __init__(self, channels):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels, 1, 1))
        self.bias = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, x):
        centred = x - x.mean(1, keepdim=True)
        variance = (centred * centred).mean(1, keepdim=True)
        return self.weight * centred / torch.sqrt(variance + 1e-5) + self.bias


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, padding=1)
        self.norm = ChannelNorm(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1)

    def forward(self, x):
        return self.conv2(self.norm(self.conv1(x)).relu()).relu()


class Up(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.grow = nn.ConvTranspose2d(inputs, outputs, 2, stride=2)
        self.block = Block(2 * outputs, outputs)

    def forward(self, x, skip):
        return self.block(torch.cat([self.grow(x), skip], dim=1))


class UNet(nn.Module):
    def __init__(self, classes, width):
        super().__init__()
        self.stem = Block(3, width)
        self.down = Block(width, 2 * width)
        self.bottom = Block(2 * width, 4 * width)
        self.up1 = Up(4 * width, 2 * width)
        self.up2 = Up(2 * width, width)
        self.pool = nn.MaxPool2d(2)
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, image):
        """Takes pixels from 0 to 255."""
        fine = self.stem(image / 255)
        middle = self.down(self.pool(fine))
        coarse = self.bottom(self.pool(middle))
        return {"mask": self.head(self.up2(self.up1(coarse, middle), fine))}


def build(classes=4, width=16):
    """The weights are drawn from the seed. A trained model would name its checkpoint under `weights`."""
    model = UNet(classes, width)
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        elif isinstance(layer, nn.ConvTranspose2d):
            # Equal taps, or the untrained masks would be a checkerboard.
            layer.weight.data[:] = torch.randn(*layer.weight.shape[:2], 1, 1) / layer.in_channels**0.5
    return model


def scene(size=96):
    """Four coloured discs on a gradient, with pixels from 0 to 255."""
    y, x = torch.meshgrid(torch.linspace(0, 1, size), torch.linspace(0, 1, size), indexing="ij")
    image = torch.lerp(torch.rand(3, 1, 1), torch.rand(3, 1, 1), y) / 2
    for left, top, radius in torch.rand(4, 3):
        inside = torch.hypot(x - left, y - top) < 0.15 + radius / 8
        image = torch.where(inside, torch.rand(3, 1, 1), image)
    return 255 * image


def samples():
    """The batch size differs between them, so that axis is exported dynamic."""
    for batch in (2, 1, 3):
        yield torch.stack([scene() for _ in range(batch)])
