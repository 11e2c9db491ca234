from pathlib import Path

import torch
from torch import nn

from parity.model import branches
from parity.model.calls import Call


class Branching(nn.Module):
    def forward(self, x):
        if x.size(0) * 2 > 10:
            x = x + 1
        if x.shape[0] % 2:
            x = x[:-1]
        return x if x.sum() > 100 else -x


def watched(x):
    return branches.watch(nn.Sequential(Branching()), Call({"x": x}), Path(__file__).parent)


def test_comparisons_of_sizes_and_values_are_seen():
    edges = [(each.kind, each.low, each.constant) for each in watched(torch.ones(4)).edges.values()]
    assert edges == [("size", 8, 10), ("divisor", 4, 2), ("size", 0, 0), ("value", 4, 100), ("truth", 0, 0)]


def test_two_runs_differ_at_the_branch_that_turned():
    example = watched(torch.ones(4))
    turned = [
        branches.turned(example, watched(x)) for x in (torch.ones(2), torch.ones(6), torch.ones(3), torch.ones(4) * 50)
    ]
    assert turned == [[], *([("0", f"test_branches.py:{line}")] for line in (12, 14, 16))]


def test_the_length_of_a_tensor_is_a_size_and_that_of_a_list_is_not():
    class Counting(nn.Module):
        def forward(self, x):
            return len(x) > 100, len([x]) > 7

    seen = branches.watch(Counting(), Call({"x": torch.ones(4)}), Path(__file__).parent)
    assert [(each.kind, each.low, each.constant) for each in seen.edges.values()] == [("size", 4, 100)]
    assert type(len(torch.ones(4))) is int
