"""OpenVINO's own runtime."""

import functools
import re
import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from parity.core.arrays import Array
from parity.core.precisions import budget
from parity.core.report import Proof
from parity.core.words import few, listed
from parity.graph import files, walk
from parity.graph.adopt import native_precision
from parity.providers.base import LacksPrecision, Refused, Session, ShapeRange, Target, Unavailable
from parity.providers.placement import Computation

# `import openvino` imports its model converter if it can, and that reports the import to Intel.
_TELEMETRY = ("openvino.tools.ovc", "openvino_telemetry")
sys.modules.update(dict.fromkeys(_TELEMETRY))  # type: ignore[arg-type]
import openvino  # noqa: E402

HINT = "INFERENCE_PRECISION_HINT"
_DEVICE_OPTIONS = ("device", "device_type")
_TYPES = {"f32": "fp32", "f16": "fp16", "f64": "fp64", "i8": "int8", "u8": "int8", "i32": "int32", "i64": "int64"}
_NOT_COMPUTING = {"Input", "Output", "Const", "Reorder", "Convert", "Reshape", "If", "Loop", "TensorIterator"}
_ALWAYS_COMPUTING = {"MatMul", "FullyConnected", "Convolution"}  # One takes the name of a cast that was dropped.
_LAYER_FACTS = ("layerType", "originalLayersNames", "runtimePrecision")
_ADDED_CAST = re.compile(r"\bConvert_\d+\b")
_TRACE = re.compile(r"(?:Exception from|Check '.*?' failed at) \S+:\d+:\s*")
_SCRIPT = """import sys

sys.modules.update(dict.fromkeys({telemetry!r}))  # Keeps OpenVINO's telemetry from loading.
import openvino

compiled = openvino.Core().compile_model(model, {device!r}, {config!r})
print("OpenVINO", openvino.__version__, compiled.get_property("EXECUTION_DEVICES"))


def run(feeds):
    return compiled({{port: feeds[name] for port in compiled.inputs for name in port.names & feeds.keys()}}).to_tuple()
"""


class OpenVinoSession(Session):
    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        self._target, self._device = target, _proven_device(target)
        structure = files.load(graph)
        self._outputs = walk.names(structure.graph.outputs)
        self._declared, self._narrowest = Computation(graph).types(), native_precision(structure)
        # Pinned, the threads of several workers would share the first cores.
        on_cpu = {"INFERENCE_NUM_THREADS": str(target.threads), "ENABLE_CPU_PINNING": "NO"}
        tuning = on_cpu if self._device == "CPU" else {}
        try:
            model = _with_fp32_for_bf16(_core().read_model(graph))
            self._compiled = _core().compile_model(model, self._device, tuning | _config(target))
        except RuntimeError as error:
            raise Refused(_plain(error).replace(f"{graph.parent}/", "")) from error
        types = _types_that_run(model, self._compiled)
        self._check(types)
        name = _property(self._device, "FULL_DEVICE_NAME")
        self.proof = Proof(
            runtime="OpenVINO",
            nodes={f"OpenVINO {self._device}": types.total()},
            types=dict(types),
            device=f"{name} ({self._device})",
            gpu=name if self._device.startswith("GPU") else None,
            versions={"openvino": openvino.__version__.partition("-")[0]},
        )

    def _check(self, types: Counter[str]) -> None:
        """A hint is only a hint: asked for fp16, a CPU that lacks it computes in bf16."""
        form = self._target.format
        if foreign := sorted((types.keys() & {"fp16", "bf16"}) - self._declared.keys() - {form, self._narrowest}):
            raise LacksPrecision(f"OpenVINO's {self._device} would compute this {form} graph in {listed(foreign)}.")
        if "fp32" in types and form in self._declared and form not in types and not self._target.is_piece:
            raise LacksPrecision(f"OpenVINO's {self._device} would compute none of this graph in {form}.")

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """A port has several names, among which is the graph's. Outputs keep the graph's order."""
        given = {
            port: np.array(feeds[name], np.float32 if feeds[name].dtype == ml_dtypes.bfloat16 else None, order="C")
            for port in self._compiled.inputs
            for name in port.names & feeds.keys()
        }
        try:
            results = self._compiled(given, share_inputs=False)
        except RuntimeError as error:
            raise Refused(_plain(error)) from error
        if len(self._compiled.outputs) != len(self._outputs):
            raise Refused(f"OpenVINO returns {len(self._compiled.outputs)} outputs for {len(self._outputs)}.")
        return {name: np.array(results[index]) for index, name in enumerate(self._outputs)}

    def warnings(self) -> list[str]:
        used, own = _hint(self._target), _own_config(self._target).get(HINT)
        if own is not None:
            return [f"`{HINT}: {own}` was not used, since this cell is {self._target.precision}."] * (own != used)
        default = _property(self._device, HINT).get_type_name()
        told = _own_config(self._target).get("EXECUTION_MODE_HINT", "").upper() == "ACCURACY"
        if default in (used, "dynamic") or told or "fp32" not in self._declared:
            return []
        return [
            f"Left to itself, OpenVINO computes fp32 layers in {_TYPES.get(default, default)} on this {self._device}, "
            f"so your own code gets other numbers than this cell. Give it `{HINT}: {used}`, there and in the "
            "provider's options."
        ]

    def close(self) -> None:
        self._compiled = None

    @classmethod
    def device_identity(cls, target: Target) -> str | None:
        """Another device than the CPU has a driver, whose version OpenVINO does not give."""
        device = _proven_device(target)
        return repr(_property(device, "OPTIMIZATION_CAPABILITIES")) if device == "CPU" else None

    @classmethod
    def script(cls, graph: Path, target: Target) -> str:
        return _SCRIPT.format(telemetry=_TELEMETRY, device=_device(target), config=_config(target))


