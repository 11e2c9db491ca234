"""A native TensorRT engine, with no ONNX Runtime around it."""

import functools
import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx_ir as ir

from parity.core.arrays import Array
from parity.graph import files, walk
from parity.providers import canary, placement
from parity.providers.base import Refused, Session, ShapeRange, Target, Unavailable
from parity.providers.nvidia import software
from parity.providers.nvidia.engine_cache import Stash, engine_archive, timing_archive
from parity.providers.nvidia.start import start
from parity.providers.nvidia.trt_build import Library, Network, Profile, load_library, read_options
from parity.providers.nvidia.trt_run import Device, Runner

_CONTRADICTORY_PROFILE = re.compile(r"not self-consistent|violate shape constraints")
_LONGEST_SHAPE_INPUT = 64
_SCRIPT = """import {package} as trt
import torch

options = {options!r}
logger = trt.Logger()
trt.init_libnvinfer_plugins(logger, "")
builder = trt.Builder(logger)
network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
parser = trt.OnnxParser(network, logger)
assert parser.parse_from_file(model), parser.get_error(0)
config = builder.create_builder_config()
(config.set_flag if {tf32} else config.clear_flag)(trt.BuilderFlag.TF32)
if "trt_builder_optimization_level" in options:
    config.builder_optimization_level = options["trt_builder_optimization_level"]
if "trt_max_workspace_size" in options:
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, options["trt_max_workspace_size"])
plan = builder.build_serialized_network(network, config)
print("TensorRT", trt.__version__, "built", plan.nbytes, "bytes")


def run(feeds):
    runtime = trt.Runtime(logger)
    engine = runtime.deserialize_cuda_engine(plan)
    context = engine.create_execution_context()
    memory = {{name: torch.from_numpy(feed).cuda() for name, feed in feeds.items()}}
    for name, truth in expected.items():
        memory[name] = torch.from_numpy(np.zeros(truth.shape, trt.nptype(engine.get_tensor_dtype(name)))).cuda()
    for name, tensor in memory.items():
        context.set_tensor_address(name, tensor.data_ptr())
    context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
    return [memory[name].cpu().numpy() for name in expected]
"""


@functools.cache
def _proven_device(library: Library) -> Device:
    """Once in a process is enough, and each proof costs a build."""
    device = Device()
    try:
        with canary.written() as graph:
            plan = Network(library, graph).build({}, Target(provider="trt-engine"))
            Runner(library, plan, device).run(canary.feeds())
    except Refused as error:
        hint = "TensorRT for RTX does not run on every GPU, an H100 for one. " * (library.name == "tensorrt_rtx")
        raise Unavailable(
            f"{library.name} {library.trt.__version__} cannot run a tiny model here. {error} "
            f"{hint}Run `{software.tensorrt_install_command()}`, and check that it supports this GPU and driver."
        ) from error
    return device


def _exactly(feed: Array) -> ShapeRange:
    shape = list(feed.shape)
    values = [feed.reshape(-1).tolist()] if feed.dtype.kind == "i" and feed.size <= _LONGEST_SHAPE_INPUT else []
    return ShapeRange(smallest=shape, example=shape, largest=shape, values=values)


class EngineSession(Session):
    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        self.proof = start(target, software.tensorrt_module() or "tensorrt")
        self._library = load_library()
        self._device = _proven_device(self._library)
        structure = files.load(graph).graph
        self._output_types = {walk.name(value): value.dtype for value in structure.outputs}
        self.proof.versions[self._library.name] = self._library.trt.__version__
        self.proof.nodes = {self._library.name: len(structure)}
        self.proof.types = placement.Computation(graph).types()
        self._graph, self._target = graph, target
        self._network = Network(self._library, graph)
        self._bounds: Profile | None = None
        self._engine_per_shape = False
        try:
            self._load(self._network.profile(shapes))
        except Refused as error:
            # Axes that depend on each other, like a mask as long as past and new tokens together, can make a
            # profile whose corners no real input reaches. That is no fault of the graph's.
            if not _CONTRADICTORY_PROFILE.search(str(error)):
                raise
            self._engine_per_shape = True

    @classmethod
    def script(cls, graph: Path, target: Target) -> str:
        return _SCRIPT.format(
            package=software.tensorrt_module(), tf32=target.format == "tf32", options=read_options(target)
        )

    def _load(self, bounds: Profile) -> None:
        with closing(Stash(engine_archive(self._graph, self._target, self.proof, bounds))) as engines:
            plan = engines.folder / "plan"
            self._runner = self._cached(plan) or self._built(plan, bounds)
            engines.publish()
        self._bounds = bounds

    def _cached(self, plan: Path) -> Runner | None:
        try:
            return Runner(self._library, plan.read_bytes(), self._device) if plan.exists() else None
        except Refused:
            return None

    def _built(self, plan: Path, bounds: Profile) -> Runner:
        with closing(Stash(timing_archive(self._target, self.proof))) as timings:
            content = self._network.build(bounds, self._target, timings.folder / "timings")
            timings.publish()
        if self._target.engine_cache:
            plan.write_bytes(content)
        return Runner(self._library, content, self._device)

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        if self._engine_per_shape:
            bounds = self._network.profile({name: _exactly(np.asarray(feed)) for name, feed in feeds.items()})
            if bounds != self._bounds:
                self._load(bounds)
        results = self._runner.run(feeds)
        if lost := self._output_types.keys() - results.keys():
            raise Refused(f"TensorRT dropped the output `{min(lost)}`.")
        return {name: _as_declared(results[name], kind) for name, kind in self._output_types.items()}

    def warnings(self) -> list[str]:
        if not self._engine_per_shape:
            return []
        return ["TensorRT rejected one profile for all the sizes, so each size ran on an engine of its own."]

    def close(self) -> None:
        vars(self).pop("_runner", None)


def _as_declared(result: Array, kind: ir.DataType | None) -> Array:
    """TensorRT computes a float64 graph in float32."""
    if kind == ir.DataType.DOUBLE:
        return result.astype(np.float64)
    return result.astype(np.float32) if result.dtype == ml_dtypes.bfloat16 else result
