"""fp16 and bf16 graphs, by ONNX Runtime's float16 converter. Inputs and outputs stay float32."""

from collections.abc import Collection
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx.version_converter
import onnx_ir as ir
from onnxruntime.transformers import float16

from parity.core.arrays import Array
from parity.graph import files, walk
from parity.precisions.convert import Conversion
from parity.precisions.stray_casts import with_casts_in_their_graphs

_BF16_OPSET = 22
"""The first in which convolutions and pooling take bfloat16."""
_NO_BF16_KERNEL = """
    Acos Acosh AffineGrid Asin Asinh Atan Atanh BatchNormalization Ceil Clip Col2Im ConvTranspose Cosh CumSum
    DFT DepthToSpace Det Elu Equal EyeLike Floor GRU GlobalAveragePool GlobalLpPool GlobalMaxPool Greater
    GreaterOrEqual GridSample GroupNormalization Hardmax InstanceNormalization LRN LSTM LeakyRelu Less
    LessOrEqual Log LogSoftmax LpPool MaxPool MaxRoiPool MaxUnpool Mean MeanVarianceNormalization Mish NonZero
    PRelu RNN Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMin ReduceProd
    ReduceSumSquare Resize Round STFT Selu Sinh SpaceToDepth Tan ThresholdedRelu
"""
"""ONNX allows bfloat16 in these, but onnxruntime-gpu 1.32 has no kernel for it and would not load the graph."""
_CHUNK = 1 << 22


def to_fp16(job: Conversion) -> ir.Model:
    return convert(files.load(job.source), job.source.parent, ir.DataType.FLOAT16, job.kept)


def to_bf16(job: Conversion) -> ir.Model:
    return convert(files.load(job.source), job.source.parent, ir.DataType.BFLOAT16, job.kept)


def convert(model: ir.Model, folder: Path, kind: ir.DataType, kept: Collection[str]) -> ir.Model:
    """The model in FLOAT16 or BFLOAT16, but for the nodes named in `kept`. New weights are written to the folder."""
    if kind == ir.DataType.BFLOAT16:
        model = _at_bf16_opset(model)
    kept = {walk.name(node) for node in model.graph.all_nodes() if walk.name(node) in kept and _can_stay_wide(node)}
    blocked = kept | (_without_bf16(model) if kind == ir.DataType.BFLOAT16 else set())
    _prepare(model, kept)
    model = walk.with_types(model)
    known = set(walk.names(walk.values(model.graph)))
    own_nodes = {walk.name(node) for node in model.graph.all_nodes()}
    originals = _set_weights_aside(model)

    converted = float16.convert_float_to_float16(
        ir.to_proto(model), keep_io_types=True, disable_shape_infer=True, node_block_list=sorted(blocked)
    )

    model = walk.from_proto(with_casts_in_their_graphs(converted, own_nodes))
    for value in walk.values(model.graph):
        if value.name not in known:
            value.type = value.shape = None
    _join_kept_nodes(model, kept, own_nodes)
    _put_weights_back(model, originals, folder, kind)
    if kind == ir.DataType.BFLOAT16:
        walk.retype(model.graph, [ir.DataType.FLOAT16], kind)
    model.graph.sort()
    return model


def _at_bf16_opset(model: ir.Model) -> ir.Model:
    """Where ONNX cannot raise the opset, the operators that lack bfloat16 stay in fp32."""
    if walk.opset(model) >= _BF16_OPSET or not _without_bf16(model):
        return model
    try:
        raised = walk.from_proto(onnx.version_converter.convert_version(ir.to_proto(model), _BF16_OPSET))
    except (RuntimeError, onnx.version_converter.ConvertError):
        return model
    metadata = {walk.name(node): node.metadata_props for node in model.graph.all_nodes()}
    for number, node in enumerate(raised.graph.all_nodes()):
        node.name = walk.name(node) or f"opset_{node.op_type}_{number}"
        node.metadata_props.update(metadata.get(walk.name(node), {}))
    raised.ir_version = max(raised.ir_version, 10)
    return raised


