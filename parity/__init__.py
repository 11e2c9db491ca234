"""Checks that PyTorch models give the same numbers in ONNX."""
