"""Checks that PyTorch models give the same numbers in ONNX. Only the two functions here are public."""

from parity.api import assert_parity, check

__all__ = ["assert_parity", "check"]
