"""Asks Vulkan which adapters there are. ONNX Runtime's WebGPU provider does not say which one it runs on."""

import ctypes
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

LOADER = "libvulkan.so.1"
_INSTANCE_CREATE_INFO = struct.pack("I60x", 1)
_PROPERTIES = struct.Struct("4xI8xI256s16s")
_PROPERTIES_BYTES = 1024
_INTEGRATED, _DISCRETE, _CPU = 1, 2, 4


@dataclass(frozen=True)
class Adapter:
    name: str
    kind: int
    driver: str
    """Changes with every build of the driver."""

    @property
    def is_software(self) -> bool:
        return self.kind == _CPU

    def __str__(self) -> str:
        return f"{self.name}, a software adapter" if self.is_software else self.name


def loader() -> str:
    """This Python's own comes first: conda's finds the drivers that are installed beside it."""
    own = Path(sys.prefix, "lib", LOADER)
    return str(own) if own.exists() else LOADER


def adapters(*, low_power: bool = False) -> list[Adapter]:
    """In the order in which WebGPU prefers them. Raises OSError where there is no loader."""
    vulkan, instance, count = ctypes.CDLL(loader()), ctypes.c_void_p(), ctypes.c_uint32()
    if vulkan.vkCreateInstance(_INSTANCE_CREATE_INFO, None, ctypes.byref(instance)):
        return []
    try:
        vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), None)
        devices = (ctypes.c_void_p * count.value)()
        vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices)
        found = [_described(vulkan, ctypes.c_void_p(device)) for device in devices]
    finally:
        vulkan.vkDestroyInstance(instance, None)
    best = _INTEGRATED if low_power else _DISCRETE
    return sorted(found, key=lambda each: (each.is_software, each.kind != best))


def _described(vulkan: ctypes.CDLL, device: ctypes.c_void_p) -> Adapter:
    properties = ctypes.create_string_buffer(_PROPERTIES_BYTES)
    vulkan.vkGetPhysicalDeviceProperties(device, properties)
    version, kind, name, build = _PROPERTIES.unpack_from(properties)
    return Adapter(name.partition(b"\0")[0].decode(errors="replace"), kind, f"{version} {build.hex()}")
