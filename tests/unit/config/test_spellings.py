"""Each way of typing or saving a config gives the same result as the clean form."""

import codecs

import pytest

from parity.config.load import load_project, spec_from
from parity.config.schema import Config, InputSpec, ModelSpec, OutputRule
from tests.support.configs import STORED, load_text, one_model, specs

ADDED_SINCE = {"ignore", "mask", "overrides", "search", "allow_nan", "carry", "steps", "metric", "limits", "paths"}
V1 = (STORED / "v1.yml").read_text()


@pytest.fixture
def spec(tmp_path):
    return lambda *lines: load_text(tmp_path, one_model(*lines)).models["net"].spec


def test_the_stored_version_1_config_opens():
    models = load_project(STORED / "v1.yml").models
    unet, encoder, shipped = (declared.spec for declared in models.values())
    assert unet.providers == ["cpu", "cuda", "tensorrt", "trt-engine", "emulated"]
    assert unet.provider_options == {"cuda": {"device_id": "0", "cudnn_conv_algo_search": "HEURISTIC"}}
    assert (unet.seed, unet.opset, unet.timeout, unet.diagnosis_timeout, unet.memory_limit) == (7, 18, 120, 60, 7.5)
    assert (unet.export, unet.pictures, unet.dims) == ({"fp32": "torchscript"}, False, {"batch": [2, 1, 5]})
    assert unet.kwargs == {"classes": 5, "eps": 0.001, "name": "Small", "attention": True}
    assert unet.inputs["image"] == InputSpec(shape=["batch", 3, 512, 512], dtype="float32", range=(0, 1))
    assert unet.inputs["photo"].resize == (224, 320)
    assert unet.outputs["mask"] == OutputRule(task="segmentation", rtol=1e-3, atol=1e-5)
    assert (unet.keep_fp32, encoder.keep_fp32) == (["encoder.blocks.0.*.se"], ["head"])
    assert encoder.export == {"fp32": "dynamo", "int8": "tools/quantize.py:write"}
    assert (encoder.providers, encoder.precisions) == (["cpu"], ["fp32", "int8"])
    assert (shipped.factory, shipped.source("fp32"), shipped.reference) == (None, "dist/new.onnx", "dist/old.onnx")


@pytest.mark.parametrize("section", [Config, ModelSpec, InputSpec, OutputRule])
def test_the_stored_config_has_every_released_key(section):
    assert {key for key in section.model_fields if f"{key}:" not in V1} <= ADDED_SINCE


