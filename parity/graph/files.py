"""Graph files. All graphs of one model share a folder, and each file is named after its content.

A graph's name therefore covers its weights, and no side file from another export can be taken for its own.
Weights are read in chunks and never mapped, as mapped pages count towards a worker's memory.
"""

import hashlib
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir

from parity.core.arrays import Array
from parity.core.failures import Failure
from parity.graph import walk

INLINE_BYTES = 1024
"""Smaller tensors stay in the graph, where shape inference can read them."""
_LARGEST_FILE = 2_000_000_000
_ALIGNMENT = 64
_CHUNK_BYTES = 16 << 20


def load(path: Path) -> ir.Model:
    """Without its external weights."""
    proto = onnx.load(path, format="protobuf", load_external_data=False)
    proto.graph.initializer.extend(map(_dense, proto.graph.sparse_initializer))  # onnx-ir would drop them.
    return walk.from_proto(proto)


def _dense(sparse: onnx.SparseTensorProto) -> onnx.TensorProto:
    values, at = onnx.numpy_helper.to_array(sparse.values), onnx.numpy_helper.to_array(sparse.indices)
    dense = np.zeros(tuple(sparse.dims), values.dtype)
    dense[tuple(at.T) if at.ndim == 2 else np.unravel_index(at, dense.shape)] = values
    return onnx.numpy_helper.from_array(dense, sparse.values.name)


def data_files(model: ir.Model) -> list[str]:
    return sorted({str(each.location) for each in _external_tensors(model)})


def array_of(tensor: ir.TensorProtocol, folder: Path) -> Array:
    return _inline(tensor, folder).numpy()


def save(model: ir.Model, folder: Path) -> Path:
    """Writes the graph alone. Its external weights must be in the folder already."""
    content = ir.to_proto(model).SerializeToString(deterministic=True)
    path = folder / f"{hashlib.sha256(content).hexdigest()[:32]}.onnx"
    path.write_bytes(content)
    return path


def shipped_bytes(model: ir.Model) -> int:
    """The graph with its weights, and without the notes that exporters and we keep on its nodes."""
    proto = ir.to_proto(model)
    for node in proto.graph.node:
        del node.metadata_props[:]
    apart = {(each.location, each.offset): each.nbytes for each in _external_tensors(model)}
    return int(proto.ByteSize()) + sum(apart.values())


def _external_tensors(model: ir.Model) -> list[ir.ExternalTensor]:
    return [each for each in walk.tensors(model.graph) if isinstance(each, ir.ExternalTensor)]


def move_weights(model: ir.Model, source: Path, folder: Path) -> None:
    """Writes the model's large tensors, one at a time, into one file in `folder`, and points the model at it.

    `source` holds the present external data.
    """
    draft, digest = folder / f"{uuid.uuid4().hex}.draft", hashlib.sha256()

    def moved(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        if tensor.dtype == ir.DataType.STRING or tensor.nbytes < INLINE_BYTES:
            return _inline(tensor, source)
        file.write(bytes(-file.tell() % _ALIGNMENT))
        offset = file.tell()
        for chunk in _chunks(tensor, source) if isinstance(tensor, ir.ExternalTensor) else [tensor.tobytes()]:
            digest.update(chunk)
            file.write(chunk)
        digest.update(str(tensor.nbytes).encode())
        return _external(tensor, draft.name, offset)

    with draft.open("wb") as file:
        walk.replace_tensors(model.graph, moved)
    _rename_weights(model, draft, f"{digest.hexdigest()[:32]}.data")


def save_for_user(model: ir.Model, source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    move_weights(model, source, path.parent)
    for name in data_files(model):
        _rename_weights(model, path.parent / name, f"{path.name}.data")
    save(model, path.parent).replace(path)


def save_to_ship(model: ir.Model, source: Path, path: Path) -> None:
    """In one file, unless it is too large for that."""
    for node in model.graph.all_nodes():
        node.metadata_props.clear()
    if shipped_bytes(model) < _LARGEST_FILE:
        walk.replace_tensors(model.graph, lambda tensor: _inline(tensor, source))
        path.write_bytes(ir.to_proto(model).SerializeToString(deterministic=True))
    else:
        save_for_user(model, source, path)


def _rename_weights(model: ir.Model, file: Path, name: str) -> None:
    def renamed(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        return _external(tensor, name, tensor.offset) if isinstance(tensor, ir.ExternalTensor) else tensor

    walk.replace_tensors(model.graph, renamed)
    if data_files(model):
        file.replace(file.with_name(name))
    else:
        file.unlink()


def _external(like: ir.TensorProtocol, location: str, offset: int | None) -> ir.ExternalTensor:
    shape = ir.Shape(like.shape.numpy())
    return ir.ExternalTensor(location, offset, like.nbytes, like.dtype, shape=shape, name=like.name or "")


def _inline(tensor: ir.TensorProtocol, folder: Path) -> ir.TensorProtocol:
    if not isinstance(tensor, ir.ExternalTensor):
        return tensor
    content = b"".join(_chunks(tensor, folder))
    proto = onnx.TensorProto(
        name=tensor.name, data_type=tensor.dtype.value, dims=tensor.shape.numpy(), raw_data=content
    )
    return ir.serde.deserialize_tensor(proto)


def _chunks(tensor: ir.ExternalTensor, folder: Path) -> Iterator[bytes]:
    location, left = Path(tensor.location), tensor.nbytes
    if location.is_absolute() or ".." in location.parts:
        raise Failure(f"The graph's weights at `{location}` lie outside its folder, which ONNX forbids.")
    if not (folder / location).is_file():
        raise Failure(f"The graph's weights file `{location}` is missing. Keep it beside the .onnx file.")
    with (folder / location).open("rb") as file:
        file.seek(tensor.offset or 0)
        while left and (chunk := file.read(min(left, _CHUNK_BYTES))):
            left -= len(chunk)
            yield chunk
    if left:
        raise Failure(
            f"The graph's weights file `{location}` is too short: it is damaged, from another export, "
            "or a Git LFS pointer. Export again, or run `git lfs pull`."
        )
