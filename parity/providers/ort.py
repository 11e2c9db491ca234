"""ONNX Runtime sessions, and its CPU provider."""

import ctypes
import os
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import ml_dtypes
import numpy as np

from parity.core.arrays import Array
from parity.core.report import Proof
from parity.providers import passes, placement
from parity.providers.base import Refused, Session, ShapeRange, Target, Unavailable
from parity.providers.native_log import native_log

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime as onnxruntime  # The other providers take it from here, after the line above.

CPU = "CPUExecutionProvider"
INFO, FATAL_ONLY = 1, 4
ONNX_BFLOAT16 = 16

_CPP_LOCATION = re.compile(
    r"/\S+\.(?:cc|h|cu):\d+ [^()\n]*::[^()\n]*\((?:[^()\n]|\([^()\n]*\))*\)(?: const)?(?: \[with [^]\n]*\])?"
    r"(?:::<lambda\(\)>)? "
)
_UNPLACED = re.compile(r"(?:Provider type|Could not find an implementation) for (\w+)\S* node with name '(.*)'")
_SCRIPT = """import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
{setup}
session = onnxruntime.InferenceSession(
    model, options, providers={providers!r}, disabled_optimizers={disabled!r}, enable_fallback=0
)
print("ONNX Runtime", onnxruntime.__version__, session.get_providers())


def run(feeds):
    return session.run(None, feeds)
"""
PLAIN_SETUP = "import onnxruntime\n\noptions = onnxruntime.SessionOptions()"
_CUDA_TRAILER = re.compile(r" ; GPU=-?\d+ ; hostname=.*")

Providers = Sequence[tuple[str, Mapping[str, str]]]
"""Execution providers with their options, by priority."""


def session_options(target: Target) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = target.threads
    options.log_severity_level = FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if not target.optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def _plain(error: Exception) -> str:
    """Without C++ signatures, which bury the cause, or the runner's host name, which a comment would publish."""
    return _CUDA_TRAILER.sub(".", _CPP_LOCATION.sub("", str(error))).strip()


def load(
    graph: Path, target: Target, providers: Providers, options: onnxruntime.SessionOptions | None = None
) -> onnxruntime.InferenceSession:
    try:
        return onnxruntime.InferenceSession(
            str(graph),
            options or session_options(target),
            providers=[(name, dict(settings)) for name, settings in providers] or None,
            disabled_optimizers=set(target.disabled_optimizers),
            enable_fallback=0,
        )
    except Exception as error:
        message = _plain(error).replace(f"Load model from {graph} failed:", "")
        if unplaced := _UNPLACED.search(message):
            where = "on the CPU" if target.provider == "cpu" else f"on {target.provider} or the CPU"
            message = f"node `{unplaced[2]}` ({unplaced[1]}) has no kernel for its types {where}."
        raise Refused(message) from error


def execute(session: onnxruntime.InferenceSession, feeds: Mapping[str, Array]) -> dict[str, Array]:
    """Every output, in the graph's order. A sequence becomes `name.0`, `name.1`; bfloat16 is widened to float32."""
    try:
        results = _fetch(
            session, {name: np.require(feed, requirements=["C", "A", "E"]) for name, feed in feeds.items()}
        )
    except Exception as error:
        raise Refused(_plain(error)) from error
    outputs: dict[str, Array] = {}
    for output in session.get_outputs():
        outputs |= _flatten(output.name, results[output.name])
    return outputs


def _fetch(session: onnxruntime.InferenceSession, feeds: Mapping[str, Array]) -> dict[str, Any]:
    """`run` cannot return bfloat16, and `run_with_ort_values` cannot return a sequence, so each takes its own."""
    kinds = {output.name: output.type for output in session.get_outputs()}
    tensors = [name for name, kind in kinds.items() if kind.startswith("tensor(")]
    raw = tensors if "tensor(bfloat16)" in kinds.values() else []
    plain = list(kinds.keys() - raw)
    results: dict[str, Any] = {}
    if plain:
        given = {name: _ort_value(feed) if feed.dtype == ml_dtypes.bfloat16 else feed for name, feed in feeds.items()}
        results |= zip(plain, session.run(plain, given), strict=True)
    if raw:
        # An output may share an input's memory, so the inputs must live until the outputs are copied.
        given = {name: _ort_value(feed) for name, feed in feeds.items()}
        results |= zip(raw, map(_array, session.run_with_ort_values(raw, given)), strict=True)
    return results


