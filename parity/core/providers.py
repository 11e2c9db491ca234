"""The table of providers. The config, the plan, `doctor`, the Action and the manual all read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from parity.core.names import canonical
from parity.core.precisions import PRECISIONS, Format, Precision
from parity.core.words import listed

_OF_TENSORRT: tuple[Format, ...] = ("fp32", "tf32", "fp16", "bf16", "int8")


@dataclass(frozen=True, kw_only=True)
class ProviderRow:
    runs: str
    """For the manual: what runs."""
    needs: str
    """For the manual: what must be installed."""
    session: str
    """Its subclass of `providers.base.Session`. Only workers import it."""
    formats: tuple[Format, ...]
    spellings: tuple[str, ...] = ()
    package: str | None = None
    """What it imports beside ONNX Runtime, and that package's name. The extra of the provider's name installs it."""
    by_default: bool = False
    """It runs where the config names no provider, if the machine has it."""
    nvidia: str | None = None
    """Set if it takes an NVIDIA GPU: the function that says which of its software is missing."""
    picks_device: bool = False
    """Only its runtime knows which device it runs on, so the cache must ask it."""
    has_passes: bool = False
    """ONNX Runtime's graph passes run, and `disabled_optimizers` applies."""
    builds_engines: bool = False
    """Loading a graph can take minutes, and leaves a log."""
    symmetric: bool = False
    """It takes quantised graphs only with zero points of 0 and float biases."""
    predicts: bool = False
    """It stands in for a GPU."""


PROVIDERS = {
    "cpu": ProviderRow(
        runs="ONNX Runtime's CPU provider",
        needs="The `[cpu]` extra, or one of the GPU extras",
        session="parity.providers.ort:CpuSession",
        formats=("fp32", "fp16", "int8", "int8-dynamic", "int4"),
        spellings=("CPUExecutionProvider",),
        by_default=True,
        has_passes=True,
    ),
    "cuda": ProviderRow(
        runs="ONNX Runtime's CUDA provider",
        needs="The `[gpu]` extra for CUDA 13, or `[gpu-cu12]` for CUDA 12. PyTorch brings CUDA's libraries and cuDNN.",
        session="parity.providers.cuda:CudaSession",
        formats=(*_OF_TENSORRT, "int4"),
        spellings=("CUDAExecutionProvider", "gpu"),
        by_default=True,
        nvidia="parity.providers.nvidia.software:for_cuda",
        has_passes=True,
    ),
    "tensorrt": ProviderRow(
        runs="ONNX Runtime's TensorRT provider, with CUDA behind it",
        needs="All that `cuda` needs, and TensorRT 10: `pip install 'tensorrt-cu13==10.*'`, or `-cu12`",
        session="parity.providers.tensorrt:TensorrtSession",
        formats=_OF_TENSORRT,
        spellings=("TensorrtExecutionProvider", "trt"),
        by_default=True,
        nvidia="parity.providers.nvidia.software:for_tensorrt",
        has_passes=True,
        builds_engines=True,
        symmetric=True,
    ),
    "trt-engine": ProviderRow(
        runs="A native, strongly typed TensorRT engine",
        needs="The `tensorrt` package, 10 or 11, or else `tensorrt_rtx`; a CUDA build of PyTorch",
        session="parity.providers.trt_engine:EngineSession",
        formats=_OF_TENSORRT,
        spellings=("trt_engine",),
        by_default=True,
        nvidia="parity.providers.nvidia.software:for_engines",
        builds_engines=True,
        symmetric=True,
    ),
    "emulated": ProviderRow(
        runs="The CPU, with every tensor rounded to fp16 or bf16",
        needs="The same as `cpu`",
        session="parity.providers.emulated:EmulatedSession",
        formats=("fp16", "bf16"),
        predicts=True,
    ),
    "openvino": ProviderRow(
        runs="OpenVINO's own runtime, on the CPU unless its options name another device",
        needs="The `[openvino]` extra, beside `[cpu]` or a GPU extra",
        session="parity.providers.openvino:OpenVinoSession",
        formats=("fp32", "fp16", "bf16", "int8", "int8-dynamic", "int4"),
        package="openvino",
        picks_device=True,
    ),
    "webgpu": ProviderRow(
        runs="ONNX Runtime's WebGPU provider, on a GPU or a software adapter",
        needs="The `[webgpu]` extra, beside `[cpu]` or a GPU extra; Vulkan's loader and a driver",
        session="parity.providers.webgpu:WebGpuSession",
        formats=("fp32", "fp16", "int4"),
        spellings=("WebGpuExecutionProvider",),
        package="onnxruntime_ep_webgpu",
        picks_device=True,
        has_passes=True,
    ),
}

if TYPE_CHECKING:
    Provider = str
else:
    Provider = Literal[*PROVIDERS]


def provider_name(word: object) -> Provider:
    spellings = {spelling.lower(): name for name, row in PROVIDERS.items() for spelling in row.spellings}
    return canonical(word, "provider", PROVIDERS, spellings)


def default_providers() -> list[Provider]:
    """On a machine that has them all."""
    return [name for name, row in PROVIDERS.items() if row.by_default]


def precisions_of(provider: Provider) -> list[Precision]:
    return [name for name, row in PRECISIONS.items() if row.format in PROVIDERS[provider].formats]


def meaningless(provider: Provider, precision: Precision) -> str | None:
    """Why this pair is skipped on any machine, or None when it runs."""
    if precision in precisions_of(provider):
        return None
    hint = f" `emulated` predicts {precision}." if precision in precisions_of("emulated") else ""
    return f"`{provider}` runs {listed(precisions_of(provider))} only, not {precision}.{hint}"
