"""Token ids are hashed in int64. OpenVINO computes the product in 32 bits, and it wraps round."""

from torch import nn


class Hash(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, tokens):
        return (tokens % 4093) * (1000003 % 4093) % 4093 if self.fixed else tokens * 1000003 % 4093


def build(fixed=False):
    model = nn.Sequential()
    model.hash, model.table, model.head = Hash(fixed), nn.Embedding(4093, 16), nn.Linear(16, 4)
    return model
