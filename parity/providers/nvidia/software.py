"""What each NVIDIA provider lacks for a GPU, with the remedy. It reads files and metadata, and imports no runtime."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from parity.core.words import listed
from parity.providers import installed
from parity.providers.nvidia import fatbin, gpus
from parity.providers.nvidia.driver import Driver

EXTRAS = {13: "gpu", 12: "gpu-cu12"}
"""By the major version of CUDA."""
_OLDEST_CARD_OF_CUDA_13 = 75
_BOTH_BUILDS = (
    "Both onnxruntime and onnxruntime-gpu are installed, and they overwrite each other's files. "
    "Run `pip uninstall -y onnxruntime onnxruntime-gpu`, then install onnx-parity with its `[{}]` extra."
)


def cuda_for(driver: Driver, torch_cuda: int | None = None) -> int | None:
    """The newest CUDA that suits the driver, its GPUs, and the PyTorch whose libraries ONNX Runtime will borrow."""
    limits = [driver.cuda_major, torch_cuda]
    limits += [12 for capability in driver.capabilities if 0 < capability < _OLDEST_CARD_OF_CUDA_13]
    return next((major for major in EXTRAS if all(major <= limit for limit in filter(None, limits))), None)


def _cuda_here() -> int:
    torch_cuda = _number_in(_file("torch", "version.py"), rb"cuda\b.* = .(\d+)")
    return cuda_for(gpus.the_driver(), torch_cuda) or min(EXTRAS)


def extra() -> str:
    """For this machine and this Python."""
    return EXTRAS[_cuda_here()]


def for_cuda(gpu: gpus.Gpu | None) -> str | None:
    needed, offered = built_for_cuda(), gpus.the_driver().cuda_major
    if 0 < offered < min(EXTRAS):
        return f"The NVIDIA driver runs CUDA {offered} at most, and CUDA {min(EXTRAS)} is needed. Update the driver."
    if needed is None and (conflict := both_builds()):
        return conflict
    if not (library := provider_library("cuda")):
        return f"This ONNX Runtime is built for the CPU only. {_reinstall('onnxruntime', extra())}"
    if needed and 0 < offered < needed:
        return (
            f"onnxruntime-gpu needs CUDA {needed}, and the NVIDIA driver runs CUDA {offered} at most. "
            f"{_reinstall('onnxruntime-gpu', EXTRAS[offered])} Or update the driver."
        )
    code = fatbin.code_in(library) if gpu and gpu.capability else []
    if gpu and code and not any(each.runs_on(gpu.capability) for each in code):
        built = listed(dict.fromkeys(f"{each.capability / 10:.1f}" for each in code))
        return f"This onnxruntime-gpu has no code for {gpu}, only for {built}. {another_build()}"
    return None


def for_tensorrt(gpu: gpus.Gpu | None) -> str | None:
    if problem := for_cuda(gpu):
        return problem
    if (needed := built_for_tensorrt()) is None:
        return "This ONNX Runtime is built without TensorRT. Install onnxruntime-gpu, or use `trt-engine`."
    found = tensorrt_wheel_majors()
    if needed in found or _system_has(f"libnvinfer.so.{needed}"):
        return None
    if found:
        return (
            f"TensorRT {found[-1]} is installed, and ONNX Runtime's provider links TensorRT {needed}. "
            f"Uninstall it and run `{tensorrt_install_command()}`, or use `trt-engine`, which takes either."
        )
    return f"TensorRT {needed} is not installed (no libnvinfer.so.{needed}). Run `{tensorrt_install_command()}`."


def for_engines(gpu: gpus.Gpu | None) -> str | None:
    if not tensorrt_module():
        return f"TensorRT is not installed. Run `{tensorrt_install_command()}`."
    if not installed.package_folder("torch"):
        return "`trt-engine` holds its tensors in PyTorch, which is not installed. Install a CUDA build of it."
    return None


def another_build() -> str:
    """The remedy for a GPU that this build has no code for. The builds for CUDA 12 hold the widest range."""
    if built_for_cuda() == min(EXTRAS):
        return "Use another GPU, or build ONNX Runtime for this one."
    return _reinstall("onnxruntime-gpu", EXTRAS[min(EXTRAS)])


def both_builds() -> str | None:
    has_both = {"onnxruntime", "onnxruntime-gpu"} <= installed.versions().keys()
    return _BOTH_BUILDS.format(extra()) if has_both else None


def provider_library(name: str) -> Path | None:
    return _file("onnxruntime", f"capi/libonnxruntime_providers_{name}*.so")


def built_for_cuda() -> int | None:
    """The major version of CUDA that ONNX Runtime needs, where its build says so."""
    return _number_in(_file("onnxruntime", "capi/build_and_package_info.py"), rb"cuda_version = .(\d+)")


def built_for_tensorrt() -> int | None:
    """The major version of TensorRT that ONNX Runtime's provider links."""
    return _number_in(provider_library("tensorrt"), rb"libnvinfer\.so\.(\d+)")


def tensorrt_wheel_majors() -> list[int]:
    folder = installed.package_folder("tensorrt_libs")
    names = [path.name for path in folder.glob("libnvinfer.so.*")] if folder else []
    return sorted({int(name.split(".")[2]) for name in names})


def tensorrt_module() -> str | None:
    """The Python package that `trt-engine` uses."""
    return next((name for name in ("tensorrt", "tensorrt_rtx") if installed.package_folder(name)), None)


def tensorrt_install_command() -> str:
    """Installs a TensorRT that serves both of its providers."""
    return f"pip install 'tensorrt-cu{built_for_cuda() or _cuda_here()}=={built_for_tensorrt() or 10}.*'"


def _reinstall(distribution: str, wanted: str) -> str:
    return f"Run `pip uninstall -y {distribution}`, then install onnx-parity with its `[{wanted}]` extra."


def _file(package: str, pattern: str) -> Path | None:
    folder = installed.package_folder(package)
    return next(folder.glob(pattern), None) if folder else None


def _number_in(path: Path | None, pattern: bytes) -> int | None:
    found = re.search(pattern, path.read_bytes()) if path else None
    return int(found[1]) if found else None


@cache
def _system_has(library: str) -> bool:
    """Whether the dynamic loader finds it. Tried in another process, to keep it out of this one."""
    command = [sys.executable, "-I", "-S", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0
