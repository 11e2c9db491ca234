"""The real probe, against a compiled stand-in for the driver and against folders laid out like NVIDIA's wheels."""

import json
import struct
import subprocess
import sys

import pytest

from parity.providers.nvidia import gpus
from tests.support.runtimes import compile_library, stand_in_driver
from tests.support.tools import ROOT

SURVEY = """
import dataclasses, json
from parity.core.providers import PROVIDERS, default_providers
from parity.providers import installed, machine
from parity.providers.nvidia import gpus, software
print(json.dumps({
    "gpus": [dataclasses.astuple(gpu) for gpu in gpus.visible()], "there": gpus.is_there(), "extra": software.extra(),
    "usable": [name for name in default_providers() if PROVIDERS[name].nvidia and not machine.obstacle(name)],
    "bf16": machine.obstacle("cuda", "bf16"), "for bf16": [gpu.id for gpu in machine.gpus_for("cuda", "bf16", {})],
    "versions": installed.versions(), **{provider: machine.obstacle(provider) for provider in PROVIDERS},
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
        "torch/__init__.py": "",
        "tensorrt_libs/__init__.py": "",
        f"tensorrt_libs/libnvinfer.so.{major}": "",
        f"tensorrt_cu13-{major}.1.dist-info/METADATA": f"Name: tensorrt_cu13\nVersion: {major}.1",
    }


def kernels(*code):
    """A CUDA library with one bundle, whose entries are kinds, capabilities and flags."""
    entries = b"".join(
        struct.pack("<HxxIQ12xI8xQ16x", kind, 64, 8, arch, flags) + bytes(8) for kind, arch, flags in code
    )
    bundle = b"\x7fELF" + struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    return {"onnxruntime/capi/libonnxruntime_providers_cuda.so": bundle}


# As in the wheels of onnxruntime-gpu.
KERNELS_1_26 = kernels(*((2, arch, 0x2011) for arch in (60, 70, 75, 80, 86)), (2, 90, 0x102011), (1, 90, 0x2011))
KERNELS_1_32 = kernels(*((2, arch, 0x8011) for arch in (75, 80, 86, 89)), (2, 90, 0x108011), (2, 120, 0x1108011))
CUDA_12_BUILD = GPU_BUILD | {"onnxruntime/capi/build_and_package_info.py": "cuda_version = '12.8'"} | KERNELS_1_26


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("driver")


@pytest.fixture
def survey(tmp_path, driver_folder):
    def run(files, visible=None, **driver):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        environment = stand_in_driver(driver_folder, **{"gpus": 2} | driver)
        environment |= {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
        environment |= {"LD_LIBRARY_PATH": f"{driver_folder}:{tmp_path}", "PYTHONPATH": f"{ROOT}:{tmp_path}"}
        # -S: nothing installed is importable, so this also shows that only the standard library is needed.
        return json.loads(subprocess.check_output([sys.executable, "-S", "-c", SURVEY], env=environment))

    return run


def test_a_complete_machine_has_every_gpu_provider(survey):
    found = survey(GPU_BUILD | tensorrt_wheels(70))
    assert found["usable"] == ["cuda", "tensorrt", "trt-engine"]
    assert [gpu[:2] for gpu in found["gpus"]] == [["0", "Fake 0"], ["1", "Fake 1"]]
    assert found["versions"].items() >= {"onnxruntime-gpu": "1.32.0", "tensorrt-cu13": "70.1"}.items()


def test_gpus_keep_the_ids_that_made_them_visible(survey):
    found = survey(GPU_BUILD, visible="3, GPU-8932f937,-1,0")
    assert [gpu[0] for gpu in found["gpus"]] == ["3", "GPU-8932f937"]


def test_tensorrt_from_the_system_serves_the_provider(survey, tmp_path):
    compile_library(tmp_path / "libnvinfer.so.70", "")
    assert survey(GPU_BUILD)["usable"] == ["cuda", "tensorrt"]


@pytest.mark.parametrize(
    ("files", "variables", "provider", "words", "defaults"),
    [
        (GPU_BUILD, {"status": 100}, "cuda", "sees no GPU", []),
        (GPU_BUILD, {"status": 803}, "trt-engine", "DRIVER_MISMATCH", []),
        (GPU_BUILD, {"status": -1}, "cuda", "crashed", []),
        (GPU_BUILD, {"cuda": 12040}, "cuda", "runs CUDA 12 at most. Run `pip uninstall", []),
        (GPU_BUILD, {"cuda": 11080}, "cuda", "Update the driver", []),
        (CPU_BUILD, {"cuda": 12040}, "cuda", "`[gpu-cu12]` extra", []),
        (CUDA_12_BUILD, {"cuda": 12040}, "tensorrt", "tensorrt-cu12", ["cuda"]),
        (CPU_BUILD, {}, "cuda", "`[gpu]` extra", []),
        (GPU_BUILD | CPU_BUILD, {}, "cuda", "Both onnxruntime and onnxruntime-gpu", []),
        (GPU_BUILD, {}, "tensorrt", "pip install 'tensorrt-cu13==70.*'", ["cuda"]),
        (GPU_BUILD, {}, "trt-engine", "TensorRT is not installed", ["cuda"]),
        (GPU_BUILD | tensorrt_wheels(71), {}, "tensorrt", "TensorRT 71 is installed", ["cuda", "trt-engine"]),
        ({}, {}, "cpu", "`[cpu]` extra", []),
    ],
)
def test_an_obstacle_gives_its_cause_and_leaves_the_defaults(survey, files, variables, provider, words, defaults):
    found = survey(files, **variables)
    assert words in found[provider]
    assert found["usable"] == defaults


def test_both_builds_are_no_obstacle_while_the_gpu_builds_files_are_on_top(survey):
    assert survey(CPU_BUILD | GPU_BUILD)["cuda"] is None


@pytest.mark.parametrize(
    ("driver", "there"),
    [
        ({}, True),
        ({"status": 803}, True),
        ({"status": -1}, True),
        ({"status": 100}, False),
        ({"status": 803, "visible": ""}, False),
    ],
)
def test_a_broken_driver_has_a_gpu_behind_it_unless_that_was_hidden(survey, driver, there):
    assert survey(CPU_BUILD, **driver)["there"] == there


@pytest.mark.parametrize(
    ("driver", "torch_cuda", "extra"),
    [
        ({}, "None", "gpu"),
        ({}, "'13.0'", "gpu"),
        ({}, "'12.8'", "gpu-cu12"),
        ({"cuda": 12040}, "'13.0'", "gpu-cu12"),
        ({"capability": 70}, "None", "gpu-cu12"),
    ],
)
def test_the_extra_suits_the_driver_the_card_and_torch(survey, driver, torch_cuda, extra):
    torch = {"torch/__init__.py": "", "torch/version.py": f"__all__ = ['cuda']\ncuda: Optional[str] = {torch_cuda}"}
    assert survey(torch, **driver)["extra"] == extra


@pytest.mark.parametrize(
    ("code", "runs", "does_not"),
    [(KERNELS_1_32, (75, 87, 90, 120), (70, 100, 121)), (KERNELS_1_26, (61, 70, 89, 100), (52,))],
    ids=["1.32", "1.26"],
)
def test_a_card_that_the_wheel_has_no_code_for_is_named(survey, code, runs, does_not):
    for capability in (*runs, *does_not):
        obstacle = survey(GPU_BUILD | code, gpus=1, capability=capability)["cuda"]
        assert (obstacle is None) == (capability in runs)
        assert not obstacle or f"no code for Fake 0 (compute capability {capability / 10}), only for" in obstacle


def test_bf16_needs_one_card_that_has_it(survey):
    assert "(compute capability 7.5) has no bf16" in survey(GPU_BUILD, capability=75, later=75)["bf16"]
    mixed = survey(GPU_BUILD, capability=75, later=80)
    assert (mixed["bf16"], mixed["for bf16"]) == (None, ["1"])


@pytest.mark.parametrize(("form", "override"), [("fp32", "0"), ("fp16", "0"), ("tf32", None)])
def test_environment(form, override):
    environment = gpus.environment(gpus.Gpu("3", "Fake", "580.1"), form)
    assert (environment["CUDA_VISIBLE_DEVICES"], environment.get("NVIDIA_TF32_OVERRIDE")) == ("3", override)
