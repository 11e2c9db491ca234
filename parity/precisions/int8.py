"""Static int8 with Q/DQ nodes, by ONNX Runtime's quantiser."""

import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

import onnx_ir as ir
from onnxruntime import quantization

from parity.core.arrays import Array
from parity.graph import files, walk
from parity.precisions.convert import Conversion

_PER_CHANNEL_OPSET = 13


class _Calibration:
    def __init__(self, feeds: Iterable[dict[str, Array]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def to_int8(job: Conversion) -> ir.Model:
    return quantize(job.source, job.calibration, job.kept, symmetric=job.symmetric)


def quantize(graph: Path, feeds: Iterable[dict[str, Array]], kept: Collection[str], *, symmetric: bool) -> ir.Model:
    """`symmetric` is TensorRT's form: zero points of 0, and biases left as floats. Weights go beside the graph."""
    with tempfile.TemporaryDirectory(dir=graph.parent) as scratch:
        result = Path(scratch, "int8.onnx")
        quantization.quantize_static(
            graph,
            result,
            _Calibration(feeds),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=walk.opset(files.load(graph)) >= _PER_CHANNEL_OPSET,
            # TensorRT fails to build with Q/DQ around other operators, such as a Mul by a scalar.
            op_types_to_quantize=["Conv", "ConvTranspose", "MatMul", "Gemm"] if symmetric else None,
            nodes_to_exclude=list(kept),
            use_external_data_format=True,
            extra_options={"ActivationSymmetric": symmetric, "QuantizeBias": not symmetric},
        )
        model = files.load(result)
        files.move_weights(model, result.parent, graph.parent)
    model.graph.sort()
    return model