def _ort_value(feed: Array) -> onnxruntime.OrtValue:
    if feed.dtype == ml_dtypes.bfloat16:
        return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(feed.view(np.uint16), ONNX_BFLOAT16)
    return onnxruntime.OrtValue.ortvalue_from_numpy(feed)


def _array(value: onnxruntime.OrtValue) -> Array:
    if value.element_type() != ONNX_BFLOAT16:
        return np.array(value.numpy())
    size = value.tensor_size_in_bytes()
    content = ctypes.string_at(value.data_ptr(), size) if size else b""
    return np.frombuffer(content, ml_dtypes.bfloat16).reshape(value.shape()).astype(np.float32)


def _flatten(name: str, result: object) -> dict[str, Array]:
    if isinstance(result, list):
        result = dict(enumerate(result))
    if isinstance(result, dict):
        return {path: array for key, item in result.items() for path, array in _flatten(f"{name}.{key}", item).items()}
    return {} if result is None else {name: np.asarray(result)}


def count_nodes(session: onnxruntime.InferenceSession) -> dict[str, int]:
    nodes: Counter[str] = Counter()
    for part in session.get_provider_graph_assignment_info():
        nodes[part.ep_name] += len(part.get_nodes())
    return dict(nodes)


def script(target: Target, providers: Providers, setup: str = PLAIN_SETUP) -> str:
    """`setup` imports `onnxruntime` and makes `options`."""
    return _SCRIPT.format(setup=setup, providers=list(providers) or None, disabled=target.disabled_optimizers)


class OrtSession(Session):
    execution_provider: ClassVar[str]
    session: onnxruntime.InferenceSession

    @classmethod
    @abstractmethod
    def load(cls, graph: Path, target: Target, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
        """In a process where this provider may not have started yet."""

    @classmethod
    def applied_passes(cls, graph: Path, target: Target) -> list[str]:
        if not target.optimize:
            return []
        options = session_options(target)
        options.log_severity_level = INFO
        with native_log() as log:
            cls.load(graph, target, options)
        return passes.suspects(graph, log, target.disabled_optimizers)

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        return execute(self.session, feeds)

    def close(self) -> None:
        self.session = None


class CpuSession(OrtSession):
    execution_provider = CPU

    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        self.session = self.load(graph, target, session_options(target))
        self.proof = Proof(
            runtime=self.execution_provider,
            nodes=count_nodes(self.session),
            versions={"onnxruntime": onnxruntime.__version__},
        )

    @classmethod
    def load(cls, graph: Path, target: Target, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
        return load(graph, target, [(CPU, target.options)], options)

    @classmethod
    def script(cls, graph: Path, target: Target) -> str:
        return script(target, [(CPU, target.options)])


class AcceleratedSession(OrtSession):
    """On any provider but the CPU's, to which ONNX Runtime falls back in silence."""

    def adopt(self, session: onnxruntime.InferenceSession, graph: Path, target: Target) -> None:
        """Takes the session if the graph really runs on this provider, and completes the proof."""
        if self.execution_provider not in session.get_providers():
            raise Unavailable(
                f"ONNX Runtime fell back from {self.execution_provider} to {session.get_providers()[0]}. "
                "Run `onnx-parity doctor`."
            )
        computation = placement.Computation(graph)
        self._computing = computation.among(
            placement.Placed(part.ep_name, node.name, node.op_type)
            for part in session.get_provider_graph_assignment_info()
            for node in part.get_nodes()
        )
        if not target.is_piece and (why := placement.none_taken(computation, self._computing, self.execution_provider)):
            raise Refused(why)
        fallen = [node.name for node in self._computing if node.provider == CPU]
        self.proof.cpu_fallback_nodes, self.proof.types = len(fallen), computation.types(widened=set(fallen))
        self.proof.nodes = count_nodes(session)
        self.proof.versions["onnxruntime"] = onnxruntime.__version__
        self.session = session

    def warnings(self) -> list[str]:
        return list(filter(None, [placement.split_warning(self._computing, self.execution_provider)]))
