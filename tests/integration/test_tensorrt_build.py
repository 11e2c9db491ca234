"""An EfficientNet U-Net's graphs, as `check` makes them, parsed, profiled and built by the real TensorRT for RTX."""

import json
import subprocess
import sys

import numpy as np
import pytest

from parity.graph import files
from parity.precisions import integers
from parity.precisions.convert import Conversion
from parity.providers.base import Target
from parity.providers.nvidia.trt_build import Library, Network
from tests.support.runtimes import sizes, tensorrt_folder
from tests.support.tools import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def library():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tensorrt_folder("rtx"))
        return Library("tensorrt_rtx")


@pytest.fixture(scope="module")
def graphs(library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unet")
    model = {
        "factory": f"{ROOT / 'tests/cases/real/models.py'}:unet",
        "kwargs": {"encoder": "timm-efficientnet-b0", "classes": 2, "size": 64},
        "inputs": {"x": {"shape": ["batch", 3, 64, 64]}},
    }
    config = {"providers": ["cpu", "emulated"], "precisions": ["fp32", "fp16", "bf16"], "models": {"unet": model}}
    (folder / "onnx-parity.yml").write_text(json.dumps(config))
    flags = ["--keep-graphs", "--no-cache", "--no-diagnose", "--fail-on", "never"]
    subprocess.run([sys.executable, "-m", "parity", "check", *flags], cwd=folder, check=True)
    return folder / "parity-report" / "graphs" / "unet"


@pytest.mark.parametrize(
    ("precision", "file", "computes_in"),
    [("fp32", "fp32", "FLOAT"), ("tf32", "fp32", "FLOAT"), ("fp16", "fp16", "HALF"), ("bf16", "bf16", "BF16")],
)
def test_the_unet_builds_in_its_own_type(library, graphs, precision, file, computes_in):
    network = Network(library, graphs / f"{file}.onnx")
    layers = [layer for layer in network.network if layer.type == library.trt.LayerType.CONVOLUTION]
    assert len(layers) > 80
    assert {layer.get_output(0).dtype.name for layer in layers} == {computes_in}
    bounds = network.profile({"x": sizes([1, 3, 64, 64], [2, 3, 64, 64], [5, 3, 64, 64])})
    assert list(bounds) == ["x"]
    weights = sum(path.stat().st_size for path in graphs.glob(f"{file}.*"))
    assert len(network.build(bounds, Target(provider="trt-engine", precision=precision))) > weights / 2


def test_the_unet_builds_in_symmetric_int8(library, graphs):
    feeds = [{"x": np.random.default_rng(0).standard_normal((2, 3, 64, 64), np.float32)}]
    network = Network(
        library, files.save(integers.to_int8(Conversion(graphs / "fp32.onnx", (), feeds, symmetric=True)), graphs)
    )
    assert any(layer.type == library.trt.LayerType.QUANTIZE for layer in network.network)
    bounds = network.profile({"x": sizes([1, 3, 64, 64], [2, 3, 64, 64])})
    assert network.build(bounds, Target(provider="trt-engine", precision="int8"))
