"""Which runtimes are installed, read from files and metadata. Imports none of them."""

import importlib.util
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from parity.errors import MachineError

_DISTRIBUTIONS = re.compile(
    r"onnx(-parity|-ir|script|runtime(-gpu)?)?|torch|numpy"
    r"|(tensorrt(-rtx)?|nvidia-cudnn|nvidia-cublas)(-cu\d+)?(-libs)?"
)
_BOTH_BUILDS = (
    "Both onnxruntime and onnxruntime-gpu are installed, and they overwrite each other's files. "
    "Run `pip uninstall -y onnxruntime onnxruntime-gpu`, then `pip install onnxruntime-gpu`."
)


def _named() -> Iterator[tuple[str, metadata.Distribution]]:
    return ((re.sub(r"[-_.]+", "-", each.name or "").lower(), each) for each in metadata.distributions(name=None))


@cache
def _distributions() -> dict[str, str]:
    found: dict[str, str] = {}
    for name, distribution in _named():
        if _DISTRIBUTIONS.fullmatch(name):
            found.setdefault(name, distribution.version)
    return dict(sorted(found.items()))


def names() -> list[str]:
    """Of every distribution. Libraries take other paths when an optional one is installed."""
    return sorted({name for name, _ in _named()})


def versions() -> dict[str, str]:
    """Python, and each installed library that can change a result."""
    return {"python": platform.python_version(), **_distributions()}


def require(*libraries: str) -> None:
    for library in libraries:
        if importlib.util.find_spec(library) is None:
            raise MachineError(f"{library} is not installed. Install onnx-parity with its `[cpu]` or `[gpu]` extra.")


def package_folder(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def both_builds() -> str | None:
    return _BOTH_BUILDS if {"onnxruntime", "onnxruntime-gpu"} <= _distributions().keys() else None


def _runtime_file(pattern: str) -> Path | None:
    folder = package_folder("onnxruntime")
    return next(folder.glob(f"capi/{pattern}"), None) if folder else None


def _number_in(path: Path | None, pattern: bytes) -> int | None:
    found = re.search(pattern, path.read_bytes()) if path else None
    return int(found[1]) if found else None


def has_provider_library(name: str) -> bool:
    return _runtime_file(f"libonnxruntime_providers_{name}*.so") is not None


def built_for_cuda() -> int | None:
    """The major version of CUDA that ONNX Runtime needs, where its build says so."""
    return _number_in(_runtime_file("build_and_package_info.py"), rb"cuda_version = .(\d+)")


def built_for_tensorrt() -> int | None:
    """The major version of TensorRT that ONNX Runtime's provider links."""
    return _number_in(_runtime_file("libonnxruntime_providers_tensorrt.so"), rb"libnvinfer\.so\.(\d+)")


def tensorrt_wheel_majors() -> list[int]:
    folder = package_folder("tensorrt_libs")
    names = [path.name for path in folder.glob("libnvinfer.so.*")] if folder else []
    return sorted({int(name.split(".")[2]) for name in names})


@cache
def system_has(library: str) -> bool:
    """Whether the dynamic loader finds it. Tried in another process, to keep it out of this one."""
    command = [sys.executable, "-I", "-S", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def tensorrt_module() -> str | None:
    """The Python package that `trt-engine` uses."""
    return next((name for name in ("tensorrt", "tensorrt_rtx") if package_folder(name)), None)


def tensorrt_install_command() -> str:
    """Installs a TensorRT that serves both of its providers."""
    return f"pip install 'tensorrt-cu{built_for_cuda() or 13}=={built_for_tensorrt() or 10}.*'"
