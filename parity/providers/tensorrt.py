"""ONNX Runtime's TensorRT provider."""

import ctypes
import importlib
import re
from collections.abc import Mapping
from pathlib import Path

import onnx_ir as ir

from parity.core.arrays import Array
from parity.graph import files, walk
from parity.providers import cuda, ort
from parity.providers.base import Refused, ShapeRange, Target
from parity.providers.nvidia import software
from parity.providers.nvidia.engine_cache import Stash, engine_archive, timing_archive
from parity.providers.nvidia.start import start, user_options
from parity.providers.ort import onnxruntime

TENSORRT = "TensorrtExecutionProvider"
_PROFILE_OPTIONS = ("trt_profile_min_shapes", "trt_profile_opt_shapes", "trt_profile_max_shapes")
# An engine built with one of these depends on a file that its key does not cover.
_FILE_OPTIONS = {"trt_int8_calibration_table_name", "trt_extra_plugin_lib_paths"}
_LAST_STRONGLY_TYPED = (1, 26)
_PRECISION_FLAGS = ("trt_fp16_enable", "trt_bf16_enable", "trt_int8_enable")
_SWITCH = re.compile(r".*_(enable|fallback|compatible|log)|trt_(dump|force|int8_use)_.*")


def _spelt_out(options: Mapping[str, str]) -> dict[str, str]:
    """The config writes booleans as 1 and 0. This provider, unlike the others, takes only True and False."""
    words = {"1": "True", "0": "False"}
    return {name: words.get(value, value) if _SWITCH.fullmatch(name) else value for name, value in options.items()}


def _follows_graph_types() -> bool:
    """Older providers build a strongly typed network, unless a precision flag is set."""
    return tuple(map(int, onnxruntime.__version__.split(".")[:2])) <= _LAST_STRONGLY_TYPED


def graph_options(model: ir.Model, target: Target) -> dict[str, str]:
    """All that shapes an engine but its profile."""
    return precision_options(model, target) | _spelt_out(user_options(target))


def precision_options(model: ir.Model, target: Target) -> dict[str, str]:
    """A weakly typed network uses only the types that are enabled, whatever the graph says."""
    if target.format in ("fp32", "tf32") or _follows_graph_types():
        return {}
    types = walk.stored_types(model.graph)
    used = {
        "trt_fp16_enable": ir.DataType.FLOAT16 in types,
        "trt_bf16_enable": ir.DataType.BFLOAT16 in types,
        "trt_int8_enable": any(node.op_type == "DequantizeLinear" for node in model.graph.all_nodes()),
    }
    return {option: "True" for option, needed in used.items() if needed}


def profile_options(model: ir.Model, shapes: Mapping[str, ShapeRange]) -> dict[str, str]:
    """One engine for all the declared sizes. Without these, the provider builds again at each new size."""
    dynamic = [
        walk.name(value)
        for value in model.graph.inputs
        if value.name in shapes and not all(isinstance(size, int) and size > 0 for size in value.shape or ())
    ]
    if not dynamic or any(separator in name for name in dynamic for separator in ":,"):
        return {}
    corners = zip(
        *((shapes[name].smallest, shapes[name].example, shapes[name].largest) for name in dynamic), strict=True
    )
    return {
        option: ",".join(f"{name}:{'x'.join(map(str, shape))}" for name, shape in zip(dynamic, corner, strict=True))
        for option, corner in zip(_PROFILE_OPTIONS, corners, strict=True)
    }


def _preload_tensorrt() -> None:
    if software.built_for_tensorrt() in software.tensorrt_wheel_majors():
        importlib.import_module("tensorrt_libs")


def _loaded_version() -> str:
    number = ctypes.CDLL(f"libnvinfer.so.{software.built_for_tensorrt()}").getInferLibVersion()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


class TensorrtSession(cuda.CudaSession):
    """CUDA stands in when passes are listed: it meets every pass that TensorRT does, and builds no engine."""

    execution_provider = TENSORRT

    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        self.proof = start(target, TENSORRT)
        cuda.preload_cuda()
        _preload_tensorrt()
        cuda.prove(TENSORRT)
        self.proof.versions |= {"tensorrt": _loaded_version(), "onnxruntime": onnxruntime.__version__}
        if _FILE_OPTIONS & target.options.keys():
            target = target.model_copy(update={"engine_cache": None})
        self._graph, self._target = graph, target
        model = files.load(graph)
        self._options = graph_options(model, target)
        self._profile = {} if target.options.keys() & _PROFILE_OPTIONS else profile_options(model, shapes)
        self._engines = Stash(engine_archive(graph, target, self.proof, self._profile))
        self._timings = Stash(timing_archive(target, self.proof))
        self._warm = self._engines.restored or self._timings.restored
        try:
            self._load()
        except BaseException:
            self.close()
            raise

    def _load(self) -> None:
        while True:
            try:
                self.adopt(ort.load(self._graph, self._target, self._providers()), self._graph, self._target)
                break
            except Refused as error:
                if not self._drop_cache(error) and not self._drop_profile():
                    raise
        if any(self._options.get(flag, "").lower() == "true" for flag in _PRECISION_FLAGS):
            self.proof.types = {}  # TensorRT chooses each layer's, and does not say.

    @classmethod
    def script(cls, graph: Path, target: Target) -> str:
        options = graph_options(files.load(graph), target) or {"device_id": "0"}
        return cuda.script(target, [(TENSORRT, options), (cuda.CUDA, cuda.cuda_options(target))])

    def _drop_cache(self, error: Refused) -> bool:
        """An intact engine may still not load, as on a slice of the GPU that it was built on."""
        if not self._warm or not any(word in str(error) for word in ("deserialize", "timing cache")):
            return False
        self._warm = False
        self._engines.clear()
        self._timings.clear()
        return True

    def _drop_profile(self) -> bool:
        """The provider rejects a profile that leaves out a shape input, or the inner inputs of a graph it splits."""
        had, self._profile = bool(self._profile), {}
        return had

    def _providers(self) -> ort.Providers:
        options = self._options | self._profile
        caches = (
            ("engine", self._target.engine_cache, self._engines),
            ("timing", self._target.timing_cache, self._timings),
        )
        for kind, shared, stash in caches:
            options[f"trt_{kind}_cache_enable"] = str(shared is not None)
            if shared:
                options[f"trt_{kind}_cache_path"] = str(stash.folder)
        return [(TENSORRT, options), (cuda.CUDA, cuda.cuda_options(self._target))]

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        # Without a profile, engines are built or read during a run rather than at loading.
        try:
            outputs = super().run(feeds)
        except Refused as error:
            if not self._drop_cache(error):
                raise
            self._load()
            outputs = super().run(feeds)
        self._engines.publish()
        self._timings.publish()
        return outputs

    def close(self) -> None:
        super().close()
        self._engines.close()
        self._timings.close()
