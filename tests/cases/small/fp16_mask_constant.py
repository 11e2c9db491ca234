"""An additive mask built as (1 - keep) * -1e9: in fp16 that is 0 * -inf."""

import copy

import torch
from torch import nn


class Attend(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.register_buffer("penalty", torch.tensor(-1e4 if fixed else -1e9))

    def forward(self, x, keep):
        score = x @ x.transpose(1, 2) / 4 + (1 - keep[:, None, :]) * self.penalty
        return score.softmax(-1) @ x


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.attend, self.head = nn.Linear(8, 16), Attend(fixed), nn.Linear(16, 4)

    def forward(self, x, keep):
        return self.head(self.attend(self.stem(x), keep))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    return {"example": (torch.randn(2, 6, 8), (torch.arange(6) < torch.tensor([[6], [4]])).float())}


def samples():
    return list(labelled_samples().values())


def export_half(model, example, path):
    example = tuple(t.half() if t.is_floating_point() else t for t in example)
    torch.onnx.export(copy.deepcopy(model).half(), example, path, dynamo=True, verbose=False)