@pytest.mark.parametrize(
    "saved",
    [
        V1.encode("utf-8-sig"),
        V1.encode("utf-16"),
        codecs.BOM_UTF16_BE + V1.encode("utf-16-be"),
        V1.replace("\n", "\r\n").encode(),
        V1.replace("\n", "\r").encode(),
        f"# café\n{V1}".encode("cp1252"),
        f"---\n{V1}---\n".encode(),
        f"$schema: ./onnx-parity.schema.json\n{V1}".encode(),
    ],
    ids=["bom", "utf-16", "utf-16-be", "crlf", "cr", "cp1252-comment", "markers", "schema-key"],
)
def test_ways_of_saving(tmp_path, saved):
    assert specs(load_text(tmp_path, saved)) == specs(load_text(tmp_path, V1))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("PROVIDERS: [CPU, Cuda]", "providers: [cpu, cuda]"),
        ("providers: [CUDAExecutionProvider, TensorrtExecutionProvider]", "providers: [cuda, tensorrt]"),
        ("providers: cpu", "providers: [cpu]"),
        ("providers: cpu, cuda", "providers: [cpu, cuda]"),
        ("providers: cpu cuda", "providers: [cpu, cuda]"),
        ("providers: [cpu, cuda, CPUExecutionProvider]", "providers: [cpu, cuda]"),
        ("precisions: [half, Float32, float16]", "precisions: [fp16, fp32]"),
        ("precisions: 'fp16,bf16,'", "precisions: [fp16, bf16]"),
        ("export: TorchScript", "export: {fp32: torchscript}"),
        ("export: {Half: dynamo, int8: }", "export: {fp16: dynamo}"),
        (r"export: .\tools\Export.py:Write", "export: {fp32: tools/Export.py:Write}"),
        (r"factory: models\net.py:build", "factory: models/net.py:build"),
        (r"weights: 'a\\b\net.pt'", "weights: a/b/net.pt"),
        ("Keep-FP32: head", "keep_fp32: [head]"),
        ("keep_fp32: head, blocks.[0,1].se, head", "keep_fp32: [head, 'blocks.[0,1].se']"),
        ("keep_fp32: [1.10, 0]", "keep_fp32: ['1.10', '0']"),
        ("outputs: {0: {RTOL: 1e-3, Task: Embedding}}", "outputs: {'0': {rtol: 0.001, task: embedding}}"),
        ("outputs: {y: {atol: '1E-5', rtol: }}", "outputs: {y: {atol: 0.00001}}"),
        ("outputs: {y: }", "outputs: {y: {}}"),
        ("inputs: {x: [2, 8]}", "inputs: {x: {shape: [2, 8]}}"),
        ("inputs: {x: 1x3x8x8}", "inputs: {x: {shape: [1, 3, 8, 8]}}"),
        ("inputs: {x: {shape: '(max_len, 8)'}}", "inputs: {x: {shape: [max_len, 8]}}"),
        ("inputs: {x: {shape: index}}", "inputs: {x: {shape: [index]}}"),
        ("inputs: {x: {shape: ['2', 8.0]}}", "inputs: {x: {shape: [2, 8]}}"),
        ("inputs: {x: {shape: 8, range: '-1, 1e1'}}", "inputs: {x: {shape: [8], range: [-1, 10]}}"),
        ("inputs: {x: frog.npy}", "inputs: {x: {file: frog.npy}}"),
        ("inputs: {x: {file: a.png, resize: 8, std: .5}}", "inputs: {x: {file: a.png, resize: [8, 8], std: [0.5]}}"),
        ("dims: {batch: 2}", "dims: {batch: [2]}"),
        ("dims: {batch: '2, 1'}", "dims: {batch: [2, 1]}"),
        ("timeout: 1e2", "timeout: 100"),
        ("pictures: OFF", "pictures: false"),
        ("seed: '010'", "seed: 10"),
    ],
)
def test_ways_of_typing(spec, typed, clean):
    assert spec(typed) == spec(clean) != spec()


@pytest.mark.parametrize("key", sorted(set(ModelSpec.model_fields) - {"factory", "inputs"}))
def test_an_empty_value_is_a_key_left_out(spec, key):
    assert spec(f"{key}:") == spec(f"{key}: ''") == spec()


@pytest.mark.parametrize(
    ("typed", "dtype"),
    [
        ("half", "float16"),
        ("Long", "int64"),
        ("torch.float32", "float32"),
        ("torch.int", "int32"),
        ("int", "int64"),
        ("np.uint8", "uint8"),
        ("double", "float64"),
    ],
)
def test_dtypes(spec, typed, dtype):
    assert spec(f"inputs: {{x: {{shape: [2], dtype: {typed}}}}}").inputs["x"].dtype == dtype


@pytest.mark.parametrize(
    "lines",
    [
        ["providers: [cpu, {cuda: {device_id: 1, prefer_nhwc: true}}]"],
        ["providers:", "- cpu:", "- CUDA:", "    Device_ID: '1'", "    prefer_nhwc: 1"],
        ["providers: [{name: cpu}, {name: cuda, options: {device_id: 1, prefer_nhwc: yes}}]"],
        ["providers: [cpu, {Provider: cuda, device_id: 1, prefer_nhwc: true}]"],
        ["providers: [cpu, [CUDAExecutionProvider, {device_id: 1, prefer_nhwc: true}]]"],
        ["providers: {cpu: , cuda: {options: {device_id: 1, prefer_nhwc: true}}}"],
        ["providers: [cpu, cuda]", "provider_options: {CUDAExecutionProvider: {device_id: 1, prefer_nhwc: true}}"],
    ],
)
def test_provider_options(spec, lines):
    loaded = spec(*lines)
    assert loaded.providers == ["cpu", "cuda"]
    assert loaded.provider_options == {"cuda": {"device_id": "1", "prefer_nhwc": "1"}}


