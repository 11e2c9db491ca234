"""The real OpenVINO, on whichever CPU this is."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

from parity.providers.base import LacksPrecision, Refused, Target, Unavailable
from tests.support.runtimes import require_provider

PRODUCT = "({0}[N, 64] x, {0}[64, 64] w) => ({0}[N, 64] y) {{ y = MatMul(x, w) }}"
HALVES = {"fp16": ("float16", np.float16), "bf16": ("bfloat16", ml_dtypes.bfloat16)}


@pytest.fixture
def module():
    require_provider("openvino")
    from parity.providers import openvino

    return openvino


@pytest.fixture
def session(module, graph):
    def load(text, precision="fp32", **options):
        return module.OpenVinoSession(
            graph(text), Target(provider="openvino", precision=precision, options=options), {}
        )

    return load


@pytest.fixture
def prefers_bf16(module, monkeypatch):
    real = module._property
    bf16 = module.openvino.Type.bf16
    monkeypatch.setattr(module, "_property", lambda device, name: bf16 if name == module.HINT else real(device, name))


def test_no_telemetry_is_loaded(module):
    script = (
        "import sys, parity.providers.openvino; print([n for n, m in sys.modules.items() if m and 'telemetry' in n])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({}, "computes fp32 layers in bf16"),
        ({"inference_precision_hint": "FP32"}, None),
        ({"execution_mode_hint": "ACCURACY"}, None),
        ({"inference_precision_hint": "bf16"}, "was not used"),
    ],
)
def test_fp32_runs_in_fp32_and_warns_if_the_users_code_would_not(session, prefers_bf16, options, warning):
    loaded = session(PRODUCT.format("float"), **options)
    x, w = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    np.testing.assert_allclose(loaded.run({"x": x, "w": w})["y"], x @ w, atol=1e-4)
    assert loaded.proof.types == {"fp32": 1}
    assert [warning in each for each in loaded.warnings()] == [True] * bool(warning)


@pytest.mark.parametrize("precision", HALVES)
def test_a_half_precision_runs_as_itself_or_not_at_all_whatever_the_device_claims(
    session, module, monkeypatch, precision
):
    monkeypatch.setattr(module, "_proven_device", lambda target: "CPU")
    kind, dtype = HALVES[precision]
    if precision.upper() not in module._property("CPU", "OPTIMIZATION_CAPABILITIES"):
        with pytest.raises(LacksPrecision, match="would compute"):
            session(PRODUCT.format(kind), precision)
    else:
        loaded = session(PRODUCT.format(kind), precision)
        assert loaded.proof.types == {precision: 1}
        assert (loaded.run({"x": np.ones((2, 64), dtype), "w": np.ones((64, 64), dtype)})["y"] == 64).all()


def test_names_survive_ports_that_share_them_and_inputs_that_are_dropped(session):
    loaded = session(
        "(float[N] x, float unused, int64 n) => (float[N] same, float[N] z, float[N] y, int64 m) "
        "{ same = Identity(x) y = Neg(x) z = Identity(y) m = Add(n, n) }"
    )
    outputs = loaded.run({"x": np.float32([1, 2]), "unused": np.float32(0), "n": np.array(3)})
    assert {name: each.tolist() for name, each in outputs.items()} == {
        "same": [1, 2],
        "z": [-1, -2],
        "y": [-1, -2],
        "m": 6,
    }
    assert list(outputs) == ["same", "z", "y", "m"]


@pytest.mark.parametrize(
    ("text", "options", "error", "words"),
    [
        ("(float[2] x) => (float[2] y) { y = Nonsense(x) }", {}, Refused, "Nonsense"),
        (PRODUCT.format("float"), {"nonsense": "1"}, Refused, "NONSENSE"),
        (PRODUCT.format("float"), {"device": "tpu"}, Unavailable, "no device `TPU` here, only CPU"),
    ],
)
def test_a_refusal_names_its_cause_and_none_of_openvinos_sources(session, text, options, error, words):
    with pytest.raises(error, match=words) as refusal:
        session(text, **options)
    assert ".cpp" not in str(refusal.value)
