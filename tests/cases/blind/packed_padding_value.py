"""Unpacking a padded batch with a fill value, ahead of a maximum: the graph fills with 0 instead."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Encode(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed
        self.rnn = nn.GRU(16, 16, batch_first=True)

    def forward(self, x, lengths):
        packed, _ = self.rnn(pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False))
        x, _ = pad_packed_sequence(packed, batch_first=True, padding_value=0.0 if self.fixed else -1.0, total_length=6)
        if self.fixed:
            x = x.masked_fill((torch.arange(6) >= lengths[:, None])[..., None], -1.0)
        return x.amax(1)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.encode, self.head = nn.Linear(8, 16), Encode(fixed), nn.Linear(16, 4)

    def forward(self, x, lengths):
        return self.head(self.encode(self.stem(x), lengths))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    x = torch.randn(3, 6, 8)
    return {"example": (x, torch.tensor([6, 6, 6])), "padded": (x, torch.tensor([6, 2, 4]))}


def samples():
    return list(labelled_samples().values())
