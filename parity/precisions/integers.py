"""int8 and int4 graphs, by ONNX Runtime's quantisers. Only what holds the weights and the work is quantised.

The rest gains nothing by it, and can lose all: one mask's fill of -1e38 leaves no digit for the scores beside it.

For a CPU, weights keep to 7 bits. An x86 without VNNI adds pairs of products in 16 bits, which 8-bit weights overflow,
so a graph that used them all would be right on one machine and wrong on the next.
"""

import tempfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import onnx
import onnx_ir as ir
from onnxruntime import quantization
from onnxruntime.quantization.onnx_model import ONNXModel

from parity.core.arrays import Array
from parity.graph import files, origins, walk
from parity.precisions.convert import Conversion

_PER_CHANNEL_OPSET = 13
_PRODUCTS = ("MatMul", "Gemm")
_CONVOLUTIONS = ("Conv", "ConvTranspose")
_ACTIVATIONS = ("Relu", "Clip")
_BETWEEN_CONVOLUTIONS = (*_ACTIVATIONS, "Add", "Concat", "MaxPool", "AveragePool", "Resize")
_LARGE_TABLE = 4096


class _Calibration:
    def __init__(self, feeds: Iterable[dict[str, Array]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def to_int8(job: Conversion) -> ir.Model:
    """`symmetric` is TensorRT's form: zero points of 0, biases left as floats, and no Q/DQ around other operators."""
    model = files.load(job.source)
    nodes = _with_weights(model, (*_PRODUCTS, *_CONVOLUTIONS, *["Gather"] * (not job.symmetric)), job.kept)
    nodes += [] if job.symmetric else _between_convolutions(model, nodes, job.kept)
    options = {
        "ActivationSymmetric": job.symmetric,
        "QuantizeBias": not job.symmetric,
        "OpTypesToExcludeOutputQuantization": list(_PRODUCTS),
    }

    def write(result: Path) -> None:
        quantization.quantize_static(
            job.source,
            result,
            _Calibration(job.calibration),
            quant_format=quantization.QuantFormat.QDQ,
            # On x86, ONNX Runtime has integer kernels for unsigned activations only.
            activation_type=quantization.QuantType.QInt8 if job.symmetric else quantization.QuantType.QUInt8,
            per_channel=walk.opset(model) >= _PER_CHANNEL_OPSET,
            reduce_range=not job.symmetric,
            op_types_to_quantize=sorted({node.op_type for node in nodes}),
            nodes_to_quantize=_names(nodes),
            use_external_data_format=True,
            extra_options=options,
        )

    return _with_floats_for_the_rest(_written(write, model, job.source.parent), nodes) if nodes else model


def _with_floats_for_the_rest(model: ir.Model, quantised: list[ir.Node]) -> ir.Model:
    """The quantiser gives a tensor's rounded copy to all its readers, such as the sum that bypasses a block."""
    names = set(_names(quantised))
    in_integers = {walk.name(node) for node in quantised if node.op_type not in _PRODUCTS}
    for node in (node for node in model.graph if node.op_type == "DequantizeLinear"):
        quantize = next((each for each in node.predecessors() if each.op_type == "QuantizeLinear"), None)
        source = quantize.inputs[0] if quantize else None
        if source and not ((maker := source.producer()) and maker.name in in_integers):
            for reader, index in [use for use in node.outputs[0].uses() if use.node.name not in names]:
                reader.replace_input_with(index, source)
    return model


def to_dynamic_int8(job: Conversion) -> ir.Model:
    """Not convolutions, whose dynamic kernel has one scale for all channels, and so spoils a ResNet."""
    model = files.load(job.source)
    nodes = _with_weights(model, (*_PRODUCTS, "Gather", "LSTM", "Attention"), job.kept)

    def write(result: Path) -> None:
        quantization.quantize_dynamic(
            job.source,
            result,
            per_channel=True,
            reduce_range=True,
            nodes_to_quantize=_names(nodes),
            use_external_data_format=True,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT, "EnableSubgraph": True},
        )

    return _written(write, model, job.source.parent) if nodes else model


def to_int4(job: Conversion) -> ir.Model:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = files.load(job.source)
    nodes = _with_weights(model, _PRODUCTS, job.kept)
    others = [node for node in model.graph.all_nodes() if node not in nodes]

    def write(result: Path) -> None:
        whole = ONNXModel(onnx.load(job.source))
        whole.replace_gemm_with_matmul()
        # Level 4 multiplies in int8, which is what makes these graphs fast on a CPU.
        quantizer = MatMulNBitsQuantizer(whole.model, block_size=32, accuracy_level=4, nodes_to_exclude=_names(others))
        quantizer.process()
        quantizer.model.save_model_to_file(str(result), use_external_data_format=True)

    return _written(write, model, job.source.parent) if nodes else model


def _with_weights(model: ir.Model, ops: Collection[str], kept: Collection[str]) -> list[ir.Node]:
    def has_weight(node: ir.Node) -> bool:
        is_table = node.op_type == "Gather"
        weight = node.inputs[0 if is_table else 1]
        if weight is None or weight.const_value is None or weight.dtype != ir.DataType.FLOAT:
            return False
        return len(weight.const_value.shape) > 1 and (not is_table or weight.const_value.size >= _LARGE_TABLE)

    return [
        each for each in model.graph.all_nodes() if each.op_type in ops and each.name not in kept and has_weight(each)
    ]


def _between_convolutions(model: ir.Model, quantised: list[ir.Node], kept: Collection[str]) -> list[ir.Node]:
    """With these in int8 too, a network of convolutions never goes back to floats."""
    convolutions = {node for node in quantised if node.op_type in _CONVOLUTIONS}
    behind = set(convolutions)
    for node in model.graph:
        data = node.inputs if node.op_type in ("Add", "Concat") else node.inputs[:1]
        is_fed = all(value and value.producer() in behind for value in data)
        if node.op_type in _BETWEEN_CONVOLUTIONS and node.name not in kept and is_fed:
            behind.add(node)
    between: list[ir.Node] = []
    for node in (node for node in reversed(model.graph) if node in behind and node not in convolutions):
        is_fused = node.op_type in _ACTIVATIONS and not convolutions.isdisjoint(node.predecessors())
        if is_fused or any(each in convolutions or each in between for each in node.successors()):
            between.append(node)
    return between


def _names(nodes: Iterable[ir.Node]) -> list[str]:
    """The quantisers may first turn a Gemm into a MatMul."""
    return [name for node in nodes for name in (walk.name(node), *[f"{node.name}_MatMul"] * (node.op_type == "Gemm"))]


def _written(write: Callable[[Path], None], source: ir.Model, folder: Path) -> ir.Model:
    """Its weights go to the folder."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        write(result := Path(scratch, "quantised.onnx"))
        model = files.load(result)
        walk.prune(model)
        files.move_weights(model, result.parent, folder)
    model.graph.sort()
    origins.carry_over(source, model)
    return model
