import ml_dtypes
import numpy as np
import pytest

from parity.providers import ort
from parity.providers.base import Refused, Target

CPU = Target(provider="cpu")


def read_only(array):
    array.flags.writeable = False
    return array


LAYOUTS = {
    "plain": lambda grid: grid,
    "transposed": lambda grid: grid.T,
    "reversed": lambda grid: grid[::-1, ::2],
    "broadcast": lambda grid: np.broadcast_to(grid[0], (2, 4)),
    "read-only": read_only,
    "empty": lambda grid: grid[:0],
    "0-d": lambda grid: grid[1, 1, ...],
    "scalar": lambda grid: grid[1, 1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("kind", "dtype", "code", "returned"),
    [
        ("float", np.float32, 1, np.float32),
        ("float16", np.float16, 10, np.float16),
        ("bfloat16", ml_dtypes.bfloat16, 16, np.float32),
    ],
)
def test_any_layout_of_any_float_goes_in_and_comes_out(graph, layout, kind, dtype, code, returned):
    path = graph(f"({kind}[] x) => ({kind}[] y) {{ wide = Cast<to=1>(x) n = Neg(wide) y = Cast<to={code}>(n) }}")
    feed = LAYOUTS[layout](np.arange(12).reshape(3, 4).astype(dtype))
    with ort.CpuSession(path, CPU, {}) as session:
        np.testing.assert_array_equal(session.run({"x": feed})["y"], -np.asarray(feed, returned), strict=True)


def test_outputs_keep_the_graphs_order_with_a_sequence_beside_bfloat16(graph):
    path = graph(
        "(float[2] x) => (float[2] z, seq(float[2]) s, bfloat16[2] b) "
        "{ z = Neg(x) s = SequenceConstruct(x, z) b = Cast<to=16>(x) }"
    )
    outputs = ort.CpuSession(path, CPU, {}).run({"x": np.float32([1, 1.001])})
    assert list(outputs) == ["z", "s.0", "s.1", "b"]
    assert outputs["b"].tolist() == [1, 1]
    np.testing.assert_array_equal(outputs["s.1"], np.float32([-1, -1.001]))


def test_side_files_are_read_and_the_proof_counts_nodes(graph):
    path = graph("(float[2] x) => (float[2] y) { a = Mul(x, w) y = Sin(a) }", weights={"w": np.float32([2, 3])})
    session = ort.CpuSession(path, CPU, {})
    np.testing.assert_allclose(session.run({"x": np.float32([1, 1])})["y"], np.sin([2, 3]), rtol=1e-5)
    assert (session.proof.runtime, session.proof.nodes) == (ort.CPU, {ort.CPU: 2})


def test_a_graph_that_does_not_load_is_refused_without_its_folder(graph, tmp_path):
    path = graph("(float[2] x, int64[2] n) => (float[2] y) { [mixed] y = Add(x, n) }")
    with pytest.raises(Refused, match="mixed") as refusal:
        ort.CpuSession(path, CPU, {})
    assert str(tmp_path) not in str(refusal.value)


def test_a_node_with_no_kernel_for_its_type_is_named(graph):
    path = graph("(bfloat16[1, 1, 4] x) => (bfloat16[1, 1, 3] y) { [pool] y = MaxPool<kernel_shape=[2]>(x) }", opset=22)
    with pytest.raises(Refused, match=r"`pool` \(MaxPool\) has no kernel"):
        ort.CpuSession(path, CPU, {})


def test_a_failed_run_names_the_node_and_no_cpp_signature(graph):
    path = graph("(float[N] x) => (float[4] y) { s = Constant<value=int64[1]{4}>() [baked] y = Reshape(x, s) }")
    with pytest.raises(Refused, match=r"baked.*cannot be reshaped") as refusal:
        ort.CpuSession(path, CPU, {}).run({"x": np.ones(3, np.float32)})
    assert "onnxruntime::" not in str(refusal.value)


def test_a_cuda_error_loses_the_runners_host_name():
    recorded = (
        "/onnxruntime_src/onnxruntime/core/providers/cuda/cuda_call.cc:146 std::conditional_t<THRW, void, "
        "onnxruntime::common::Status> onnxruntime::CudaCall(ERRTYPE, const char*, int) [with ERRTYPE = cudaError; "
        "bool THRW = true] CUDA failure 36: API call is not supported in the installed CUDA driver ; GPU=-1 ; "
        "hostname=runner-7 ; file=/onnxruntime_src/cuda_execution_provider.cc ; line=390 ; expr=cudaSetDevice(0); "
    )
    expected = "CUDA failure 36: API call is not supported in the installed CUDA driver."
    assert ort._plain(RuntimeError(recorded)) == expected
