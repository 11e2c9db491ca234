"""ONNX Runtime's WebGPU provider, through Vulkan."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime_ep_webgpu as plugin

from parity.core.names import suggest
from parity.core.report import Proof
from parity.providers import canary, installed, ort, vulkan
from parity.providers.base import Refused, ShapeRange, Target, Unavailable
from parity.providers.native_log import native_log
from parity.providers.ort import onnxruntime
from parity.providers.run_graph import brief

WEBGPU = "WebGpuExecutionProvider"
_ALLOW_SOFTWARE = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"
_PREFIX = "ep.webgpuexecutionprovider."
_REMEDY = (
    "Install the GPU's Vulkan driver and `libvulkan1`. With no GPU, install conda-forge's `mesa-lavapipe` and "
    f"`libvulkan-loader`, and link its `{vulkan.LOADER}` into this Python's `lib` folder."
)
# The provider ignores an option that it does not know, or that is in another case.
OPTIONS = """preferredLayout powerPreference enableInt64 enableRobustness validationMode forceCpuNodeNames
    maxStorageBufferBindingSize maxNumPendingDispatches storageBufferCacheMode uniformBufferCacheMode
    queryResolveBufferCacheMode defaultBufferCacheMode""".split()  # noqa: SIM905
_SETUP = """os.environ["{allow}"] = "1"
import ctypes
import sys

import onnxruntime
import onnxruntime_ep_webgpu as plugin

if os.path.exists(loader := f"{{sys.prefix}}/lib/{loader}"):
    ctypes.CDLL(loader)
onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
options = onnxruntime.SessionOptions()
options.add_provider_for_devices(devices[:1], {options!r})"""


class WebGpuSession(ort.AcceleratedSession):
    execution_provider = WEBGPU

    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        adapter = _proven_adapter(_options(target).get("powerPreference"), half=target.format == "fp16")
        self.proof = Proof(
            runtime=WEBGPU,
            device=str(adapter),
            gpu=None if adapter.is_software else adapter.name,
            versions={name: each for name, each in installed.versions().items() if name.endswith("webgpu")},
        )
        self.adopt(_load(graph, target, ort.session_options(target), _options(target)), graph, target)

    @classmethod
    def load(cls, graph: Path, target: Target, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
        _adapter(_options(target).get("powerPreference"))
        return _load(graph, target, options, _options(target))

    @classmethod
    def device_identity(cls, target: Target) -> str | None:
        return repr(_adapter(target.options.get("powerpreference")))

    @classmethod
    def script(cls, graph: Path, target: Target) -> str:
        setup = _SETUP.format(allow=_ALLOW_SOFTWARE, loader=vulkan.LOADER, options=_options(target))
        return ort.script(target, [], setup)


def _options(target: Target) -> dict[str, str]:
    known = {name.lower(): name for name in OPTIONS}
    spelt = {}
    for typed, value in target.options.items():
        if not (name := known.get(typed.lower().removeprefix(_PREFIX).replace("_", ""))):
            raise Refused(f"webgpu has no option `{typed}`. {suggest(typed, OPTIONS)}")
        spelt[name] = value
    return spelt


@functools.cache
def _adapter(preference: str | None) -> vulkan.Adapter:
    try:
        found = vulkan.adapters(low_power=preference == "low-power")
    except OSError:
        raise Unavailable(f"There is no Vulkan loader ({vulkan.LOADER} does not load). {_REMEDY}") from None
    if not found:
        raise Unavailable(f"Vulkan finds no adapter. {_REMEDY}")
    if not found[0].is_software:
        # WebGPU would pass over a GPU that it cannot use, and the proof would name the wrong adapter.
        os.environ.setdefault("VK_LOADER_DRIVERS_DISABLE", "*lvp*,*swiftshader*")
    return found[0]


@functools.cache
def _device() -> Any:
    os.environ[_ALLOW_SOFTWARE] = "1"  # Without it no device is listed where the kernel shows no GPU.
    try:
        onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
        return next(device for device in onnxruntime.get_ep_devices() if device.ep_name == WEBGPU)
    except Exception as error:
        raise Unavailable(
            f"ONNX Runtime {onnxruntime.__version__} does not take the WebGPU plugin: "
            f"{brief(str(error)) or 'it lists no device'}. Upgrade both."
        ) from error


def _load(
    graph: Path, target: Target, options: onnxruntime.SessionOptions, settings: dict[str, str]
) -> onnxruntime.InferenceSession:
    options.add_provider_for_devices([_device()], settings)
    return ort.load(graph, target, [], options)


@functools.cache
def _proven_adapter(preference: str | None, *, half: bool) -> vulkan.Adapter:
    """The first session in a process settles the adapter, so the canary's has the same preference."""
    adapter, plain = _adapter(preference), Target(provider="webgpu")
    try:
        with native_log() as log, canary.written(half=half) as graph:
            session = _load(
                graph, plain, ort.session_options(plain), {"powerPreference": preference or "high-performance"}
            )
            if not ort.count_nodes(session).get(WEBGPU):
                raise Refused("ONNX Runtime fell back to the CPU")
            ort.execute(session, canary.feeds(half=half))
    except Refused as error:
        said = [line.removeprefix("Warning: ") for line in log if line.startswith("Warning: ") and "required" in line]
        cause = brief(" ".join([str(error).rpartition(" was false. ")[2], *(f"({each})" for each in said[:1])]))
        raise Unavailable(
            f"WebGPU cannot run a tiny {'fp16 ' * half}model on {adapter}: {cause}. "
            f"Its driver may be too old. {_REMEDY}"
        ) from error
    return adapter
