"""Configs written from text, for tests."""

from pathlib import Path

from parity.config.load import load_project

STORED = Path(__file__).parents[1] / "unit" / "config" / "fixtures"
MODEL_KEYS = {"factory": "net.py:build", "inputs": "{x: {shape: [batch, 8]}}"}


def load_text(folder, text):
    file = folder / "onnx-parity.yml"
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_project(file)


def one_model(*lines):
    """A config whose model `net` has the given lines, from line 3 on, and the usual keys that they leave out."""
    given = {line.partition(":")[0].lower() for line in lines}
    usual = [f"{key}: {value}" for key, value in MODEL_KEYS.items() if key not in given]
    return "models:\n  net:\n" + "".join(f"    {line}\n" for line in [*lines, *usual])


def specs(project):
    return {name: declared.spec.model_dump() for name, declared in project.models.items()}
