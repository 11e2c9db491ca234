"""fp16 and bf16 graphs, by ONNX Runtime's float16 converter. Inputs and outputs stay float32."""

from collections.abc import Collection
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx.version_converter
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper
from onnxruntime.transformers import float16

from parity.core.arrays import Array
from parity.graph import files, walk
from parity.precisions.convert import Conversion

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


def to_fp16(job: Conversion) -> ModelProto:
    return convert(files.load(job.source), job.source.parent, TensorProto.FLOAT16, job.kept)


def to_bf16(job: Conversion) -> ModelProto:
    return convert(files.load(job.source), job.source.parent, TensorProto.BFLOAT16, job.kept)


def convert(model: ModelProto, folder: Path, kind: int, kept: Collection[str]) -> ModelProto:
    """The model in FLOAT16 or BFLOAT16, but for the nodes named in `kept`. New weights are written to the folder."""
    if kind == TensorProto.BFLOAT16:
        model = _at_bf16_opset(model)
    kept = {node.name for node in walk.all_nodes(model.graph) if node.name in kept and _can_stay_wide(node)}
    blocked = kept | (_without_bf16(model) if kind == TensorProto.BFLOAT16 else set())
    _prepare(model, kept)
    model = walk.with_types(model)
    known = {name for graph in walk.all_graphs(model.graph) for name in walk.defined(graph)}
    own_nodes = {node.name for node in walk.all_nodes(model.graph)}
    originals = _set_weights_aside(model)

    model = float16.convert_float_to_float16(
        model, keep_io_types=True, disable_shape_infer=True, node_block_list=sorted(blocked)
    )

    walk.replace(model.graph.value_info, [info for info in model.graph.value_info if info.name in known])
    _move_casts_to_their_graphs(model, own_nodes)
    _join_kept_nodes(model, kept, own_nodes)
    _put_weights_back(model, originals, folder, kind)
    if kind == TensorProto.BFLOAT16:
        walk.retype(model, [TensorProto.FLOAT16], kind)
    walk.sort_nodes(model.graph)
    return model


def _at_bf16_opset(model: ModelProto) -> ModelProto:
    """Where ONNX cannot raise the opset, the operators that lack bfloat16 stay in fp32."""
    if walk.opset(model) >= _BF16_OPSET or not _without_bf16(model):
        return model
    try:
        raised: ModelProto = onnx.version_converter.convert_version(model, _BF16_OPSET)
    except (RuntimeError, onnx.version_converter.ConvertError):
        return model
    metadata = {node.name: node.metadata_props for node in walk.all_nodes(model.graph)}
    for number, node in enumerate(walk.all_nodes(raised.graph)):
        node.name = node.name or f"opset_{node.op_type}_{number}"
        walk.replace(node.metadata_props, metadata.get(node.name, []))
    raised.ir_version = max(raised.ir_version, 10)
    return raised


def _without_bf16(model: ModelProto) -> set[str]:
    no_kernel = set(_NO_BF16_KERNEL.split())

    def lacks_it(node: NodeProto) -> bool:
        if node.op_type in no_kernel or not onnx.defs.has(node.op_type, walk.opset(model), node.domain):
            return True
        constraints = onnx.defs.get_schema(node.op_type, walk.opset(model), node.domain).type_constraints
        allowed = {name for constraint in constraints for name in constraint.allowed_type_strs}
        return "tensor(float)" in allowed and "tensor(bfloat16)" not in allowed

    return {node.name for node in walk.all_nodes(model.graph) if _can_stay_wide(node) and lacks_it(node)}


def _can_stay_wide(node: NodeProto) -> bool:
    """The converter cannot put casts around a sequence or a subgraph. The nodes inside a subgraph can be kept."""
    return "Sequence" not in node.op_type and not any(walk.subgraphs(node))


