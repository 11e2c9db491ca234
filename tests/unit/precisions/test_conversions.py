import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from onnx_ir import DataType
from onnxruntime.transformers.float16 import convert_np_to_float16

from parity.graph import adopt, files
from parity.precisions import halves
from parity.providers.base import Target
from parity.providers.emulated import EmulatedSession
from parity.providers.ort import CpuSession
from tests.support.runtimes import write_graph

ROOT_OF_SQUARE = "(float[n] x) => (float[n] y) { [square] s = Mul(x, x) [root] y = Sqrt(s) }"
IN_A_BRANCH = """(float[n] x) => (float[n] y) {
    yes = Constant<value = bool {1}>()
    y = If(yes) <
        then_branch = t () => (float[n] a) { [square] s = Mul(x, x) [root] r = Sqrt(s) a = Max(r, x) },
        else_branch = e () => (float[n] b) { b = Neg(x) }
    >
}"""
IN_A_LOOP = """(float[n] x) => (float[n] y) {
    once = Constant<value = int64 {1}>()
    y = Loop(once, "", x) <
        body = b (int64 i, bool go, float[n] v) => (bool on, float[n] w) {
            on = Identity(go) [square] s = Mul(v, v) [root] w = Sqrt(s)
        }
    >
}"""


def converted(folder, text, kind=DataType.FLOAT16, kept=(), **options):
    graph = adopt.adopt(write_graph(folder / "model.onnx", text, **options), folder, {}, folder)
    return files.save(halves.convert(files.load(folder / graph.name), folder, kind, kept), folder)


def run(path, x, session=EmulatedSession):
    with session(path, Target(provider="cpu"), {}) as opened:
        return opened.run({"x": np.array(x, np.float32)})["y"]


def test_the_cpu_provider_hides_an_overflow_that_emulation_shows(tmp_path):
    path = converted(tmp_path, ROOT_OF_SQUARE)
    assert run(path, [300], CpuSession) == 300
    assert run(path, [300]) == np.inf


@pytest.mark.parametrize("text", [ROOT_OF_SQUARE, IN_A_BRANCH, IN_A_LOOP], ids=["plain", "branch", "loop"])
@pytest.mark.parametrize(("kept", "result"), [([], np.inf), (["square"], np.inf), (["square", "root"], 300)], ids=str)
def test_only_keeping_both_nodes_avoids_the_overflow(tmp_path, text, kept, result):
    path = converted(tmp_path, text, kept=kept)
    onnx.checker.check_model(path, full_check=True)
    assert run(path, [300]) == result


def test_bf16_has_the_range_and_not_the_digits(tmp_path):
    path = converted(tmp_path, ROOT_OF_SQUARE, DataType.BFLOAT16)
    assert adopt.native_precision(files.load(path)) == "bf16"
    assert run(path, [300, 257]).tolist() == [300, 256]


def test_a_kept_node_has_its_constant_unrounded_even_if_it_shares_it(tmp_path):
    text = "(float[n] x) => (float[n] y, float[n] z) { [kept] y = Mul(x, c) z = Add(x, c) }"
    path = converted(tmp_path, text, kept=["kept"], weights={"c": np.array([1e6], np.float32)})
    assert run(path, [2]) == 2e6


def test_large_weights_are_converted_on_disk(tmp_path):
    weights = np.random.default_rng(0).normal(size=4096).astype(np.float32)
    path = converted(tmp_path, "(float[n] x) => (float[n] y) { y = Mul(x, w) }", weights={"w": weights})
    (data,) = files.data_files(files.load(path))
    assert (tmp_path / data).stat().st_size == weights.nbytes / 2
    assert np.array_equal(run(path, np.ones(4096)), weights.astype(np.float16))


@given(arrays(np.float32, st.integers(1, 8), elements=st.floats(width=32)))
def test_weights_are_rounded_exactly_as_onnx_runtimes_converter_does(array):
    assert np.array_equal(halves._narrow(array, DataType.FLOAT16), convert_np_to_float16(array), equal_nan=True)


@pytest.mark.parametrize(
    ("size", "kept", "warns"), [(65_536, [], True), (65_535, [], False), (65_536, ["mean"], False)]
)
def test_a_large_fp16_mean_gets_a_warning(tmp_path, size, kept, warns):
    path = converted(tmp_path, "(float[n] x) => (float[1] y) { [mean] y = ReduceMean(x) }", kept=kept)
    session = EmulatedSession(path, Target(provider="emulated"), {})
    assert list(session.run({"x": np.ones(size, np.float32)})) == ["y"]
    assert any("ReduceMean" in warning for warning in session.warnings()) == warns


def test_other_weights_give_another_graph_name(tmp_path):
    text = "(float[n] x) => (float[n] y) { y = Mul(x, w) }"
    names = {converted(tmp_path, text, weights={"w": np.full(4096, value, np.float32)}) for value in (1, 2, 1)}
    assert len(names) == 2


def test_nodes_out_of_order_are_sorted(tmp_path):
    path = converted(tmp_path, "(float[n] x) => (float[n] y) { y = Add(a, b) b = Sqrt(a) a = Abs(x) }")
    onnx.checker.check_model(path)
    assert run(path, [-4]) == 6


def test_a_weight_that_stays_in_fp32_keeps_its_type(tmp_path):
    text = '(float[n] x) => (float[m] y) <float[1] scales> { y = Resize(x, "", scales) }'
    path = converted(tmp_path, text, weights={"scales": np.array([2], np.float32)})
    assert run(path, [1, 2]).tolist() == [1, 1, 2, 2]
