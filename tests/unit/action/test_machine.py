"""What the launcher makes of the runner's libraries, engine and GPUs."""

import os
import sys
import time

import pytest

from parity.action import caches, environments, libraries, measure
from parity.action.engine import Engine
from parity.action.inputs import Inputs
from parity.action.survey import survey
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


def test_the_survey_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert survey(["check"]) == {"misconfigured": True}
    (tmp_path / "onnx-parity.yml").write_text("models: {m: {export: m.onnx, providers: [cpu, OpenVINO]}}")
    assert survey(["check"]) == {"torch": False, "extras": ["openvino"]}
    assert survey(["check", "--providers=trt-engine,webgpu"]) == {"torch": True, "extras": ["webgpu"]}
    assert all(libraries.requirements(name) for name, row in PROVIDERS.items() if row.package)


@pytest.mark.parametrize(
    ("files", "given", "chosen"),
    [
        ([], "", None),
        (["tools/pyvenv.cfg"], "", None),
        ([".venv/pyvenv.cfg", "uv.lock"], "", ".venv"),
        ([".conda/conda-meta", "environment.yml"], "", ".conda"),
        (["envs/ours/conda-meta", "environment.yml"], "", "envs/ours"),
        (["envs/ours/conda-meta", ".venv/pyvenv.cfg"], "envs/ours", "envs/ours"),
    ],
)
def test_the_repositorys_environment_is_the_one_that_is_checked(tmp_path, monkeypatch, files, given, chosen):
    for file in (tmp_path / name for name in files):
        (file.parent / "bin").mkdir(parents=True, exist_ok=True)
        (file.parent / "bin/python").symlink_to(sys._base_executable)
        file.write_text("name: ours")
    (tmp_path / "home/.conda").mkdir(parents=True)
    (tmp_path / "home/.conda/environments.txt").write_text(f"{tmp_path}/envs/other\n{tmp_path}/envs/ours\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(environments, "has_torch", lambda python, environ: python == sys.executable)
    environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    python, _ = environments.choose(given, environ, needs_torch=True)
    assert python == (str(tmp_path / chosen / "bin/python") if chosen else sys.executable)


def test_old_and_surplus_caches_go_but_never_those_in_use(tmp_path):
    ages = {"containers/shared": 20, "containers/recent": 0, "containers/surplus": 1, "libraries/old": 15}
    for name, days in ages.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "file").write_bytes(bytes(1000))
        os.utime(tmp_path / name, (time.time() - days * 86400,) * 2)
    caches.prune(tmp_path, [tmp_path / "containers/shared"], {"ONNX_PARITY_CACHE_GIB": str(800 / 2**30)})
    assert sorted(each.name for each in tmp_path.glob("*/*")) == ["recent", "shared"]


def test_a_pod_is_seen_to_be_a_container():
    assert measure._in_container({"KUBERNETES_SERVICE_HOST": "10.0.0.1"})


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
def test_auto_takes_a_container_where_it_pays(tmp_path, monkeypatch, facts, chosen):
    monkeypatch.setattr(measure, "find_engine", lambda wanted: facts.get("engine", DOCKER))
    monkeypatch.setattr(environments, "has_torch", lambda python, environ: facts.get("torch", False))
    monkeypatch.setattr(measure, "_in_container", lambda environ: facts.get("inside", False))
    environ = {"RUNNER_ENVIRONMENT": "github-hosted" if facts.get("hosted") else "self-hosted"}
    environ["GITHUB_WORKSPACE"] = str(tmp_path)
    assert measure.choose_runtime(Inputs.from_environ({}), environ)[0] == chosen
