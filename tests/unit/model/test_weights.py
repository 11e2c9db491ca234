"""Checkpoints as training scripts save them."""

import argparse
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from parity.errors import UsageError
from parity.model.weights import load_weights


def net():
    return nn.ModuleDict({"model": nn.Linear(2, 2), "head": nn.Linear(2, 2)})


def loads(tmp_path, saved, source):
    torch.save(saved, tmp_path / "w.pt")
    model = net()
    assert load_weights(model, "w.pt", tmp_path) is None
    return all(map(torch.equal, model.state_dict().values(), source.state_dict().values()))


@pytest.mark.parametrize("prefix", ["", "module.", "_orig_mod.", "model.", "module._orig_mod.", "model.module."])
def test_a_wrappers_prefix(tmp_path, prefix):
    source = net()
    assert loads(tmp_path, {prefix + key: value for key, value in source.state_dict().items()}, source)


def test_what_a_trainer_keeps_beside_the_weights(tmp_path):
    source = net()
    state = {f"model.{key}": value for key, value in source.state_dict().items()} | {"loss.weight": torch.ones(2)}
    extras = {"args": argparse.Namespace(out=Path("runs")), "best": np.float64(0.9), "curve": np.arange(3)}
    assert loads(tmp_path, {"state_dict": state, **extras, "seed": np.random.get_state()}, source)


@pytest.mark.parametrize("function", [Path.touch, os.mkdir])
def test_no_pickled_code_runs(tmp_path, function):
    class Trap:
        def __reduce__(self):
            return function, (tmp_path / "sprung",)

    source = net()
    try:
        assert loads(tmp_path, {"model": source.state_dict(), "trap": Trap()}, source)
    except UsageError as error:
        refusal = str(error)
    else:
        refusal = "state_dict()"
    assert "state_dict()" in refusal
    assert not (tmp_path / "sprung").exists()


def test_a_whole_pickled_model_is_refused_with_the_remedy(tmp_path):
    torch.save({"model": net()}, tmp_path / "w.pt")
    with pytest.raises(UsageError, match="load the file in the `factory`"):
        load_weights(net(), "w.pt", tmp_path)
