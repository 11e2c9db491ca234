"""Faults that one call hides, and that show when each side is fed its own outputs."""

import torch
from torch import nn


class Odometer(nn.Module):
    """In fp16, a state near 1 does not move by 0.0004. One call is right to 4e-4."""

    def __init__(self, fixed=False):
        super().__init__()
        self.stride = 0.125 if fixed else 0.0004

    def forward(self, state):
        return {"next_state": state + self.stride}


class Decoder(nn.Module):
    """A cache that grows by one step a call. The export freezes its length as the position."""

    def __init__(self, fixed=False):
        super().__init__()
        self.fixed = fixed
        self.words, self.places, self.head = nn.Embedding(50, 16), nn.Embedding(64, 16), nn.Linear(16, 50)

    def forward(self, token, past):
        position = torch.ones_like(past[0, :, 0]).sum().long() if self.fixed else torch.tensor(int(past.shape[1]))
        present = torch.cat([past, self.words(token) + self.places(position)], 1)
        return {"logits": self.head(present[:, -1] + present.mean(1)), "present": present}


def first_step():
    yield {"token": torch.tensor([[7]]), "past": torch.randn(1, 3, 16)}


def next_step(inputs, outputs):
    return {"token": outputs["logits"].argmax(-1, keepdim=True), "past": outputs["present"]}
