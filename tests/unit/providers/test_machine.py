"""The real probe, against a compiled stand-in for the driver and against folders laid out like NVIDIA's wheels."""

import json
import subprocess
import sys

import pytest

from parity.providers import machine
from parity.providers.base import Target
from tests.support.runtimes import DRIVER, compile_library
from tests.support.tools import ROOT

SURVEY = """
import dataclasses, json
from parity.names import PROVIDERS
from parity.providers import machine
print(json.dumps({
    "gpus": [dataclasses.astuple(gpu) for gpu in machine.gpus()], "defaults": machine.default_providers(),
    "versions": machine.versions(), **{provider: machine.obstacle(provider) for provider in PROVIDERS},
}))
"""
CPU_BUILD = {
    "onnxruntime/__init__.py": "raise SystemExit('imported')",
    "onnxruntime/capi/build_and_package_info.py": "package_name = 'onnxruntime'",
    "onnxruntime-1.32.0.dist-info/METADATA": "Name: onnxruntime\nVersion: 1.32.0",
}
GPU_BUILD = {
    "onnxruntime/__init__.py": "raise SystemExit('imported')",
    "onnxruntime/capi/build_and_package_info.py": "package_name = 'onnxruntime-gpu'\ncuda_version = '13.0'",
    "onnxruntime/capi/libonnxruntime_providers_cuda.so": "",
    "onnxruntime/capi/libonnxruntime_providers_tensorrt.so": "\0libnvinfer.so.70\0",
    "onnxruntime_gpu-1.32.0.dist-info/METADATA": "Name: onnxruntime-gpu\nVersion: 1.32.0",
}


def tensorrt_wheels(major):
    """Majors that no real machine has, so that a TensorRT on this one changes nothing."""
    return {
        "tensorrt/__init__.py": "",
        "tensorrt_libs/__init__.py": "",
        f"tensorrt_libs/libnvinfer.so.{major}": "",
        f"tensorrt_cu13-{major}.1.dist-info/METADATA": f"Name: tensorrt_cu13\nVersion: {major}.1",
    }


@pytest.fixture(scope="module")
def fake_driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    compile_library(folder / "libcuda.so.1", DRIVER)
    return folder


@pytest.fixture
def survey(tmp_path, fake_driver):
    def run(files, **variables):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        environment = {"FAKE_STATUS": "0", "FAKE_GPUS": "2", "FAKE_CUDA": "13000", **variables}
        environment |= {"LD_LIBRARY_PATH": f"{fake_driver}:{tmp_path}", "PYTHONPATH": f"{ROOT}:{tmp_path}"}
        # -S: nothing installed is importable, so this also shows that only the standard library is needed.
        return json.loads(subprocess.check_output([sys.executable, "-S", "-c", SURVEY], env=environment))

    return run


def test_a_complete_machine_has_every_gpu_provider_and_no_emulation(survey):
    found = survey(GPU_BUILD | tensorrt_wheels(70))
    assert found["defaults"] == ["cpu", "cuda", "tensorrt", "trt-engine"]
    assert [gpu[:2] for gpu in found["gpus"]] == [["0", "Fake 0"], ["1", "Fake 1"]]
    assert found["versions"].items() >= {"onnxruntime-gpu": "1.32.0", "tensorrt-cu13": "70.1"}.items()


def test_gpus_keep_the_ids_that_made_them_visible(survey):
    found = survey(GPU_BUILD, CUDA_VISIBLE_DEVICES="3, GPU-8932f937,-1,0")
    assert [gpu[0] for gpu in found["gpus"]] == ["3", "GPU-8932f937"]


def test_tensorrt_from_the_system_serves_the_provider(survey, tmp_path):
    compile_library(tmp_path / "libnvinfer.so.70", "")
    assert survey(GPU_BUILD)["defaults"] == ["cpu", "cuda", "tensorrt"]


@pytest.mark.parametrize(
    ("files", "variables", "provider", "words", "defaults"),
    [
        (GPU_BUILD, {"FAKE_STATUS": "100"}, "cuda", "sees no GPU", ["emulated"]),
        (GPU_BUILD, {"FAKE_STATUS": "803"}, "trt-engine", "DRIVER_MISMATCH", ["emulated"]),
        (GPU_BUILD, {"FAKE_STATUS": "-1"}, "cuda", "crashed", ["emulated"]),
        (GPU_BUILD, {"FAKE_CUDA": "12080"}, "cuda", "needs CUDA 13, and the NVIDIA driver runs CUDA 12", ["emulated"]),
        (CPU_BUILD, {}, "cuda", "`[gpu]` extra", ["emulated"]),
        (GPU_BUILD | CPU_BUILD, {}, "cuda", "Both onnxruntime and onnxruntime-gpu", ["emulated"]),
        (GPU_BUILD, {}, "tensorrt", "pip install 'tensorrt-cu13==70.*'", ["cuda"]),
        (GPU_BUILD, {}, "trt-engine", "TensorRT is not installed", ["cuda"]),
        (GPU_BUILD | tensorrt_wheels(71), {}, "tensorrt", "TensorRT 71 is installed", ["cuda", "trt-engine"]),
        ({}, {}, "cpu", "`[cpu]` extra", ["emulated"]),
    ],
)
def test_an_obstacle_gives_its_cause_and_leaves_the_defaults(survey, files, variables, provider, words, defaults):
    found = survey(files, **variables)
    assert words in found[provider]
    assert found["defaults"] == ["cpu", *defaults]


def test_both_builds_are_no_obstacle_while_the_gpu_builds_files_are_on_top(survey):
    assert survey(CPU_BUILD | GPU_BUILD)["cuda"] is None


@pytest.mark.parametrize(
    ("provider", "precision", "expected"),
    [
        ("cuda", "fp32", {"CUDA_VISIBLE_DEVICES": "3", "NVIDIA_TF32_OVERRIDE": "0"}),
        ("tensorrt", "fp16", {"CUDA_VISIBLE_DEVICES": "3", "NVIDIA_TF32_OVERRIDE": "0"}),
        ("tensorrt", "tf32", {"CUDA_VISIBLE_DEVICES": "3"}),
        ("emulated", "fp16", {"CUDA_VISIBLE_DEVICES": ""}),
    ],
)
def test_environment(provider, precision, expected):
    target = Target(provider=provider, precision=precision)
    assert machine.environment_for(target, machine.Gpu("3", "Fake", "580.1")) == expected
