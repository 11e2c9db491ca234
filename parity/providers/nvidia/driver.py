"""Asks the NVIDIA driver which GPUs this process may use.

Asking starts CUDA, which does not survive a fork. A process that must not do so runs this file as a script, so it
imports only the standard library.
"""

import ctypes
import json
from dataclasses import asdict, dataclass, field

NO_DEVICE = 100
_CAPABILITY_ATTRIBUTES = (75, 76)


@dataclass(frozen=True)
class Driver:
    devices: list[str] = field(default_factory=list)
    """The visible GPUs' names, in CUDA's order."""
    version: str = ""
    cuda_major: int = 0
    """The newest CUDA that the driver can run."""
    capabilities: list[int] = field(default_factory=list)
    """Of each device: 75 for compute capability 7.5, and 0 where the driver does not say."""
    problem: str = ""
    """Why there is no device: the cause and the remedy."""
    broken: bool = False
    """The driver is installed and fails, so there is most likely a GPU behind it."""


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
            "See whether `nvidia-smi` works; after a driver update, reboot.",
            broken=True,
        )
    if not count.value:
        return Driver(
            problem="The NVIDIA driver sees no GPU. "
            "Check CUDA_VISIBLE_DEVICES, and start a container with `--gpus all`."
        )
    cuda.cuDriverGetVersion(ctypes.byref(level))
    major, minor = level.value // 1000, level.value % 1000 // 10
    devices = [ctypes.c_int() for _ in range(count.value)]
    for index, device in enumerate(devices):
        cuda.cuDeviceGet(ctypes.byref(device), index)
    names = [_device_name(cuda, device) for device in devices]
    return Driver(names, _release() or f"CUDA {major}.{minor}", major, [_capability(cuda, each) for each in devices])


def _error_name(cuda: ctypes.CDLL, status: int) -> str:
    name = ctypes.c_char_p()
    cuda.cuGetErrorName(status, ctypes.byref(name))
    return name.value.decode() if name.value else f"error {status}"


def _device_name(cuda: ctypes.CDLL, device: ctypes.c_int) -> str:
    name = ctypes.create_string_buffer(256)
    cuda.cuDeviceGetName(name, len(name), device)
    return name.value.decode(errors="replace")


def _capability(cuda: ctypes.CDLL, device: ctypes.c_int) -> int:
    major, minor = ctypes.c_int(), ctypes.c_int()
    if hasattr(cuda, "cuDeviceGetAttribute"):
        for value, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES, strict=True):
            cuda.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
    return 10 * major.value + minor.value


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
