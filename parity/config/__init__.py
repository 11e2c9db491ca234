"""onnx-parity.yml: its schema, and reading it as people type it."""
