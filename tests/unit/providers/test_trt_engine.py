"""The native session, on a stand-in that keeps TensorRT's calling rules and computes on the CPU through raw addresses.

Graphs are parsed by the real library. What a real engine computes is for the tests marked `gpu`.
"""

import ctypes
import json
import math
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import onnx
import pytest

from parity.providers import ort, trt_engine
from parity.providers.base import Refused, Target, Unavailable
from parity.providers.nvidia import driver
from parity.providers.nvidia.trt_build import Network
from parity.providers.trt_engine import EngineSession
from tests.support.runtimes import sizes

ENGINE = Target(provider="trt-engine")


class StandIn:
    """An engine and its execution context in one."""

    def __init__(self, trt, plan):
        path, self.bounds = json.loads(plan)
        self.trt, self.model = trt, onnx.load(path).graph
        self.session = ort.CpuSession(Path(path), Target(provider="cpu"), {})
        self.values = {value.name: value for value in [*self.model.input, *self.model.output]}
        self.num_io_tensors = len(self.values)
        self.shapes, self.addresses, self.allocators = {}, {}, {}

    def create_execution_context(self):
        return self

    def get_tensor_name(self, index):
        return list(self.values)[index]

    def get_tensor_mode(self, name):
        return self.trt.TensorIOMode.INPUT if self.values[name] in self.model.input else self.trt.TensorIOMode.OUTPUT

    def get_tensor_location(self, name):
        return self.trt.TensorLocation.DEVICE

    def get_tensor_dtype(self, name):
        kind = onnx.helper.tensor_dtype_to_np_dtype(self.values[name].type.tensor_type.elem_type).name
        return getattr(self.trt, kind.replace("float64", "float32"))

    def dtype(self, name):
        kind = self.get_tensor_dtype(name)
        return np.dtype(ml_dtypes.bfloat16 if kind == self.trt.bfloat16 else self.trt.nptype(kind))

    def set_input_shape(self, name, shape):
        self.shapes[name] = shape
        least, _, most = self.bounds.get(name, [shape] * 3)
        return all(low <= size <= high for low, size, high in zip(least, shape, most, strict=True))

    def set_tensor_address(self, name, address):
        self.addresses[name] = address
        return address != 0

    def set_output_allocator(self, name, allocator):
        self.allocators[name] = allocator
        return isinstance(allocator, self.trt.IOutputAllocator)

    def get_tensor_shape(self, name):
        dims = self.values[name].type.tensor_type.shape.dim
        shape = self.compute()[name].shape
        return self.trt.Dims([-1 if dim.dim_param == "found" else size for dim, size in zip(dims, shape, strict=True)])

    def compute(self):
        feeds = {}
        for value in self.model.input:
            shape, dtype = self.shapes[value.name], self.dtype(value.name)
            content = ctypes.string_at(self.addresses[value.name], math.prod(shape) * dtype.itemsize)
            declared = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            feeds[value.name] = np.frombuffer(content, dtype).reshape(shape).astype(declared)
        return self.session.run(feeds)

    def execute(self):
        for name, result in self.compute().items():
            content = result.astype(self.dtype(name)).tobytes()
            if allocator := self.allocators.get(name):
                self.addresses[name] = allocator.reallocate_output(name, 0, len(content) + 64, 256)
                allocator.notify_shape(name, self.trt.Dims(result.shape))
            ctypes.memmove(self.addresses[name], content, len(content))
        return True


@pytest.fixture
def builds(rtx, a_gpu, monkeypatch):
    """The profile of each engine built for the test's graph."""
    built = []

    class Recorded(Network):
        def __init__(self, library, graph):
            super().__init__(library, graph)
            self.graph = graph

        def build(self, bounds, target, timings=None):
            if self.graph.name != "canary.onnx":
                built.append(bounds)
            if "mask" in bounds and bounds["past"][0][0] + bounds["new"][0][0] != bounds["mask"][0][0]:
                raise Refused("Profile kMIN values are not self-consistent.")
            return json.dumps([str(self.graph), bounds]).encode()

    runtime = SimpleNamespace(deserialize_cuda_engine=lambda plan: StandIn(rtx.trt, plan))
    monkeypatch.setattr(rtx.trt, "Runtime", lambda logger: runtime)
    monkeypatch.setattr(trt_engine, "Network", Recorded)
    monkeypatch.setattr(trt_engine, "Device", lambda: SimpleNamespace(name="cpu", execute=StandIn.execute))
    return built


