"""From an ONNX file to a strongly typed TensorRT engine. Only calls that TensorRT 10, 11 and RTX share."""

import importlib
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from parity.core.names import suggest
from parity.providers.base import Refused, ShapeRange, Target, Unavailable
from parity.providers.native_log import STDERR
from parity.providers.nvidia import software
from parity.providers.nvidia.start import user_options

Profile = dict[str, tuple[list[int], list[int], list[int]]]
"""The least, usual and greatest shape of each dynamic input, or value of each input that is used as a shape."""

LEVEL, WORKSPACE = "trt_builder_optimization_level", "trt_max_workspace_size"


class Library:
    """The TensorRT package, and the errors that it has logged. All but its chatter also goes to standard error."""

    def __init__(self, name: str) -> None:
        self.name = name
        trt: Any = importlib.import_module(name)
        errors: list[str] = []

        class Logger(trt.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, message: str) -> None:
                if severity in (trt.ILogger.Severity.INTERNAL_ERROR, trt.ILogger.Severity.ERROR):
                    errors.append(message.strip())
                if severity != trt.ILogger.Severity.VERBOSE:
                    os.write(STDERR, f"[{severity.name}] {message.strip()}\n".encode(errors="replace"))

        self.trt, self.errors, self.logger = trt, errors, Logger()
        trt.init_libnvinfer_plugins(self.logger, "")

    def refusal(self, what: str) -> Refused:
        """TensorRT's calls fail by returning None or False, and say why in the log."""
        cause = " ".join(list(dict.fromkeys(self.errors))[:3])
        self.errors.clear()
        return Refused(f"TensorRT could not {what}{f': {cause}' if cause else '.'}")


@cache
def load_library() -> Library:
    """One for the process: TensorRT keeps the first logger that it is given."""
    name = software.tensorrt_module() or "tensorrt"
    try:
        return Library(name)
    except (ImportError, OSError) as error:
        raise Unavailable(f"`import {name}` fails: {error}. Run `{software.tensorrt_install_command()}`.") from error


class Network:
    """A parsed graph, from which engines can be built."""

    def __init__(self, library: Library, graph: Path) -> None:
        trt = library.trt
        library.errors.clear()
        self.library = library
        try:
            self.builder = trt.Builder(library.logger)
        except TypeError as error:  # How the bindings report a constructor that returned null.
            raise library.refusal("start") from error
        self.network = self.builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        self.parser = trt.OnnxParser(self.network, library.logger)  # It owns the weights, so it outlives each build.
        if not self.parser.parse_from_file(str(graph)):
            faults = [_describe(self.parser.get_error(index)) for index in range(self.parser.num_errors)]
            raise Refused(f"TensorRT refused {'; '.join(faults[:3])}") if faults else library.refusal("read the graph")

    def inputs(self) -> list[Any]:
        return [self.network.get_input(index) for index in range(self.network.num_inputs)]

    def profile(self, shapes: Mapping[str, ShapeRange]) -> Profile:
        bounds: Profile = {}
        for tensor in self.inputs():
            if not tensor.is_shape_tensor and -1 not in tuple(tensor.shape):
                continue
            given = shapes.get(graph_name(tensor.name, shapes))
            if given is None or (tensor.is_shape_tensor and not given.values):
                raise Refused(f"TensorRT must know the range of input `{tensor.name}` before it can build an engine.")
            if tensor.is_shape_tensor:
                columns = list(zip(*given.values, strict=True))
                bounds[tensor.name] = (list(map(min, columns)), given.values[0], list(map(max, columns)))
            else:
                bounds[tensor.name] = (given.smallest, given.example, given.largest)
        return bounds

    def build(self, bounds: Profile, target: Target, timings: Path | None = None) -> bytes:
        """The serialised engine. `timings` is read if it exists, and written."""
        self.library.errors.clear()
        config = self.configure(target)
        if bounds:
            config.add_optimization_profile(self._optimization_profile(bounds))
        # TensorRT for RTX times nothing while it builds.
        timing_cache = _attach_timings(config, timings) if timings and self.library.name == "tensorrt" else None
        plan = self.builder.build_serialized_network(self.network, config)
        if plan is None:
            raise self.library.refusal("build an engine")
        if timings and timing_cache is not None:
            timings.write_bytes(timing_cache.serialize())
        return bytes(plan)

    def configure(self, target: Target) -> Any:
        trt = self.library.trt
        config = self.builder.create_builder_config()
        if target.format == "tf32":
            config.set_flag(trt.BuilderFlag.TF32)
        else:
            config.clear_flag(trt.BuilderFlag.TF32)
        options = read_options(target) | ({} if target.optimize else {LEVEL: 0})
        if LEVEL in options:
            config.builder_optimization_level = options[LEVEL]
        if WORKSPACE in options:
            config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, options[WORKSPACE])
        return config

    def _optimization_profile(self, bounds: Profile) -> Any:
        profile = self.builder.create_optimization_profile()
        for tensor in self.inputs():
            if tensor.name in bounds:
                try:
                    (profile.set_shape_input if tensor.is_shape_tensor else profile.set_shape)(
                        tensor.name, *bounds[tensor.name]
                    )
                except (RuntimeError, ValueError) as error:
                    raise Refused(f"TensorRT refused the range of input `{tensor.name}`: {error}") from error
        return profile


def graph_name(name: str, known: Mapping[str, object]) -> str:
    """The parser puts two underscores before the name of an input that is also an output."""
    return name if name in known else name.removeprefix("__")


def _describe(fault: Any) -> str:
    # A check that always fails describes itself as "false".
    why = "the operator is not supported" if fault.desc().strip() == "false" else fault.desc().strip()
    if not fault.node_operator():
        return f"the graph: {why}"
    node = f"`{fault.node_name()}`" if fault.node_name() else f"number {fault.node()}"
    return f"node {node} ({fault.node_operator()}): {why}"


def read_options(target: Target) -> dict[str, int]:
    options = user_options(target)
    for name, value in options.items():
        if name not in (LEVEL, WORKSPACE):
            raise Refused(f"trt-engine has no option `{name}`. {suggest(name, [LEVEL, WORKSPACE])}")
        limit = 5 if name == LEVEL else 2**63
        if not value.isdecimal() or int(value) > limit:
            raise Refused(f"`{name}` takes {'0 to 5' if name == LEVEL else 'a number of bytes'}, not `{value}`.")
    return {name: int(value) for name, value in options.items()}


def _attach_timings(config: Any, path: Path) -> Any:
    """Timings that TensorRT turns down, such as another GPU's, give way to empty ones."""
    for content in (path.read_bytes() if path.exists() else b"", b""):
        timing_cache = config.create_timing_cache(content)
        if timing_cache is not None and config.set_timing_cache(timing_cache, False):
            return timing_cache
    return None
