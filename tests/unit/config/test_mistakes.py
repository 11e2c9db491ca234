"""A mistake gives the file, the line, the cause and the remedy."""

import contextlib
import re

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from parity.config.limits import MAX_CONFIG_BYTES
from parity.config.load import spec_from
from parity.config.schema import InputSpec, ModelSpec, OutputRule
from parity.errors import ConfigError, UsageError
from tests.support.configs import STORED, load_text, one_model


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refuse(text):
        with pytest.raises(ConfigError) as raised:
            load_text(tmp_path, text)
        return str(raised.value)

    return refuse


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("factroy: a.py:b", "unknown key `factroy`. Did you mean `factory`?"),
        ("shape: [1]", "it belongs under one of a model's `inputs`"),
        ("inputs: {x: {shape:8}}", "Put a colon and a space"),
        ("providers: [cpu, cdua]", "unknown provider `cdua`. Did you mean `cuda`?"),
        ("providers: [CUDAExecutionProvidr]", "Did you mean `cuda`?"),
        ("providers: []", "`providers` cannot be `[]`: the list is empty"),
        ("providers: [{cuda: {device_id: 0}}, {cuda: {device_id: 1}}]", "two different sets of options"),
        ("providers: [{cuda: fast}]", "expected `key: value` pairs"),
        ("precisions: [fp61]", "unknown precision `fp61`"),
        ("precisions: []", "the list is empty"),
        ("export: torchscrpt", "Did you mean `torchscript`?"),
        ("export: {fp16: dynamo, half: dynamo}", "`fp16` is declared twice"),
        ("export: [dynamo]", "expected one value, but found a list"),
        ("factory: models.net.build", "expected `file.py:callable` or `package.module:callable`"),
        (r'factory: "models\net.py:build"', "use forward slashes or single quotes"),
        (r'factory: "models\unet.py:build"', "use forward slashes or single quotes"),
        ("seed: true", "`seed` cannot be `true`: it should be a valid integer."),
        ("search: often", "`true`, `false` or a number of inputs"),
        ("search: -1", "`true`, `false` or a number of inputs"),
        ("carry: state", "`{output: input}`, or a function"),
        ("steps: 9", "no effect without `carry`"),
        ("inputs: {x: {shape: [2], dtype: int64, allow_nan: true}}", "has no NaN"),
        ("seed: -1", "greater than or equal to 0"),
        ("timeout: 10m", "it should be a valid number"),
        ("outputs: {y: {rtol: .nan}}", "finite"),
        ("outputs: {y: {atol: inf}}", "finite"),
        ("outputs: {task: segmentation}", 'as in `outputs: {"*": {task: …}}`'),
        ("outputs: {rtol: 1e-3}", "`rtol` belongs under an output's name"),
        ("outputs: {y: {task: segmantation}}", "Did you mean `segmentation`?"),
        ("outputs: {*: {task: embedding}}", "Put a glob that starts with * in quotes"),
        ("outputs: {“*”: {task: embedding}}", "curly quotes"),
        ("inputs: {x: {shape: [-1, 8]}}", "Give a dynamic axis a name"),
        ("inputs: {x: {shape: [None, 8]}}", "Give a dynamic axis a name"),
        ("inputs: {x: {shape: [2.5]}}", "neither a size nor the name of an axis"),
        ("inputs: {x: {shape: [2], dtype: flaot32}}", "Did you mean `float32`?"),
        ("inputs: {x: }", "input `x` has no `shape` and no `file`"),
        ("inputs: {x: {shape: [2], range: [1, 1]}}", "which holds no float32"),
        ("inputs: {x: {shape: [2], range: [0.2, 0.8], dtype: long}}", "which holds no int64"),
        ("inputs: {x: {shape: [2], range: [0, 300], dtype: uint8}}", "does not fit uint8"),
        ("inputs: {x: {shape: [2], range: [0, .nan]}}", "finite"),
        ("inputs: {x: {shape: [2], range: 5}}", "exactly two numbers"),
        ("inputs: {x: {shape: [2], mean: 0.5}}", "`mean` has no effect"),
        ("inputs: {x: {file: a.npy, range: [0, 1]}}", "`range` has no effect"),
        ("inputs: {x: {file: a.png, std: [1, 0, 1]}}", "greater than 0"),
        ("inputs: {x: {file: a.png, resize: 99999}}", "the limit of 4 GiB"),
        ("inputs: {x: [100000, 100000, 100000]}", "the limit of 4 GiB"),
        ("dims: {bacth: [2, 1]}", "no input has an axis named `bacth`. Did you mean `batch`?"),
        ("dims: {batch: []}", "the list is empty"),
        ("dims: {batch: [2, -1]}", "greater than or equal to 0"),
        ("samples: net.py:samples", "`samples` stands instead of `inputs`"),
        ("reference: old.onnx", "for a model with no `factory`"),
        ("kwargs: [1]", "expected `key: value` pairs"),
        ("kwargs: {a: 1, a: 2}", "`a` is declared twice"),
        ("kwargs: {a: !!python/object/apply:os.getcwd []}", "tag `python/object/apply:os.getcwd` is not supported"),
        ("kwargs: {a: [1, 2}", "not valid YAML"),
        ("keep_fp32: [a, b", "Close each bracket"),
        ("kwargs: *nowhere", "undefined alias 'nowhere'"),
        ("kwargs: &self {a: *self}", "an anchor contains itself"),
        ("seed:\xa01", "a plain space after the colon"),
        ("seed:1", "a plain space after the colon"),
        ("inputs: {shape: [2, 8], range: [0, 1]}", "`shape` belongs under an input's name"),
        ("inputs: {x: float32}", "neither a size nor the name of an axis"),
        ("seed: \x00", "control character"),
    ],
)
def test_a_mistake_in_a_model(refusal, line, said):
    message = refusal(one_model(line))
    assert message.startswith("onnx-parity.yml:3: ")
    assert said in message


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("", 1, "onnx-parity init"),
        ("seed: 1\nmodels: {}\n", 2, "no model is declared"),
        ("- a\n", 1, "expected `key: value` pairs"),
        ("seed: 1\nmodel: {}\n", 2, "Did you mean `models`?"),
        ("precision: &all [fp16]\n" + one_model(), 1, "Did you mean `precisions`?"),
        ("defaults: {seed: 1}\n" + one_model(), 1, "unknown key `defaults`"),
        ("factory: a.py:b\n", 1, "it belongs under a model"),
        ("providers:\n  - cpu\n  - cuad\n" + one_model(), 3, "Did you mean `cuda`?"),
        ("seed: 1\nSeed: 2\n" + one_model(), 2, "`seed` is declared twice (first on line 1)"),
        (one_model() + "  net: {export: a.onnx}\n", 5, "`net` is declared twice (first on line 2)"),
        (one_model() + "\tseed: 1\n", 5, "does not allow a tab"),
        (one_model() + "\xa0\xa0\xa0\xa0seed: 1\n", 5, "non-breaking"),
        (one_model() + "<<<<<<< HEAD\nseed: 1\n=======\n", 5, "merge conflict"),
        (one_model() + "---\nseed: 1\n", 6, "a second YAML document"),
        (one_model("weights: café.pt").encode("cp1252"), 3, "Save the file as UTF-8"),
        (one_model("inputs:"), 2, "no `inputs` or `samples`"),
        (one_model("factory:"), 2, "no `factory` and no .onnx file"),
        (one_model("factory:", "export: {fp32: a.onnx, fp16: dynamo}"), 4, "`dynamo` needs a PyTorch model"),
        (one_model("factory:", "export: a.onnx", "weights: a.pt"), 5, "`weights` has no effect"),
        (one_model("inputs:", "samples: a.py:b", "dims: {n: 1}"), 5, "`dims` has no effect with `samples`"),
        (one_model("inputs: {x: [n, 1024]}", "dims: {n: [1, 2000000]}"), 3, "[2000000, 1024] is past the limit"),
        ('models: {"a\\nb": {export: a.onnx}}', 1, "cannot be shown"),
        ("a: " + "[" * 600, 1, "nest more than"),
        ("#" * (MAX_CONFIG_BYTES + 1), 1, "the limit is 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_mistake_in_the_file(refusal, text, line, said):
    message = refusal(text)
    assert message.startswith(f"onnx-parity.yml:{line}: ")
    assert said in message


@pytest.mark.parametrize("level", ["[{aliases}]", "{{<<: [{aliases}]}}"])
def test_aliases_cannot_expand_without_end(refusal, level):
    levels = [f"x-{n}: &a{n} " + level.format(aliases=", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    assert "with its aliases expanded" in refusal("\n".join(["x-0: &a0 {a: 1}", *levels]))


def test_a_mistake_from_python_has_no_place():
    with pytest.raises(UsageError, match=r"^unknown key `precision`\. Did you mean `precisions`\?$"):
        spec_from({"precision": "fp16"})


QUICK = settings(
    derandomize=True, max_examples=200, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
WORDS = st.sampled_from(["cpu", "half", "a.onnx", "a.py:b", "name", "options", "1e-3", "", "()", ",", "1x", "²"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)


def section(model):
    return st.dictionaries(st.sampled_from(list(model.model_fields)), VALUES, min_size=1, max_size=2)


MODELS = (
    section(ModelSpec)
    | section(InputSpec).map(lambda keys: {"inputs": {"x": {"shape": [2], **keys}}})
    | section(OutputRule).map(lambda keys: {"outputs": {"y": keys}})
)


def loads_or_names_a_line(folder, text):
    try:
        return bool(load_text(folder, text).models)
    except ConfigError as error:
        return bool(re.search(r"onnx-parity\.yml:[1-9]\d*: \S", str(error)))


@QUICK
@given(keys=MODELS)
def test_any_value_loads_or_names_its_line(tmp_path, keys):
    model = {"factory": "a.py:b", "inputs": {"x": [2]}, **keys}
    assert loads_or_names_a_line(tmp_path, yaml.safe_dump({"models": {"net": model}}))
    with contextlib.suppress(UsageError):
        assert isinstance(spec_from(keys), ModelSpec)


@QUICK
@given(at=st.integers(0, 600), cut=st.integers(0, 5), junk=st.text("\t\n :-[]{}&*!\"'\\#,?|%U1", max_size=3))
def test_any_slip_of_the_hand_loads_or_names_its_line(tmp_path, at, cut, junk):
    text = (STORED / "typical.yml").read_text()
    assert loads_or_names_a_line(tmp_path, text[:at] + junk + text[at + cut :])