def _without_bf16(model: ir.Model) -> set[str]:
    no_kernel = set(_NO_BF16_KERNEL.split())

    def lacks_it(node: ir.Node) -> bool:
        if node.op_type in no_kernel or not onnx.defs.has(node.op_type, walk.opset(model), node.domain):
            return True
        constraints = onnx.defs.get_schema(node.op_type, walk.opset(model), node.domain).type_constraints
        allowed = {name for constraint in constraints for name in constraint.allowed_type_strs}
        return "tensor(float)" in allowed and "tensor(bfloat16)" not in allowed

    return {walk.name(node) for node in model.graph.all_nodes() if _can_stay_wide(node) and lacks_it(node)}


def _can_stay_wide(node: ir.Node) -> bool:
    """The converter cannot put casts around a sequence or a subgraph. The nodes inside a subgraph can be kept."""
    return "Sequence" not in node.op_type and not any(walk.subgraphs(node))


def _prepare(model: ir.Model, kept: Collection[str]) -> None:
    """Spells constants as the converter expects them, and gives kept nodes constants of their own."""
    walk.drop_weights_from_inputs(model)
    constants = {name: each for name, each in walk.constants(model.graph).items() if each.dtype == ir.DataType.FLOAT}
    for node in model.graph.all_nodes():
        if node.op_type == "Constant" and node.attributes.keys() & {"value_float", "value_floats"}:
            node.attributes.clear()
            node.attributes["value"] = ir.AttrTensor("value", constants[walk.name(node.outputs[0])])
        for index, value in enumerate(node.inputs if walk.name(node) in kept else ()):
            if value is not None and value.name in constants:
                node.replace_input_with(index, walk.add_weight(model, f"{value.name}_kept_fp32", constants[value.name]))
    if kept:
        walk.prune(model)


def _set_weights_aside(model: ir.Model) -> dict[str | None, ir.TensorProtocol]:
    """Leaves the converter a numbered stand-in for each float tensor, so that it never holds all the weights."""
    originals: dict[str | None, ir.TensorProtocol] = {}

    def stand_in(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        if tensor.dtype != ir.DataType.FLOAT:
            return tensor
        originals[label := f"stand-in {len(originals)}"] = tensor
        return ir.Tensor(np.zeros((), np.float32), name=tensor.name, doc_string=label)

    walk.replace_tensors(model.graph, stand_in)
    return originals


def _put_weights_back(
    model: ir.Model, originals: dict[str | None, ir.TensorProtocol], folder: Path, kind: ir.DataType
) -> None:
    def content(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        original = originals.get(tensor.doc_string, tensor)
        if original.dtype == tensor.dtype:
            return original
        shape = ir.Shape(original.shape.numpy())
        return ir.LazyTensor(lambda: ir.Tensor(_narrow(files.array_of(original, folder), kind), kind), kind, shape)

    walk.replace_tensors(model.graph, content)
    files.move_weights(model, folder, folder)


def _narrow(array: Array, kind: ir.DataType) -> Array:
    """Like the converter, this keeps finite numbers finite."""
    flat = array.reshape(-1)
    result = np.empty(flat.shape, np.float16 if kind == ir.DataType.FLOAT16 else ml_dtypes.bfloat16)
    largest = float(ml_dtypes.finfo(result.dtype).max)
    for start in range(0, flat.size, _CHUNK):
        part = flat[start : start + _CHUNK]
        if kind == ir.DataType.FLOAT16:
            smallest = np.float32(5.96e-8)
            part = np.where((np.abs(part) < smallest) & (part != 0), np.copysign(smallest, part), part)
        result[start : start + _CHUNK] = np.where(np.isinf(part), part, np.clip(part, -largest, largest))
    return result.reshape(array.shape)


def _join_kept_nodes(model: ir.Model, kept: Collection[str], own_nodes: Collection[str]) -> None:
    """The converter rounds to fp16 even between two fp32 nodes, which would undo keeping them."""

    def before_cast(value: ir.Value | None, to: ir.DataType) -> ir.Value | None:
        cast = value.producer() if value else None
        return cast.inputs[0] if cast and cast.name not in own_nodes and cast.attributes.get_int("to") == to else None

    for node in model.graph.all_nodes():
        for index, value in enumerate(node.inputs):
            if walk.name(node) in own_nodes:
                narrow = before_cast(value, ir.DataType.FLOAT)
            else:
                narrow = value if node.outputs[0] in model.graph.outputs else None
            wide = before_cast(narrow, ir.DataType.FLOAT16)
            maker = wide.producer() if wide else None
            if wide and (walk.name(node) in kept or (maker and maker.name in kept)):
                node.replace_input_with(index, wide)
