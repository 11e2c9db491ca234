"""The CUDA and TensorRT sessions' own decisions, with the real CPU provider answering to a GPU provider's name."""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from parity.providers import cuda, ort, tensorrt
from parity.providers.base import Refused, Target, Unavailable
from parity.providers.cuda import CUDA, CudaSession
from parity.providers.nvidia import gpus, software
from parity.providers.tensorrt import TENSORRT, TensorrtSession
from parity.report import markdown
from tests.support.reports import cell, report
from tests.support.runtimes import sizes

SINE = "(float[N, 3] x, float[3] k) => (float[N, 3] y) { a = Mul(x, k) y = Sin(a) }"
SHAPES = {"x": sizes([1, 3], [2, 3], [5, 3]), "k": sizes([3])}
FEEDS = {"x": np.ones((2, 3), np.float32), "k": np.ones(3, np.float32)}


@pytest.fixture
def runtime(a_gpu, monkeypatch):
    """`loads` records the options of each load of the user's graph, and `on_load` may fail it."""
    state = SimpleNamespace(loads=[], on_load=lambda options: None, unsupported=set())

    class Renamed(ort.onnxruntime.InferenceSession):
        def __init__(self, path, options, providers, **settings):
            self.names = [name for name, _ in providers]
            if Path(path).name != "canary.onnx":
                state.loads.append(dict(providers))
                state.on_load(providers[0][1])
            super().__init__(path, options, providers=[ort.CPU], **settings)

        def get_providers(self):
            return [*self.names, ort.CPU]

        def get_provider_graph_assignment_info(self):
            for part in super().get_provider_graph_assignment_info():
                falls = part.get_nodes()[0].op_type in state.unsupported
                yield SimpleNamespace(ep_name=self.get_providers()[falls], get_nodes=part.get_nodes)

    monkeypatch.setattr(ort.onnxruntime, "InferenceSession", Renamed)
    monkeypatch.setattr(tensorrt, "_loaded_version", lambda: "10.16.1")
    return state


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize(("provider", "session"), [("cuda", CudaSession), ("tensorrt", TensorrtSession)])
def test_the_real_silent_fallback_is_unavailable(a_gpu, graph, provider, session):
    if software.provider_library("cuda"):
        pytest.skip("needs the CPU build of ONNX Runtime, which always falls back")
    with pytest.raises(Unavailable, match="fell back to CPUExecutionProvider"):
        session(graph(SINE), Target(provider=provider), SHAPES)


@pytest.mark.parametrize(
    ("library", "remedy"),
    [
        ("libcublasLt.so.13", "onnxruntime-gpu[cuda,cudnn]"),
        ("libnvinfer.so.10", "tensorrt-cu"),
        ("libcuda.so.1", "driver"),
    ],
)
def test_the_library_that_is_missing_is_read_from_the_native_log(monkeypatch, library, remedy):
    def load(*_):
        line = f"\x1b[1;31m[E:onnxruntime:Default] FAIL : Failed with error: {library}: cannot open shared object file"
        os.write(2, line.encode())
        raise Refused("fell back")

    monkeypatch.setattr(ort, "load", load)
    with pytest.raises(Unavailable, match=f"cannot load {library}") as error:
        cuda.prove.__wrapped__(CUDA)
    assert remedy in str(error.value)


@pytest.mark.parametrize(("precision", "on"), [("fp32", False), ("fp16", False), ("tf32", True)])
@pytest.mark.parametrize(("provider", "session"), [("cuda", CudaSession), ("tensorrt", TensorrtSession)])
def test_only_the_precision_decides_tf32(runtime, graph, provider, session, precision, on):
    options = {"device_id": "1"} | ({"use_tf32": str(int(not on))} if provider == "cuda" else {})
    with session(graph(SINE), Target(provider=provider, precision=precision, options=options), SHAPES) as loaded:
        assert (loaded.proof.tf32, loaded.proof.gpu) == (on, "Fake GPU")
    assert runtime.loads[0][CUDA] == {"use_tf32": str(int(on))}
    assert os.environ.get(gpus.TF32_OVERRIDE) == (None if on else "0")


def test_the_proof_counts_what_fell_to_the_cpu_and_all_of_it_is_refused(runtime, graph):
    runtime.unsupported = {"Sin"}
    proof = CudaSession(graph(SINE), Target(provider="cuda"), SHAPES).proof
    assert (proof.nodes, proof.cpu_fallback_nodes) == ({CUDA: 1, ort.CPU: 1}, 1)
    runtime.unsupported = {"Sin", "Mul"}
    with pytest.raises(Refused, match="took none"):
        CudaSession(graph(SINE), Target(provider="cuda"), SHAPES)


def test_what_tensorrt_leaves_to_cuda_is_counted_and_warned_of(runtime, graph):
    runtime.unsupported = {"Sin"}
    with TensorrtSession(graph(SINE), Target(provider="tensorrt"), SHAPES) as session:
        assert (session.proof.nodes, session.proof.cpu_fallback_nodes) == ({TENSORRT: 1, CUDA: 1}, 0)
        assert session.warnings()[0].startswith(f"{TENSORRT} took only 1 of 2 computing nodes: {CUDA} ran 1 (Sin)")
    comment = markdown.render(report(cell(provider="tensorrt", proof=session.proof)))
    assert f"{TENSORRT} 1, {CUDA} 1" in comment


def test_a_piece_may_fall_to_the_cpu_as_it_would_in_the_whole(runtime, graph):
    runtime.unsupported = {"Sin", "Mul"}
    assert CudaSession(graph(SINE), Target(provider="cuda", is_piece=True), SHAPES).proof.cpu_fallback_nodes == 2


