import os
import re
import subprocess
import sys
from dataclasses import replace

from parity import cli
from parity.core.providers import PROVIDERS
from parity.providers.ort import CpuSession
from tests.support.runtimes import require_provider, stand_in_driver
from tests.support.tools import ROOT


def doctor(*flags, cwd, hidden=(), **variables):
    """`hidden` modules behave as if they were not installed."""
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({list(hidden)})); from parity.cli import main; sys.exit(main())"
    )
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", **variables}
    command = [sys.executable, "-c", script, "doctor", *flags]
    return subprocess.run(command, cwd=cwd, env=environment, text=True, capture_output=True, check=False)


def verdicts(output):
    return dict(re.findall(r"^(\S+) +(works|DOES NOT WORK)$", output, re.MULTILINE))


def test_with_no_gpu_the_cpu_providers_work_and_the_others_get_a_remedy(tmp_path):
    result = doctor(cwd=tmp_path, hidden=["openvino", "onnxruntime_ep_webgpu"])
    assert result.returncode == 0, result.stderr
    assert "`[openvino]` extra" in result.stdout and "`[webgpu]` extra" in result.stdout
    broken = dict.fromkeys(["cuda", "tensorrt", "trt-engine", "openvino", "webgpu"], "DOES NOT WORK")
    assert verdicts(result.stdout) == {"cpu": "works", "emulated": "works"} | broken
    assert "--gpus all" in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_named_provider_is_required(tmp_path):
    result = doctor("--providers", "CUDAExecutionProvider", cwd=tmp_path)
    assert (result.returncode, verdicts(result.stdout)) == (3, {"cuda": "DOES NOT WORK"})
    assert "cuda cannot run here" in result.stderr


def test_a_misspelt_provider_is_a_usage_error(capsys):
    assert cli.main(["doctor", "--providers", "cudda"]) == 2
    assert "`cuda`" in capsys.readouterr().err


def test_with_no_extra_it_names_the_extra(tmp_path):
    result = doctor(cwd=tmp_path, hidden=["torch", "numpy", "onnx", "onnxruntime", "psutil", "scipy", "PIL"])
    assert result.returncode == 3
    assert set(verdicts(result.stdout).values()) == {"DOES NOT WORK"}
    assert "`[cpu]` extra" in result.stdout
    assert "Traceback" not in result.stderr


def test_both_builds_are_pointed_out_even_with_no_gpu(tmp_path):
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.32.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.32.0.dist-info" / "METADATA").write_text(f"Name: {name}\nVersion: 1.32.0")
    result = doctor("--providers", "cuda", cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert "pip uninstall -y onnxruntime onnxruntime-gpu" in result.stdout


def test_a_provider_that_looks_installed_is_still_tried(tmp_path):
    """The driver shows a GPU and the package imports nothing useful, which only running it can reveal."""
    (tmp_path / "tensorrt.py").write_text("raise ImportError('libnvinfer.so.11: cannot open shared object file')")
    result = doctor("--providers", "trt-engine", cwd=tmp_path, PYTHONPATH=str(tmp_path), **stand_in_driver(tmp_path))
    assert result.returncode == 3
    assert "GPU: Fake 0" in result.stdout
    assert "`import tensorrt` fails: libnvinfer.so.11" in result.stdout


def test_a_machine_with_a_gpu_needs_no_torch(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    variables = stand_in_driver(tmp_path) | {"STAND_INS": "cuda=Sound", "PYTHONPATH": f"{tmp_path}:{ROOT}"}
    command = [sys.executable, "-m", "tests.support.faulty_gpu", "doctor", "--providers", "cpu,cuda"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, text=True, capture_output=True)
    assert (result.returncode, verdicts(result.stdout)) == (0, {"cpu": "works", "cuda": "works"}), result.stdout
    assert "PyTorch is not installed" in result.stdout


def test_the_optional_providers_name_their_devices(tmp_path):
    require_provider("openvino")
    require_provider("webgpu")
    result = doctor("--providers", "openvino,webgpu", cwd=tmp_path)
    assert (result.returncode, verdicts(result.stdout)) == (0, {"openvino": "works", "webgpu": "works"})
    assert ("llvmpipe" in result.stdout) == ("a software adapter" in result.stdout)


def test_webgpu_with_no_adapter_gets_a_remedy(tmp_path):
    require_provider("webgpu")
    result = doctor("--providers", "webgpu", cwd=tmp_path, VK_DRIVER_FILES=str(tmp_path / "none.json"))
    assert result.returncode == 3
    assert "Vulkan finds no adapter" in result.stdout and "mesa-lavapipe" in result.stdout


class Doubling(CpuSession):
    def run(self, feeds):
        return {name: 2 * result for name, result in super().run(feeds).items()}


def test_a_provider_that_runs_and_is_wrong_does_not_work(monkeypatch, capsys):
    monkeypatch.setitem(
        PROVIDERS, "emulated", replace(PROVIDERS["emulated"], session="tests.integration.test_doctor:Doubling")
    )
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    assert cli.main(["doctor", "--providers", "cpu,emulated"]) == 3
    assert verdicts(capsys.readouterr().out) == {"cpu": "works", "emulated": "DOES NOT WORK"}
