"""ONNX Runtime's CUDA provider, and what its TensorRT provider shares with it."""

import contextlib
import ctypes
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

from parity.providers import canary, gpu, installed, ort
from parity.providers.base import Refused, ShapeRange, Target, Unavailable
from parity.providers.native_log import native_log
from parity.providers.ort import onnxruntime
from parity.providers.placement import Placed, count_cpu_fallback

CUDA = "CUDAExecutionProvider"
_MISSING_LIBRARY = re.compile(r"(lib[\w.+-]+): cannot open shared object file")


def cuda_options(target: Target) -> dict[str, str]:
    own = user_options(target) if target.provider == "cuda" else {}
    return own | {"use_tf32": str(int(target.precision == "tf32"))}


def user_options(target: Target) -> dict[str, str]:
    """Without `device_id`: a session's process sees only the GPU that it was given."""
    return {name: value for name, value in target.options.items() if name != "device_id"}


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


def prove(providers: ort.Providers) -> None:
    """Raises Unavailable unless the first of the providers runs the canary."""
    name = providers[0][0]
    try:
        with native_log() as log, canary.written() as graph:
            session = ort.load(graph, Target(provider="cpu"), providers)
            if not ort.count_nodes(session).get(name):
                raise Refused(f"ONNX Runtime fell back to {' and '.join(ort.count_nodes(session))}.")
            ort.execute(session, canary.feeds())
    except Refused as error:
        raise Unavailable(_explain(name, str(error), log)) from error


def _explain(provider: str, error: str, log: list[str]) -> str:
    cuda = installed.built_for_cuda()
    remedy = (
        f"It needs CUDA{f' {cuda}' if cuda else ''} and cuDNN: install a PyTorch built for that CUDA, "
        "or run `pip install 'onnxruntime-gpu[cuda,cudnn]'`."
    )
    missing = _MISSING_LIBRARY.search("\n".join([*log, error]))
    if not missing:
        logged = [line.rpartition(" : ")[2] for line in log if "[E:" in line]
        cause = " ".join([error, *logged[:1]]).rstrip(".")
        return f"{provider} cannot run a tiny model here: {cause}. {remedy}"
    if missing[1].startswith("libcuda.so"):
        remedy = "Install the NVIDIA driver, and start a container with `--gpus all`."
    elif missing[1].startswith(("libnvinfer", "libnvonnxparser")):
        remedy = f"Run `{installed.tensorrt_install_command()}`."
    return f"{provider} cannot load {missing[1]}. {remedy}"


class GpuSession(ort.OrtSession):
    def adopt(self, session: onnxruntime.InferenceSession, graph: Path) -> None:
        """Takes the session if the graph really runs on this provider, and completes the proof."""
        if self.execution_provider not in session.get_providers():
            raise Unavailable(
                f"ONNX Runtime fell back from {self.execution_provider} to {session.get_providers()[0]}. "
                "Run `onnx-parity doctor`."
            )
        placed = [
            Placed(part.ep_name, node.name, node.op_type)
            for part in session.get_provider_graph_assignment_info()
            for node in part.get_nodes()
        ]
        self.proof.cpu_fallback_nodes = count_cpu_fallback(graph, placed, self.execution_provider, ort.CPU)
        self.proof.nodes = ort.count_nodes(session)
        self.proof.versions["onnxruntime"] = onnxruntime.__version__
        self.session = session


class CudaSession(GpuSession):
    execution_provider = CUDA

    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        self.proof = gpu.start(target, CUDA)
        preload_cuda()
        prove([(CUDA, cuda_options(target.model_copy(update={"options": {}})))])
        self.adopt(ort.load(graph, target, [(CUDA, cuda_options(target))]), graph)
