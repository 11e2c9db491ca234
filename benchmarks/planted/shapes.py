"""A small network that learns, in seconds, to segment and to detect coloured discs and squares."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDE, STRIDE, CLASSES, THRESHOLD = 96, 4, 3, 0.3
_STEPS = 260


def scenes(count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Images, their labels, and for each pixel of an object its distances to the four edges of its box."""
    images = 0.3 * torch.randn(count, 3, SIDE, SIDE)
    labels, edges = torch.zeros(count, SIDE, SIDE, dtype=torch.long), torch.zeros(count, 4, SIDE, SIDE)
    y, x = torch.meshgrid(torch.arange(SIDE), torch.arange(SIDE), indexing="ij")
    for image in range(count):
        for cell in torch.randperm(9)[: int(torch.randint(4, 9, ()))].tolist():
            radius, label = 4 + 8 * float(torch.rand(())), int(torch.randint(CLASSES, ()))
            dx, dy = (axis - 32 * at - 12 - 8 * torch.rand(()) for axis, at in ((x, cell % 3), (y, cell // 3)))
            inside = (torch.hypot(dx, dy) if cell % 2 else torch.maximum(dx.abs(), dy.abs())) < radius
            images[image, label][inside] += 0.5 + torch.rand(())
            labels[image][inside] = label + 1
            edges[image][:, inside] = radius + torch.stack([dx, dy, -dx, -dy])[:, inside]
    return images, labels, edges


def samples() -> list[Tensor]:
    return [scenes(1)[0] for _ in range(4)]


def _block(into: int, out: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(into, out, 3, stride, dilation, dilation), nn.BatchNorm2d(out), nn.ReLU())


class Shapes(nn.Module):
    """`head` is `logits` or `labels` of a mask, `boxes` after NMS, or the `raw` boxes beside their scores."""

    def __init__(self, head: str = "logits") -> None:
        super().__init__()
        self.head = head
        self.fine = _block(3, 12, 2)
        self.coarse = nn.Sequential(_block(12, 24, 2), _block(24, 24, 1, 2), _block(24, 24, 1, 3))
        self.mask = nn.Sequential(_block(36, 12), nn.Conv2d(12, CLASSES + 1, 1))
        self.classes, self.edges = nn.Conv2d(24, CLASSES, 1), nn.Conv2d(24, 4, 1)
        y, x = torch.meshgrid(*[torch.arange(0.0, SIDE, STRIDE)] * 2, indexing="ij")
        self.register_buffer("grid", torch.stack([x, y, x, y]))
        self.register_buffer("signs", torch.tensor([-1.0, -1, 1, 1])[:, None, None])

    def parts(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.fine(x)
        coarse = self.coarse(fine)
        mask = self.mask(torch.cat([fine, functional.interpolate(coarse, scale_factor=2)], 1))
        return (
            functional.interpolate(mask, scale_factor=2, mode="bilinear"),
            self.classes(coarse),
            8 * self.edges(coarse),
        )

    def forward(self, x: Tensor) -> Tensor | dict[str, Tensor]:
        from torchvision.ops import nms

        mask, classes, edges = self.parts(x)
        if self.head in ("logits", "labels"):
            return mask if self.head == "logits" else mask.argmax(1)
        boxes, scores = (each[0].flatten(1).T for each in (self.grid + self.signs * edges, classes.sigmoid()))
        if self.head == "raw":
            return torch.cat([boxes, scores], 1)
        scores, labels = scores.max(1)
        boxes, labels, scores = (each[scores > THRESHOLD] for each in (boxes, labels, scores))
        kept = nms(boxes, scores, 0.2)
        return {"boxes": boxes[kept], "scores": scores[kept], "labels": labels[kept]}


def train(seed: int, file: Path) -> None:
    torch.manual_seed(seed)
    model = Shapes()
    images, labels, edges = scenes(96)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = torch.randint(len(images), (6,))
        mask, classes, reach = model.parts(images[batch])
        label, edge = labels[batch, ::STRIDE, ::STRIDE], edges[batch, :, ::STRIDE, ::STRIDE]
        central = edge.amin(1) / edge.mean(1).clamp(min=1)
        wanted = functional.one_hot(label, CLASSES + 1).permute(0, 3, 1, 2)[:, 1:] * central.sqrt()[:, None]
        loss = functional.cross_entropy(mask, labels[batch])
        loss += 10 * functional.binary_cross_entropy_with_logits(classes, wanted)
        loss += ((reach - edge).abs().mean(1) * central).sum() / central.sum() / 8
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    torch.save(model.state_dict(), file)
