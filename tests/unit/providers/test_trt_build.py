"""Parsing, profiles and building, on the real TensorRT for RTX."""

import numpy as np
import pytest

from parity.providers.base import Refused, Target
from parity.providers.nvidia.trt_build import Network
from tests.support.runtimes import sizes

ENGINE = Target(provider="trt-engine")
RELU = "(float[N, 3] x) => (float[N, 3] y) { y = Relu(x) }"


def test_the_profile_covers_dynamic_inputs_and_the_values_of_shape_inputs(rtx, graph):
    path = graph(
        "(float[N, 4] x, float[4] k, int64[2] to) => (float[A, B] y) "
        "{ a = Mul(x, k) b = Add(a, w) y = Reshape(b, to) }",
        weights={"w": np.float32([1, 2, 3, 4])},
    )
    network = Network(rtx, path)
    to = sizes([2], values=[[4, 2], [2, 2], [4, 3]])
    bounds = network.profile({"x": sizes([1, 4], [2, 4], [3, 4]), "k": sizes([4]), "to": to})
    assert bounds == {"x": ([1, 4], [2, 4], [3, 4]), "to": ([2, 2], [4, 2], [4, 3])}
    assert network.network.get_flag(rtx.trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    assert network.build(bounds, ENGINE)


def test_an_input_that_is_also_an_output_finds_its_sizes(rtx, graph):
    network = Network(rtx, graph("(float[N] x) => (float[N] x, float[N] y) { y = Relu(x) }"))
    assert network.build(network.profile({"x": sizes([0], [2], [5])}), ENGINE)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(float[2, 2] x) => (float y) { a = Relu(x) [volume] y = Det(a) }", r"node `volume` \(Det\).*not supported"),
        ("(float[2] x) => (float[2] y) { a = Relu(x) y = Nonsense(a) }", r"node number 1 \(Nonsense\)"),
        ("(int16[2] x) => (int16[2] y) { y = Add(x, x) }", "refused the graph.*type"),
    ],
)
def test_the_parsers_refusal_names_the_node(rtx, graph, text, words):
    with pytest.raises(Refused, match=words):
        Network(rtx, graph(text))


@pytest.mark.parametrize(
    ("shapes", "words"),
    [({}, "range of input `x`"), ({"x": sizes([2, 4])}, "could not build an engine.*Dimension mismatch for tensor x")],
)
def test_sizes_that_are_missing_or_do_not_fit_are_refused(rtx, graph, shapes, words):
    network = Network(rtx, graph(RELU))
    with pytest.raises(Refused, match=words):
        network.build(network.profile(shapes), ENGINE)


@pytest.mark.parametrize(("precision", "on"), [("fp32", False), ("fp16", False), ("tf32", True)])
def test_tf32_is_on_only_when_asked(rtx, graph, precision, on):
    config = Network(rtx, graph(RELU)).configure(Target(provider="trt-engine", precision=precision))
    assert config.get_flag(rtx.trt.BuilderFlag.TF32) == on


def test_options_reach_the_builder(rtx, graph):
    network = Network(rtx, graph(RELU))
    options = {"trt_builder_optimization_level": "4", "trt_max_workspace_size": "1048576"}
    config = network.configure(Target(provider="trt-engine", options=options))
    assert config.builder_optimization_level == 4
    assert config.get_memory_pool_limit(rtx.trt.MemoryPoolType.WORKSPACE) == 1048576
    assert (
        network.configure(Target(provider="trt-engine", options=options, optimize=False)).builder_optimization_level
        == 0
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_workspace_size": "1"}, "Did you mean `trt_max_workspace_size`"),
        ({"trt_max_workspace_size": "1GB"}, "number of bytes"),
        ({"trt_builder_optimization_level": "9"}, "0 to 5"),
    ],
)
def test_a_wrong_option_is_named(rtx, graph, options, words):
    with pytest.raises(Refused, match=words):
        Network(rtx, graph(RELU)).configure(Target(provider="trt-engine", options=options))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_timings_are_written_and_unreadable_ones_are_replaced(rtx, graph, tmp_path, monkeypatch):
    """TensorRT for RTX has no use for timings, but still has the calls."""
    monkeypatch.setattr(rtx, "name", "tensorrt")
    timings = tmp_path / "timings"
    timings.write_bytes(b"not timings" * 20)
    for _ in range(2):
        assert Network(rtx, graph("(float[2] x) => (float[2] y) { y = Relu(x) }")).build({}, ENGINE, timings)
        assert b"not timings" not in timings.read_bytes()
