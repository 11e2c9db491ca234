"""Models in the shapes that people really have. Where `fault` is set, the export is wrong on purpose."""

import torch
from torch import nn


class Named(nn.Module):
    """An output that has the name of an operator in the graph."""

    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(10, 8), nn.Linear(8, 8)

    def forward(self, ids):
        return {"embedding": self.head(self.table(ids)).mean(1)}


class Auxiliary(nn.Linear):
    """An output for training only, which the export leaves out."""

    def __init__(self):
        super().__init__(8, 4)

    def forward(self, x):
        logits = super().forward(x)
        return {"logits": logits} if torch.onnx.is_in_onnx_export() else {"logits": logits, "aux": x.sum(1)}


class Padded(nn.Linear):
    """The two sides leave different values at padded positions, which nobody reads."""

    def __init__(self, fault=False):
        super().__init__(8, 4)
        self.fault = fault

    def forward(self, x, attention_mask):
        exporting = torch.onnx.is_in_onnx_export()
        hidden = super().forward(x) * (1.1 if exporting and self.fault else 1.0)
        return {"hidden": hidden if exporting else hidden * attention_mask[..., None]}


class RawHead(nn.Module):
    """[batch, 4 + classes, anchors] before NMS: centre x and y, width, height, then class scores."""

    def __init__(self, fault=False):
        super().__init__()
        self.fault, self.move = fault, nn.Linear(8, 4)
        scores = 0.02 * torch.rand(1, 10, 400)
        scores[0, torch.arange(8), torch.arange(8) * 50] = torch.linspace(0.9, 0.6, 8)
        self.register_buffer(
            "head", torch.cat([320 * torch.rand(1, 2, 400), 20 + 20 * torch.rand(1, 2, 400), scores], 1)
        )

    def forward(self, x):
        shift = self.move(x) * torch.tensor([30.0, 30, 1, 1]) + torch.tensor([6.0, 0, 0, 0]) * (
            self.fault and torch.onnx.is_in_onnx_export()
        )
        return self.head + nn.functional.pad(shift, (0, 10))[..., None]
