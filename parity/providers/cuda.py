"""ONNX Runtime's CUDA provider, and what its TensorRT provider shares with it."""

import contextlib
import ctypes
import functools
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

from parity.providers import canary, ort
from parity.providers.base import Refused, ShapeRange, Target, Unavailable
from parity.providers.native_log import native_log
from parity.providers.nvidia import software
from parity.providers.nvidia.start import start, user_options
from parity.providers.ort import onnxruntime

CUDA = "CUDAExecutionProvider"
_MISSING_LIBRARY = re.compile(r"(lib[\w.+-]+): cannot open shared object file")
_NO_CODE = re.compile(r"no kernel image|NoKernelImage|ARCH_MISMATCH")


def cuda_options(target: Target) -> dict[str, str]:
    own = user_options(target) if target.provider == "cuda" else {}
    return own | {"use_tf32": str(int(target.format == "tf32"))}


def script(target: Target, providers: ort.Providers) -> str:
    override = "" if target.format == "tf32" else 'os.environ["NVIDIA_TF32_OVERRIDE"] = "0"\n'
    return ort.script(target, providers, f"{override}{ort.PLAIN_SETUP}\nonnxruntime.preload_dlls()")


def preload_cuda() -> None:
    """Loads NVIDIA's wheels, which are not on the loader's path. The canary finds what is still missing."""
    with contextlib.redirect_stdout(io.StringIO()):
        # A second cuDNN beside PyTorch's would be handed the first one's parts.
        onnxruntime.preload_dlls(cudnn=not _is_loaded("libcudnn.so.9"))


def _is_loaded(library: str) -> bool:
    try:
        ctypes.CDLL(library, mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


@functools.cache
def prove(name: str) -> None:
    """Raises Unavailable unless this execution provider runs the canary. Once in a process is enough."""
    # With no option at all, the TensorRT provider would take its settings from ORT_TENSORRT_* variables.
    providers = [(each, {"device_id": "0"}) for each in dict.fromkeys([name, CUDA])]
    try:
        with native_log() as log, canary.written() as graph:
            session = ort.load(graph, Target(provider="cpu"), providers)
            if not ort.count_nodes(session).get(name):
                raise Refused(f"ONNX Runtime fell back to {' and '.join(ort.count_nodes(session))}.")
            ort.execute(session, canary.feeds())
    except Refused as error:
        raise Unavailable(_explain(name, str(error), log)) from error


def _explain(provider: str, error: str, log: list[str]) -> str:
    cuda = software.built_for_cuda()
    remedy = (
        f"It needs CUDA{f' {cuda}' if cuda else ''} and cuDNN: install a PyTorch built for that CUDA, "
        "or run `pip install 'onnxruntime-gpu[cuda,cudnn]'`."
    )
    missing = _MISSING_LIBRARY.search("\n".join([*log, error]))
    if _NO_CODE.search("\n".join([*log, error])):
        return f"This onnxruntime-gpu, or its cuDNN, has no code for this GPU. {software.another_build()}"
    if not missing:
        logged = [line.rpartition(" : ")[2] for line in log if "[E:" in line]
        cause = " ".join([error, *logged[:1]]).rstrip(".")
        return f"{provider} cannot run a tiny model here: {cause}. {remedy}"
    if missing[1].startswith("libcuda.so"):
        remedy = "Install the NVIDIA driver, and start a container with `--gpus all`."
    elif missing[1].startswith(("libnvinfer", "libnvonnxparser")):
        remedy = f"Run `{software.tensorrt_install_command()}`."
    return f"{provider} cannot load {missing[1]}. {remedy}"


class CudaSession(ort.AcceleratedSession):
    execution_provider = CUDA

    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        self.proof = start(target, CUDA)
        preload_cuda()
        prove(CUDA)
        self.adopt(ort.load(graph, target, [(CUDA, cuda_options(target))]), graph, target)

    @classmethod
    def load(cls, graph: Path, target: Target, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
        start(target, CUDA)
        preload_cuda()
        return ort.load(graph, target, [(CUDA, cuda_options(target))], options)

    @classmethod
    def script(cls, graph: Path, target: Target) -> str:
        return script(target, [(CUDA, cuda_options(target))])
