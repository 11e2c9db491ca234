"""ONNX Runtime sessions, and its CPU provider."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np

from parity.providers.base import Array, Refused, Session, ShapeRange, Target
from parity.report.schema import Proof

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

CPU = "CPUExecutionProvider"


def session_options(target: Target) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = target.threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if not target.optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


class CpuSession(Session):
    execution_provider: ClassVar[str] = CPU

    def __init__(self, graph: Path, target: Target, shapes: Mapping[str, ShapeRange]) -> None:
        try:
            self.session = onnxruntime.InferenceSession(
                str(graph),
                session_options(target),
                providers=[(self.execution_provider, target.options)],
                disabled_optimizers=set(target.disabled_optimizers),
                enable_fallback=0,
            )
        except Exception as error:
            raise Refused(str(error)) from error
        nodes: Counter[str] = Counter()
        for part in self.session.get_provider_graph_assignment_info():
            nodes[part.ep_name] += len(part.get_nodes())
        self.proof = Proof(
            runtime=self.execution_provider, nodes=dict(nodes), versions={"onnxruntime": onnxruntime.__version__}
        )

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        try:
            results = self.session.run(None, dict(feeds))
        except Exception as error:
            raise Refused(str(error)) from error
        outputs: dict[str, Array] = {}
        for output, result in zip(self.session.get_outputs(), results, strict=True):
            if isinstance(result, list):
                outputs |= {f"{output.name}.{index}": np.asarray(item) for index, item in enumerate(result)}
            elif result is not None:
                outputs[output.name] = result
        return outputs

    def close(self) -> None:
        del self.session