def _prepare(model: ModelProto, kept: Collection[str]) -> None:
    """Spells constants as the converter expects them, and gives kept nodes constants of their own."""
    walk.replace(model.graph.input, walk.real_inputs(model.graph))
    model.ir_version = max(model.ir_version, 4)
    for node in walk.all_nodes(model.graph):
        if node.op_type == "Constant" and node.attribute[0].name in ("value_float", "value_floats"):
            value = np.array(onnx.helper.get_attribute_value(node.attribute[0]), np.float32)
            walk.replace(node.attribute, [onnx.helper.make_attribute("value", numpy_helper.from_array(value))])
    constants = walk.constants(model.graph)
    copies = {}
    for node in walk.all_nodes(model.graph):
        for index, name in enumerate(node.input):
            if node.name in kept and name in constants and constants[name].data_type == TensorProto.FLOAT:
                node.input[index] = f"{name}_kept_fp32"
                copies[node.input[index]] = constants[name]
    for name, tensor in copies.items():
        walk.add_initializer(model, name, tensor)
    if copies:
        walk.prune(model.graph)


def _set_weights_aside(model: ModelProto) -> list[TensorProto]:
    """Leaves the converter a numbered stand-in for each float tensor, so that it never holds all the weights."""
    originals: list[TensorProto] = []
    for _, tensor in walk.all_tensors(model.graph):
        if tensor.data_type == TensorProto.FLOAT:
            originals.append(TensorProto.FromString(tensor.SerializeToString()))
            stand_in = numpy_helper.from_array(np.zeros((), np.float32), tensor.name)
            stand_in.doc_string = f"stand-in {len(originals) - 1}"
            tensor.CopyFrom(stand_in)
    return originals


def _put_weights_back(model: ModelProto, originals: list[TensorProto], folder: Path, kind: int) -> None:
    def content(_: str, tensor: TensorProto) -> Array | None:
        if not tensor.doc_string.startswith("stand-in "):
            return None
        array = files.array_of(originals[int(tensor.doc_string.split()[1])], folder)
        return array if tensor.data_type == TensorProto.FLOAT else _narrow(array, kind)

    files.move_weights(model, folder, folder, content)


def _narrow(array: Array, kind: int) -> Array:
    """Like the converter, this keeps finite numbers finite."""
    flat = array.reshape(-1)
    result = np.empty(flat.shape, np.float16 if kind == TensorProto.FLOAT16 else ml_dtypes.bfloat16)
    largest = float(ml_dtypes.finfo(result.dtype).max)
    for start in range(0, flat.size, _CHUNK):
        part = flat[start : start + _CHUNK]
        if kind == TensorProto.FLOAT16:
            smallest = np.float32(5.96e-8)
            part = np.where((np.abs(part) < smallest) & (part != 0), np.copysign(smallest, part), part)
        result[start : start + _CHUNK] = np.where(np.isinf(part), part, np.clip(part, -largest, largest))
    return result.reshape(array.shape)


def _move_casts_to_their_graphs(model: ModelProto, own_nodes: Collection[str]) -> None:
    """The converter puts every cast in the main graph, even one whose input exists only in a branch or a loop."""
    casts = [node for node in model.graph.node if node.name not in own_nodes]
    moved: set[str] = set()
    for graph in list(walk.all_graphs(model.graph))[:-1]:
        inside = walk.defined(graph)
        while strays := [cast for cast in casts if cast.input[0] in inside and cast.output[0] not in inside]:
            graph.node.extend(strays)
            inside.update(cast.output[0] for cast in strays)
            moved.update(cast.name for cast in strays)
    walk.replace(model.graph.node, [node for node in model.graph.node if node.name not in moved])


def _join_kept_nodes(model: ModelProto, kept: Collection[str], own_nodes: Collection[str]) -> None:
    """The converter rounds to fp16 even between two fp32 nodes, which would undo keeping them."""
    producers = {name: node for node in walk.all_nodes(model.graph) for name in node.output}
    outputs = {info.name for info in model.graph.output}

    def before_cast(name: str, to: int) -> str | None:
        cast = producers.get(name)
        return cast.input[0] if cast and cast.name not in own_nodes and cast.attribute[0].i == to else None

    for node in walk.all_nodes(model.graph):
        for index, name in enumerate(node.input):
            if node.name in own_nodes:
                narrow = before_cast(name, TensorProto.FLOAT)
            else:
                narrow = name if node.output[0] in outputs else None
            wide = before_cast(narrow, TensorProto.FLOAT16) if narrow else None
            if wide and (node.name in kept or (wide in producers and producers[wide].name in kept)):
                node.input[index] = wide
