"""What this machine can run. The parent imports this: it loads no runtime and never starts CUDA."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from parity.names import GPU_PROVIDERS, Provider
from parity.providers import driver, installed
from parity.providers.installed import versions

if TYPE_CHECKING:
    from parity.providers.base import Target

__all__ = ["Gpu", "default_providers", "environment_for", "gpus", "obstacle", "obstacles", "versions"]

DRIVER_SECONDS = 60
TF32_OVERRIDE = "NVIDIA_TF32_OVERRIDE"


@dataclass(frozen=True)
class Gpu:
    id: str
    """The value of CUDA_VISIBLE_DEVICES that selects it."""
    name: str
    driver: str


@cache
def _ask_driver(visible: str | None) -> driver.Driver:
    """`visible` is here to key the cache: the script reads it from the environment."""
    command = [sys.executable, "-I", "-S", driver.__file__]
    try:
        answer = subprocess.run(command, capture_output=True, check=True, timeout=DRIVER_SECONDS)
        return driver.Driver(**json.loads(answer.stdout.splitlines()[-1]))
    except subprocess.SubprocessError:
        return driver.Driver(problem="The NVIDIA driver crashed or hung. See whether `nvidia-smi` works.")


def _driver() -> driver.Driver:
    return _ask_driver(os.environ.get("CUDA_VISIBLE_DEVICES"))


def gpus() -> list[Gpu]:
    found = _driver()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = visible.split(",") if visible else [str(index) for index in range(len(found.devices))]
    # CUDA stops at the first entry that names no GPU, so its devices are a prefix of the list.
    return [Gpu(id_.strip(), name, found.version) for id_, name in zip(ids, found.devices, strict=False)]


def default_providers() -> list[Provider]:
    usable = [provider for provider in GPU_PROVIDERS if obstacle(provider) is None]
    return ["cpu", *usable] if usable else ["cpu", "emulated"]


def environment_for(target: Target, gpu: Gpu | None) -> dict[str, str]:
    """The variables to set in a session's process before CUDA starts there."""
    if target.provider not in GPU_PROVIDERS:
        return {"CUDA_VISIBLE_DEVICES": ""}
    environment = {"CUDA_VISIBLE_DEVICES": gpu.id} if gpu else {}
    # Values other than 0 are reserved, so for tf32 the session removes the variable instead.
    return environment if target.precision == "tf32" else environment | {TF32_OVERRIDE: "0"}


def obstacle(provider: Provider) -> str | None:
    """The cause and the remedy, where it is clear without trying that the provider cannot run."""
    return next(iter(obstacles(provider)), None)


def obstacles(provider: Provider) -> list[str]:
    """A machine can lack both the GPU and the software for it."""
    if not installed.package_folder("onnxruntime"):
        extra = "gpu" if provider in GPU_PROVIDERS else "cpu"
        return [f"ONNX Runtime is not installed. Install onnx-parity with its `[{extra}]` extra."]
    if provider not in GPU_PROVIDERS:
        return []
    return list(filter(None, [_driver().problem, missing_software(provider, _driver())]))


def missing_software(provider: Provider, found: driver.Driver) -> str | None:
    """What a GPU provider lacks, besides a GPU."""
    if provider == "trt-engine":
        if installed.tensorrt_module():
            return None
        return f"TensorRT is not installed. Run `{installed.tensorrt_install_command()}`."
    return _cuda_obstacle(found.cuda_major) or (_tensorrt_obstacle() if provider == "tensorrt" else None)


def _cuda_obstacle(offered: int) -> str | None:
    needed = installed.built_for_cuda()
    if needed is None and (conflict := installed.both_builds()):
        return conflict
    if not installed.has_provider_library("cuda"):
        return (
            "This ONNX Runtime is built for the CPU only. "
            "Run `pip uninstall -y onnxruntime`, then install onnx-parity with its `[gpu]` extra."
        )
    if needed and 0 < offered < needed:
        return (
            f"onnxruntime-gpu needs CUDA {needed}, and the NVIDIA driver runs CUDA {offered} at most. "
            f"Update the driver, or install a CUDA {offered} build of onnxruntime-gpu."
        )
    return None


def _tensorrt_obstacle() -> str | None:
    needed = installed.built_for_tensorrt()
    if needed is None:
        return "This ONNX Runtime is built without TensorRT. Install onnxruntime-gpu, or use `trt-engine`."
    found = installed.tensorrt_wheel_majors()
    if needed in found or installed.system_has(f"libnvinfer.so.{needed}"):
        return None
    if found:
        return (
            f"TensorRT {found[-1]} is installed, and ONNX Runtime's provider links TensorRT {needed}. "
            f"Uninstall it and run `{installed.tensorrt_install_command()}`, or use `trt-engine`, which takes either."
        )
    return (
        f"TensorRT {needed} is not installed (no libnvinfer.so.{needed}). Run `{installed.tensorrt_install_command()}`."
    )
