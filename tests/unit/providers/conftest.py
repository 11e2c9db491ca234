import pytest

from parity.providers import driver, installed, machine
from tests.support.runtimes import tensorrt_folder, write_graph


@pytest.fixture
def graph(tmp_path):
    return lambda text, **settings: write_graph(tmp_path / "model.onnx", text, **settings)


@pytest.fixture
def a_gpu(monkeypatch):
    """Sessions find a GPU, and all the software for it."""
    monkeypatch.setattr(driver, "query", lambda: driver.Driver(["Fake GPU"], "580.1", 13))
    monkeypatch.setattr(machine, "missing_software", lambda *_: None)
    monkeypatch.setenv(machine.TF32_OVERRIDE, "set by the user")


@pytest.fixture
def rtx(monkeypatch):
    """The real TensorRT for RTX, which parses and builds with no GPU."""
    from parity.providers.trt_build import load_library

    monkeypatch.syspath_prepend(tensorrt_folder("rtx"))
    monkeypatch.setattr(installed, "tensorrt_module", lambda: "tensorrt_rtx")
    return load_library()