def test_a_model_keeps_the_top_level_options_of_other_providers(tmp_path):
    text = "providers: [{cuda: {device_id: 1}}]\n" + one_model("providers: [cuda, {tensorrt: {device_id: 2}}]")
    options = load_text(tmp_path, text).models["net"].spec.provider_options
    assert options == {"cuda": {"device_id": "1"}, "tensorrt": {"device_id": "2"}}


def test_the_users_own_names_keep_their_spelling(tmp_path):
    model = "{factory: N.py:Build, inputs: {Pixel-Values: [N, on]}, dims: {on: 2}, outputs: {Mask: {}}}"
    models = load_text(
        tmp_path, "".join(["models:\n", *(f"  {n}: {model}\n" for n in ["on", "1.50", "A", "a"])])
    ).models
    assert list(models) == ["on", "1.50", "A", "a"]
    loaded = models["on"].spec
    assert (loaded.factory, loaded.dims, list(loaded.outputs)) == ("N.py:Build", {"on": [2]}, ["Mask"])
    assert loaded.inputs["Pixel-Values"].shape == ["N", "on"]


def test_kwargs_reach_the_factory_as_meant(spec):
    kwargs = spec(
        "kwargs:",
        "  {Eps: 1e-3, text: '1e-3', sizes: [1E2, 010], bias: no, norm: null, reduction: none, path: a\\b,",
        "   day: 2024-01-01, ratio: 16:9, build: 50_2, many: 30_000, labels: {0: cat}, on: !!str 5}",
    ).kwargs
    assert kwargs == {
        "Eps": 0.001,
        "text": "1e-3",
        "sizes": [100.0, 10],
        "bias": False,
        "norm": None,
        "reduction": "none",
        "path": "a\\b",
        "day": "2024-01-01",
        "ratio": "16:9",
        "build": "50_2",
        "many": 30000,
        "labels": {0: "cat"},
        "on": "5",
    }


def test_anchors_and_merge_keys(tmp_path):
    text = """\
x-common: &common {factory: net.py:build, seed: 1, opset: 17}
.small: &small {inputs: {x: [2, 8]}, seed: 2}
models:
  first: &first
    opset: 18
    <<: [*common, *small]
  second: *first
"""
    models = load_text(tmp_path, text).models
    for declared in models.values():
        assert (declared.spec.seed, declared.spec.opset, declared.spec.inputs["x"].shape) == (1, 18, [2, 8])
    assert [models["second"].places[key][-2:] for key in ("", "inputs.x.shape")] == [":7", ":2"]


@pytest.mark.parametrize("holder", ["defaults: &base {seed: 3}", "shared:\n  one: &base\n    seed: 3"])
def test_any_top_level_key_can_hold_anchors(tmp_path, holder):
    assert load_text(tmp_path, f"{holder}\n" + one_model("<<: *base")).models["net"].spec.seed == 3


def test_an_onnx_file_supplies_the_shapes_that_are_left_out(spec):
    loaded = spec("factory:", "export: a.onnx", "inputs: {x: {range: [0, 255]}}", "dims: {N: [2, 1]}")
    assert (loaded.inputs, loaded.dims) == ({"x": InputSpec(range=(0, 255))}, {"N": [2, 1]})


def test_python_values_get_the_same_leniency(spec):
    given = spec_from({"Providers": "CPU", "precisions": {"half"}, "dims": {"n": range(1, 3)}, "opset": None})
    assert given == ModelSpec(providers=["cpu"], precisions=["fp16"], dims={"n": [1, 2]})
    assert spec_from({"outputs": {0: {"rtol": "1e-3"}}}).outputs == {"0": OutputRule(rtol=0.001)}


def test_infinite_kwargs_stay_apart_when_serialised(tmp_path):
    loaded = [load_text(tmp_path, one_model(f"kwargs: {{fill: {value}}}")) for value in (".inf", "-.inf", "null")]
    assert len({project.models["net"].model_dump_json() for project in loaded}) == 3
    assert len({project.models["net"].spec.model_dump_json() for project in loaded}) == 3


@pytest.mark.parametrize(("typed", "meant"), [("no", False), ('"false"', False), ("Yes", True), ("1", 1), ('"40"', 40)])
def test_search_as_a_switch_or_a_count(spec, typed, meant):
    assert repr(spec(f"search: {typed}").search) == repr(meant)
