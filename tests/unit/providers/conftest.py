import pytest

from parity.providers import cuda, trt_engine
from parity.providers.nvidia import driver, gpus, software
from tests.support.runtimes import tensorrt_folder, write_graph


@pytest.fixture
def graph(tmp_path):
    return lambda text, **settings: write_graph(tmp_path / "model.onnx", text, **settings)


@pytest.fixture
def a_gpu(monkeypatch):
    """Sessions find a GPU, on which no canary has run yet."""
    cuda.prove.cache_clear()
    trt_engine._proven_device.cache_clear()
    monkeypatch.setattr(driver, "query", lambda: driver.Driver(["Fake GPU"], "580.1", 13))
    monkeypatch.setenv(gpus.TF32_OVERRIDE, "set by the user")


@pytest.fixture
def rtx(monkeypatch):
    """The real TensorRT for RTX, which parses and builds with no GPU."""
    from parity.providers.nvidia.trt_build import load_library

    monkeypatch.syspath_prepend(tensorrt_folder("rtx"))
    monkeypatch.setattr(software, "tensorrt_module", lambda: "tensorrt_rtx")
    return load_library()