@pytest.mark.parametrize(
    ("kind", "dtype", "returned"),
    [
        ("float", np.float32, np.float32),
        ("double", np.float64, np.float64),
        ("float16", np.float16, np.float16),
        ("bfloat16", ml_dtypes.bfloat16, np.float32),
        ("int64", np.int64, np.int64),
        ("bool", np.bool_, np.bool_),
    ],
)
def test_every_type_size_and_layout_goes_through_one_engine(builds, graph, kind, dtype, returned):
    path = graph(f"({kind}[N, 3] x, {kind} s) => ({kind}[3, N] y, {kind} t) {{ y = Transpose(x) t = Identity(s) }}")
    grid = np.arange(15).reshape(3, 5).astype(dtype)
    grid.flags.writeable = False
    with EngineSession(path, ENGINE, {"x": sizes([0, 3], [2, 3], [5, 3])}) as session:
        for feed in (grid.T, grid.T[:0], grid.T[::-2]):
            outputs = session.run({"x": feed, "s": grid[1, 1, ...]})
            np.testing.assert_array_equal(outputs["y"], feed.T.astype(returned), strict=True)
            np.testing.assert_array_equal(outputs["t"], grid[1, 1, ...].astype(returned), strict=True)
        with pytest.raises(Refused, match=r"shape \[6, 3\] for input `x`"):
            session.run({"x": np.ones((6, 3), dtype), "s": grid[1, 1, ...]})
    assert len(builds) == 1
    assert (session.proof.runtime, session.proof.nodes) == ("tensorrt_rtx", {"tensorrt_rtx": 2})


def test_an_output_whose_size_depends_on_the_data(builds, graph):
    path = graph("(float[N] x) => (float[found] y) { y = Relu(x) }")  # The stand-in withholds a size named `found`.
    with EngineSession(path, ENGINE, {"x": sizes([0], [3], [500])}) as session:
        results = [session.run({"x": np.arange(count, dtype=np.float32)})["y"] for count in (3, 0, 500, 2)]
    assert [result.tolist() for result in results] == [list(range(count)) for count in (3, 0, 500, 2)]


def test_an_output_that_the_engine_never_wrote_is_nan(builds, graph):
    with EngineSession(graph("(float[2] x) => (float[2] y) { y = Neg(x) }"), ENGINE, {}) as session:
        session.run({"x": np.ones(2, np.float32)})
        session._device.execute = lambda context: True
        assert np.isnan(session.run({"x": np.ones(2, np.float32)})["y"]).all()


def test_axes_that_depend_on_each_other_get_an_engine_for_each_shape(builds, graph):
    path = graph(
        "(float[A] past, float[B] new, float[C] mask) => (float[C] y) "
        "{ a = Concat<axis=0>(past, new) y = Add(a, mask) }"
    )
    shapes = {"past": sizes([2], [2], [5]), "new": sizes([2], [5], [5]), "mask": sizes([7])}
    with EngineSession(path, ENGINE, shapes) as session:
        for past in (2, 2, 5):
            feeds = {"past": np.ones(past), "new": np.ones(7 - past), "mask": np.ones(7)}
            assert session.run(feeds)["y"].tolist() == [2] * 7
        assert "an engine of its own" in session.warnings()[0]
    assert [bounds["past"][2] for bounds in builds] == [[5], [2], [5]]


def test_an_engine_is_built_once_for_the_same_weights(builds, graph, tmp_path):
    def builds_after(weight):
        path = graph("(float[2] x) => (float[2] y) { y = Mul(x, w) }", weights={"w": np.float32([weight, 2])})
        EngineSession(path, Target(provider="trt-engine", engine_cache=tmp_path / "cache"), {}).close()
        return len(builds)

    assert [builds_after(weight) for weight in (3, 3, 4)] == [1, 1, 2]


def test_the_real_library_with_no_gpu_to_run_on_is_unavailable(rtx, graph, monkeypatch, request):
    if driver.query().devices:
        pytest.skip("needs a machine with no GPU")
    request.getfixturevalue("a_gpu")
    monkeypatch.setattr(trt_engine, "Device", lambda: SimpleNamespace(name="cpu"))
    with pytest.raises(Unavailable, match=r"tensorrt_rtx .* cannot run a tiny model here.*could not load the engine"):
        EngineSession(graph("(float[2] x) => (float[2] y) { y = Neg(x) }"), ENGINE, {})


def test_the_reproducers_script_builds_an_engine_with_the_cells_options(rtx, graph):
    target = Target(provider="trt-engine", options={"trt_builder_optimization_level": "1", "device_id": "0"})
    path = graph("(float[2] x) => (float[2] y) { y = Sin(x) }")
    names = {"model": str(path)}
    exec(EngineSession.script(path, target), names)
    assert (names["config"].builder_optimization_level, names["plan"].nbytes > 0) == (1, True)
    assert not names["config"].get_flag(rtx.trt.BuilderFlag.TF32)
