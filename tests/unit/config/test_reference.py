"""The JSON Schema and the reference pages agree with the code."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from scripts.generate_reference import GENERATED
from tests.support.configs import STORED, load_text, one_model

ROOT = Path(__file__).parents[3]
CONFIGS = sorted([*STORED.glob("*.yml"), *ROOT.glob("examples/*/onnx-parity.yml")])
BLOCKS = re.findall(r"```yaml\n([^#].*?)```", (ROOT / "docs/config.md").read_text(encoding="utf-8"), re.DOTALL)


def faults(text):
    schema = json.loads((ROOT / "onnx-parity.schema.json").read_text(encoding="utf-8"))
    jsonschema.Draft202012Validator.check_schema(schema)
    return [error.message for error in jsonschema.Draft202012Validator(schema).iter_errors(yaml.safe_load(text))]


@pytest.mark.parametrize("file", GENERATED)
def test_generated_files_are_current(file):
    assert (ROOT / file).read_text(encoding="utf-8") == GENERATED[file](), "run python scripts/generate_reference.py"


@pytest.mark.parametrize("file", CONFIGS, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_the_schema_accepts_our_configs(file):
    assert faults(file.read_text()) == []


@pytest.mark.parametrize("block", BLOCKS, ids=range(len(BLOCKS)))
def test_the_manuals_configs_load(tmp_path, block):
    text = block if "models:" in block else one_model(*block.splitlines())
    assert load_text(tmp_path, text).models
    assert faults(text) == []


@pytest.mark.parametrize(
    "line",
    [
        "providers: CUDAExecutionProvider",
        "precisions: half",
        "dims: {batch: 2}",
        "inputs: {x: {shape: [], dtype: long}}",
    ],
)
def test_the_schema_accepts_shorthands(line):
    assert faults("x-anchors: {a: 1}\n" + one_model(line)) == []


@pytest.mark.parametrize(
    "line", ["factroy: a.py:b", "providers: [cdua]", "export: dinamo", "export: {fp61: dynamo}", "seed: -1"]
)
def test_the_schema_refuses_mistakes(line):
    assert faults(one_model(line))
