from pathlib import Path

import numpy as np
import pytest

from parity.providers import ort
from parity.providers.base import Target
from parity.providers.passes import REWRITE_RULES
from parity.providers.runtime import Runtime

CPU = Target(provider="cpu")
applied_passes = ort.CpuSession.applied_passes
FOURTH_POWER_NORM = """(float[2, 4] x) => (float[2, 4] y) {
    four = Constant<value=float{4}>()  epsilon = Constant<value=float{0.00001}>()
    gain = Constant<value=float[4]{1, 2, 3, 4}>()  shift = Constant<value=float[4]{4, 3, 2, 2}>()
    mean = ReduceMean<axes=[-1]>(x)  centred = Sub(x, mean)  power = Pow(centred, four)
    moment = ReduceMean<axes=[-1]>(power)  padded = Add(moment, epsilon)  spread = Sqrt(padded)
    unit = Div(centred, spread)  scaled = Mul(unit, gain)  y = Add(scaled, shift)
}"""


def test_fusions_come_first_and_disabling_them_restores_the_graph_as_written(graph):
    path = graph(FOURTH_POWER_NORM, opset=17)
    feeds = {"x": np.float32([[1, 5, 2, 9], [0, 3, 8, 1]])}
    assert applied_passes(path, CPU)[0] == "LayerNormFusionL1"
    # With the first level's fusion off, the second level's gets its turn.
    first_off = Target(provider="cpu", disabled_optimizers=["LayerNormFusionL1"])
    assert "LayerNormFusionL1" not in applied_passes(path, first_off)
    all_off = Target(provider="cpu", disabled_optimizers=["LayerNormFusionL1", *applied_passes(path, first_off)])
    as_written = ort.CpuSession(path, Target(provider="cpu", optimize=False), {}).run(feeds)["y"]
    np.testing.assert_allclose(ort.CpuSession(path, all_off, {}).run(feeds)["y"], as_written, rtol=1e-5)


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("EliminateIdentity", "a = Sin(x) b = Identity(a) y = Cos(b)"),
        ("FuseReluClip", "low = Constant<value=float{-1}>() a = Relu(x) y = Clip(a, low)"),
        ("DivMulFusion", "one = Constant<value=float{1}>() s = Sin(x) a = Div(one, x) b = Mul(a, s) y = Cos(b)"),
        ("NotWhereFusion", "s = Sin(x) c = Less(x, s) n = Not(c) y = Where(n, x, s)"),
        (
            "Pad_Fusion",
            "p = Constant<value=int64[6]{0, 0, 1, 0, 0, 1}>() a = Pad(x, p) y = AveragePool<kernel_shape=[3]>(a)",
        ),
    ],
)
def test_a_rule_that_fired_is_listed_under_the_name_that_turns_it_off(graph, rule, body):
    path = graph(f"(float[1, 1, 4] x) => (float[1, 1, 4] y) {{ {body} }}")
    names = applied_passes(path, CPU)
    assert names.index(rule) < names.index("Level1_RuleBasedTransformer")
    assert "ConvBNFusion" not in names
    assert "Level1_RuleBasedTransformer" not in applied_passes(path, Target(provider="cpu", disabled_optimizers=[rule]))


def test_onnx_runtime_knows_every_rule_by_that_name():
    binary = next(Path(ort.onnxruntime.__file__).parent.glob("capi/onnxruntime_pybind11_state*")).read_bytes()
    assert [rule for rules in REWRITE_RULES.values() for rule in rules if f"{rule}\0".encode() not in binary] == []


def test_passes_that_cannot_be_turned_off_are_left_out(graph):
    path = graph("(float16[4] x) => (float16[4] y) { a = Sin(x) y = Cos(a) }")
    assert applied_passes(path, CPU) == []


@pytest.mark.parametrize("target", [Target(provider="trt-engine"), Target(provider="cpu", optimize=False)])
def test_no_passes_where_none_run(graph, target):
    assert Runtime.of(target).session.applied_passes(graph(FOURTH_POWER_NORM, opset=17), target) == []
