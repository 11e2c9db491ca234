"""Imported once, in the process that model workers are forked from, so that none of them pays for these."""

import contextlib
import functools
import importlib

import torch

from parity.cache import footprint

for _name in ("torch._dynamo", "parity.model.export", "parity.model.loaded", "parity.model.contents"):
    importlib.import_module(_name)
torch.set_num_threads(1)
footprint.note_preloaded()


def warm_up() -> None:
    """The first dynamo export in a process spends seconds on imports and tables, which forks can then share."""
    with contextlib.suppress(ImportError, AttributeError):
        operators = importlib.import_module("torch.onnx._internal._lazy_import").onnxscript_apis
        operators.get_torchlib_ops = functools.cache(operators.get_torchlib_ops)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 3, 1), torch.nn.BatchNorm2d(3)).eval()
    torch.onnx.export(model, (torch.zeros(2, 3, 4, 4),), dynamic_shapes=({0: "batch"},), dynamo=True, verbose=False)
