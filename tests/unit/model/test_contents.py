import functools
import threading

import pytest
import torch
from torch import nn

from parity.model import contents


@pytest.fixture(autouse=True)
def without_the_test_runner(monkeypatch):
    """This file and its neighbours would count as the user's modules."""
    monkeypatch.setattr(contents, "_is_users", lambda _module: False)


def holding(value):
    model = nn.Identity()
    model.held = value
    return contents.digest_contents(model)


class Plain:
    def __init__(self, value):
        self.value, self.itself = value, self


HOLDERS = {
    "number": lambda value: value,
    "nested": lambda value: {"a": [(value,)]},
    "object": Plain,
    "tensor": lambda value: [torch.full((3,), value)],
    "closure": lambda value: lambda: value,
    "default": lambda value: lambda given=value: given,
    "partial": lambda value: functools.partial(max, value),
    "module": lambda value: nn.LeakyReLU(value),
}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_a_value_counts_wherever_the_model_holds_it(holder):
    assert holding(holder(1.0)) == holding(holder(1.0)) != holding(holder(2.0))


def test_what_cannot_be_read_gives_no_digest():
    assert holding(threading.Lock()) is None
