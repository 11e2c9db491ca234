"""forward() edits its argument; a checker that shares the buffer raises a false alarm."""

from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        x -= 0.5
        return self.head(x)


def build():
    return Net()