@functools.cache
def _core() -> Any:
    return openvino.Core()


def _property(device: str, name: str) -> Any:
    return _core().get_property(device, name)


def _device(target: Target) -> str:
    return next((target.options[name] for name in _DEVICE_OPTIONS if name in target.options), "CPU").upper()


def _proven_device(target: Target) -> str:
    device = _device(target)
    if device != "CPU" and not any(device in (each, each.partition(".")[0]) for each in _core().available_devices):
        raise Unavailable(
            f"OpenVINO has no device `{device}` here, only {few(_core().available_devices, 8)}. "
            "Install the device's driver, or name one of those."
        )
    needed = "INT8" if budget(target.precision).integer else target.format.upper()
    if needed not in _property(device, "OPTIMIZATION_CAPABILITIES"):
        name = _property(device, "FULL_DEVICE_NAME")
        raise LacksPrecision(f"OpenVINO has no {target.format} on this {device} ({name}).")
    return device


def _own_config(target: Target) -> dict[str, str]:
    config = {name.upper(): value for name, value in target.options.items() if name not in _DEVICE_OPTIONS}
    if HINT in config:
        config[HINT] = re.sub("^(fp|float)", "f", config[HINT].lower()).replace("bfloat", "bf")
    return config


def _hint(target: Target) -> str:
    """Told f32, it follows a graph's bf16 and int8, and so `keep_fp32`. It computes in fp16 only when told to."""
    if target.format == "fp16":
        return "f16"
    return "bf16" if target.format == _own_config(target).get(HINT) == "bf16" else "f32"


def _config(target: Target) -> dict[str, str]:
    return _own_config(target) | {HINT: _hint(target)}


def _with_fp32_for_bf16(model: Any) -> Any:
    """Its Python API would hand bfloat16 over as the bits of a float16."""
    ends = openvino.preprocess.PrePostProcessor(model)
    for ports, end in ((model.inputs, ends.input), (model.outputs, ends.output)):
        for index, port in enumerate(ports):
            if port.element_type == openvino.Type.bf16:
                end(index).tensor().set_element_type(openvino.Type.f32)
    return ends.build()


def _types_that_run(model: Any, compiled: Any) -> Counter[str]:
    """Of the compiled layers, without those that only convert or move data."""
    plumbing = {"", *(op.friendly_name for op in model.get_ops() if op.get_type_name() in _NOT_COMPUTING)}
    types: Counter[str] = Counter()
    for layer in compiled.get_runtime_model().get_ordered_ops():
        kind, names, form = (layer.get_rt_info()[key].astype(str) for key in _LAYER_FACTS)
        only_moves = kind in _NOT_COMPUTING or plumbing.issuperset(_ADDED_CAST.sub("", names).split(","))
        if kind in _ALWAYS_COMPUTING or not only_moves:
            types[_TYPES.get(form, form)] += 1
    return types


def _plain(error: Exception) -> str:
    """Without the trace through OpenVINO's sources, which buries the cause."""
    return " ".join(_TRACE.sub("", str(error)).split())