def test_a_kernel_that_the_card_cannot_run_is_the_machines_fault(monkeypatch):
    def load(*_):
        raise Refused("CUDA error cudaErrorNoKernelImageForDevice:no kernel image is available for execution")

    monkeypatch.setattr(ort, "load", load)
    with pytest.raises(Unavailable, match=r"no code for this GPU.*gpu-cu12"):
        cuda.prove.__wrapped__(CUDA)


@pytest.mark.parametrize(("version", "flag", "types"), [("1.26.0", None, {"fp16": 1}), ("1.32.0", "True", {})])
def test_the_older_provider_is_left_to_follow_the_graphs_types(runtime, graph, monkeypatch, version, flag, types):
    monkeypatch.setattr(ort.onnxruntime, "__version__", version)
    path = graph("(float16[2] x) => (float16[2] y) { y = Sin(x) }")
    target = Target(provider="tensorrt", precision="fp16", options={"trt_builder_optimization_level": "5"})
    with TensorrtSession(path, target, {}) as session:
        assert (runtime.loads[0][TENSORRT].get("trt_fp16_enable"), session.proof.types) == (flag, types)
    script = TensorrtSession.script(path, target)
    assert ("trt_fp16_enable" in script, "'trt_builder_optimization_level': '5'" in script) == (bool(flag), True)


def test_a_bad_graph_on_a_working_provider_is_refused_and_not_unavailable(runtime, graph):
    with pytest.raises(Refused, match="Nonsense"):
        CudaSession(graph("(float[2] x) => (float[2] y) { y = Nonsense(x) }"), Target(provider="cuda"), {})


def first_options(runtime, path, shapes=SHAPES, **settings):
    TensorrtSession(path, Target(provider="tensorrt", **settings), shapes).close()
    return runtime.loads[0][TENSORRT]


def test_the_profile_holds_the_dynamic_inputs(runtime, graph):
    options = first_options(runtime, graph(SINE))
    assert [options[f"trt_profile_{corner}_shapes"] for corner in ("min", "opt", "max")] == ["x:1x3", "x:2x3", "x:5x3"]


def test_switches_are_spelt_as_the_provider_wants_and_numbers_stay(runtime, graph):
    given = {"trt_fp16_enable": "1", "trt_force_timing_cache": "0", "trt_builder_optimization_level": "1"}
    options = first_options(runtime, graph(SINE), options=given)
    assert [options[name] for name in given] == ["True", "False", "1"]


def test_the_users_own_profile_is_kept(runtime, graph):
    own = {f"trt_profile_{corner}_shapes": "x:7x3" for corner in ("min", "opt", "max")}
    assert first_options(runtime, graph(SINE), options=own).items() >= own.items()


def test_a_name_that_the_profiles_syntax_cannot_hold_gets_no_profile(runtime, graph):
    path = graph('(float[N] "x:0") => (float[N] y) { y = Sin("x:0") }')
    assert "trt_profile_min_shapes" not in first_options(runtime, path, {"x:0": sizes([1], [2])})


@pytest.mark.parametrize(
    ("precision", "body", "flags"),
    [
        ("fp16", "h = Cast<to=10>(x) w = Cast<to=1>(h)", {"trt_fp16_enable"}),
        ("amp", "h = Cast<to=16>(x) w = Cast<to=1>(h)", {"trt_bf16_enable"}),
        (
            "int8",
            "s = Constant<value=float{1}>() q = QuantizeLinear(x, s) w = DequantizeLinear(q, s)",
            {"trt_int8_enable"},
        ),
        ("fp32", "h = Cast<to=10>(x) w = Cast<to=1>(h)", set()),
        ("fp16", "w = Cos(x)", set()),
    ],
)
def test_tensorrt_may_use_the_types_of_a_reduced_graph_and_no_other(runtime, graph, precision, body, flags):
    path = graph(f"(float[2] x) => (float[2] y) {{ {body} y = Sin(w) }}")
    options = first_options(runtime, path, {}, precision=precision)
    assert {name for name in options if name.endswith("_enable") and options[name] == "True"} == flags


def test_a_rejected_profile_gives_way_to_the_providers_own(runtime, graph):
    def reject(options):
        if "trt_profile_min_shapes" in options:
            raise RuntimeError("Following input(s) has no associated shape profiles provided: a")

    runtime.on_load = reject
    with TensorrtSession(graph(SINE), Target(provider="tensorrt"), SHAPES) as session:
        assert session.run(FEEDS)["y"].shape == (2, 3)
    assert len(runtime.loads) == 2


def test_engines_are_reused_but_never_across_weights_or_when_unloadable(runtime, graph, tmp_path):
    built = []

    def build_or_read(options):
        engine = Path(options["trt_engine_cache_path"], "the-same-name-for-any-weights.engine")
        if engine.exists() and engine.read_text() == "too large":
            raise RuntimeError("TensorRT EP could not deserialize engine from cache")
        if not engine.exists():
            built.append(engine)
            engine.write_text("too large" if len(built) == 2 else "fine")

    def builds_after(weight):
        path = graph("(float[2] x) => (float[2] y) { y = Mul(x, w) }", weights={"w": np.float32([weight, 2])})
        options = {"trt_engine_cache_path": str(tmp_path)}
        with TensorrtSession(
            path, Target(provider="tensorrt", engine_cache=tmp_path / "c", options=options), {}
        ) as session:
            session.run({"x": np.ones(2, np.float32)})
        return len(built)

    runtime.on_load = build_or_read
    assert [builds_after(weight) for weight in (3, 3, 4, 4, 4)] == [1, 1, 2, 3, 3]
    assert not any(engine.parent.exists() for engine in built)
