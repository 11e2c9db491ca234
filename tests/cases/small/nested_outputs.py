"""A dict of outputs with a list inside, an integer output and a tiny-valued one. The export is right."""

from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        y = self.head(x)
        return {"logits": y, "label": y.argmax(1), "extras": [y * 1e-6, y.relu()]}


def build():
    return Net()
