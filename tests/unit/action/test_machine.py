"""What the launcher makes of the runner's libraries, engine and GPUs."""

import pytest

from parity.action import extras, libraries, measure
from parity.action.engine import Engine
from parity.action.inputs import Inputs
from parity.core.providers import PROVIDERS
from parity.errors import MachineError

DOCKER = Engine("docker", is_podman=False, rootless=False)


def test_the_light_commands_need_no_torch():
    assert not any(name in str(libraries.requirements()) for name in ("torch", "onnx", "numpy"))
    assert {"torch", "onnxruntime-gpu"} <= {each.partition(">")[0] for each in libraries.requirements("measure", "gpu")}


def test_only_what_is_absent_or_too_old_is_installed(monkeypatch):
    installed = {"torch": "2.10.0a0+git1", "onnxruntime": "1.30.0", "onnx": "1.9", "rich": "13.7"}
    monkeypatch.setattr(libraries, "_version", installed.get)
    wanted = ["torch>=2.9", "onnxruntime-gpu>=1.27", "onnx>=1.19", "rich>=13.7.0", "scipy>=1"]
    assert libraries.missing(wanted) == ["onnx>=1.19", "scipy>=1"]


def test_the_jobs_own_cuda_12_build_is_kept(monkeypatch):
    monkeypatch.setattr(libraries, "_version", {"onnxruntime-gpu": "1.24.4", "torch": "2.14.1+cu126"}.get)
    assert libraries.missing(libraries.requirements("gpu", "gpu-cu12")) == libraries.requirements()


def test_a_named_provider_brings_its_extra(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert extras.needed(["check"]) == []
    (tmp_path / "m.onnx").touch()
    (tmp_path / "onnx-parity.yml").write_text("models: {m: {export: m.onnx, providers: [cpu, OpenVINO]}}")
    assert extras.needed(["check"]) == ["openvino"]
    assert extras.needed(["check", "--providers=cuda,webgpu"]) == ["webgpu"]
    assert all(libraries.requirements(name) for name, row in PROVIDERS.items() if row.package)


def test_an_old_torch_is_refused_rather_than_replaced(monkeypatch):
    monkeypatch.setattr(libraries, "_version", {"torch": "2.4.1"}.get)
    with pytest.raises(MachineError, match=r"torch 2\.4\.1.*2\.9 or later"):
        libraries.missing(["torch>=2.9"])


@pytest.mark.parametrize(
    ("engine", "user", "gpus"),
    [
        (DOCKER, "--user 5:6", '--gpus "device=0,1"'),
        (Engine("docker", is_podman=False, rootless=True), "--user 0:0", '--gpus "device=0,1"'),
        (
            Engine("docker", is_podman=True, rootless=True),
            "--userns keep-id --user 5:6",
            "--device nvidia.com/gpu=0 --device nvidia.com/gpu=1",
        ),
    ],
)
def test_each_engine_has_its_own_words(engine, user, gpus):
    assert engine.user_options(5, 6) == user.split()
    assert engine.gpu_options("0,1") == gpus.split()


@pytest.mark.parametrize(
    ("facts", "chosen"),
    [
        ({}, DOCKER),
        ({"hosted": True}, None),
        ({"torch": True}, None),
        ({"inside": True}, None),
        ({"engine": None}, None),
    ],
)
def test_auto_takes_a_container_where_it_pays(monkeypatch, facts, chosen):
    monkeypatch.setattr(measure, "find_engine", lambda wanted: facts.get("engine", DOCKER))
    monkeypatch.setattr(measure, "_has_torch", lambda environ: facts.get("torch", False))
    monkeypatch.setattr(measure, "_in_container", lambda: facts.get("inside", False))
    environ = {"RUNNER_ENVIRONMENT": "github-hosted" if facts.get("hosted") else "self-hosted"}
    assert measure.choose_runtime(Inputs.from_environ({}), environ)[0] == chosen
