"""Imported once, in the process that model workers are forked from, so that none of them pays for these."""

import torch
import torch._dynamo
import torch.onnx._internal.exporter._compat

import parity.model.export
import parity.model.state  # noqa: F401

torch.set_num_threads(1)
