"""Asks the NVIDIA driver which GPUs this process may use.

Asking starts CUDA, which does not survive a fork. A process that must not do so runs this file as a script, so it
imports only the standard library.
"""

import ctypes
import json
from dataclasses import asdict, dataclass, field

NO_DEVICE = 100


@dataclass(frozen=True)
class Driver:
    devices: list[str] = field(default_factory=list)
    """The visible GPUs' names, in CUDA's order."""
    version: str = ""
    cuda_major: int = 0
    """The newest CUDA that the driver can run."""
    problem: str = ""
    """Why there is no device: the cause and the remedy."""


def query() -> Driver:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Driver(
            problem="There is no NVIDIA driver (libcuda.so.1 does not load). "
            "Use a machine with an NVIDIA GPU and its driver, and start a container there with `--gpus all`."
        )
    count, level = ctypes.c_int(), ctypes.c_int()
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    if status not in (0, NO_DEVICE):
        return Driver(
            problem=f"The NVIDIA driver does not start ({_error_name(cuda, status)}). "
            "See whether `nvidia-smi` works; after a driver update, reboot."
        )
    if not count.value:
        return Driver(
            problem="The NVIDIA driver sees no GPU. "
            "Check CUDA_VISIBLE_DEVICES, and start a container with `--gpus all`."
        )
    cuda.cuDriverGetVersion(ctypes.byref(level))
    major, minor = level.value // 1000, level.value % 1000 // 10
    names = [_device_name(cuda, index) for index in range(count.value)]
    return Driver(names, _release() or f"CUDA {major}.{minor}", major)


def _error_name(cuda: ctypes.CDLL, status: int) -> str:
    name = ctypes.c_char_p()
    cuda.cuGetErrorName(status, ctypes.byref(name))
    return name.value.decode() if name.value else f"error {status}"


def _device_name(cuda: ctypes.CDLL, index: int) -> str:
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    cuda.cuDeviceGet(ctypes.byref(device), index)
    cuda.cuDeviceGetName(name, len(name), device)
    return name.value.decode(errors="replace")


def _release() -> str:
    """Such as 580.65.06. Only the management library knows it, and a container may lack that."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return ""
    release = ctypes.create_string_buffer(96)
    if nvml.nvmlInit_v2() == 0:
        nvml.nvmlSystemGetDriverVersion(release, len(release))
        nvml.nvmlShutdown()
    return release.value.decode(errors="replace")


if __name__ == "__main__":
    print(json.dumps(asdict(query())))
