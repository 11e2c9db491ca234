import os
import re
import subprocess
import sys

from parity import cli, providers
from parity.providers.ort import CpuSession
from tests.support.runtimes import DRIVER, compile_library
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
    result = doctor(cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    broken = dict.fromkeys(["cuda", "tensorrt", "trt-engine"], "DOES NOT WORK")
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
    compile_library(tmp_path / "libcuda.so.1", DRIVER)
    (tmp_path / "tensorrt.py").write_text("raise ImportError('libnvinfer.so.11: cannot open shared object file')")
    fake = {"FAKE_STATUS": "0", "FAKE_GPUS": "1", "FAKE_CUDA": "13000", "CUDA_VISIBLE_DEVICES": "0"}
    paths = {"LD_LIBRARY_PATH": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    result = doctor("--providers", "trt-engine", cwd=tmp_path, **fake, **paths)
    assert result.returncode == 3
    assert "GPU: Fake 0" in result.stdout
    assert "`import tensorrt` fails: libnvinfer.so.11" in result.stdout


class Doubling(CpuSession):
    def run(self, feeds):
        return {name: 2 * result for name, result in super().run(feeds).items()}


def test_a_provider_that_runs_and_is_wrong_does_not_work(monkeypatch, capsys):
    monkeypatch.setitem(providers.IMPLEMENTATIONS, "emulated", "tests.integration.test_doctor:Doubling")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    assert cli.main(["doctor", "--providers", "cpu,emulated"]) == 3
    assert verdicts(capsys.readouterr().out) == {"cpu": "works", "emulated": "DOES NOT WORK"}
