"""Graph files. All graphs of one model share a folder, and each file is named after its content.

A graph's name therefore covers its weights, and no side file from another export can be taken for its own.
"""

import hashlib
import math
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import onnx
from onnx import ModelProto, TensorProto, numpy_helper

from parity.core.arrays import Array, raw_bytes
from parity.core.failures import Failure
from parity.graph.walk import all_tensors, replace

INLINE_BYTES = 1024
"""Smaller tensors stay in the graph, where shape inference can read them."""
_ALIGNMENT = 64
_CHUNK_BYTES = 16 << 20


def load(path: Path) -> ModelProto:
    return onnx.load(path, format="protobuf", load_external_data=False)


def is_external(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL


def data_files(model: ModelProto) -> list[str]:
    return sorted({_place(tensor)["location"] for _, tensor in all_tensors(model.graph) if is_external(tensor)})


def array_of(tensor: TensorProto, folder: Path) -> Array:
    if not is_external(tensor):
        return numpy_helper.to_array(tensor)
    inline = TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=b"".join(_chunks(tensor, folder)))
    return numpy_helper.to_array(inline)


def save(model: ModelProto, folder: Path) -> Path:
    """Writes the graph alone. Its external weights must be in the folder already."""
    content = model.SerializeToString(deterministic=True)
    path = folder / f"{hashlib.sha256(content).hexdigest()[:32]}.onnx"
    path.write_bytes(content)
    return path


def move_weights(
    model: ModelProto, source: Path, folder: Path, new_value: Callable[[str, TensorProto], Array | None] | None = None
) -> None:
    """Writes the model's large tensors, one at a time, into one file in `folder`, and points the model at it.

    `source` holds the present external data. `new_value` may give a tensor another content.
    """
    draft, digest, moved = folder / f"{uuid.uuid4().hex}.draft", hashlib.sha256(), []
    with draft.open("wb") as file:
        for name, tensor in all_tensors(model.graph):
            if new_value and (array := new_value(name, tensor)) is not None:
                kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
                tensor.CopyFrom(TensorProto(name=tensor.name, data_type=kind, dims=array.shape))
                size, chunks = array.nbytes, iter([raw_bytes(array)])
            elif is_external(tensor):
                size, chunks = _length(tensor, source), _chunks(tensor, source)
            elif len(data := tensor.raw_data) >= INLINE_BYTES:
                size, chunks = len(data), iter([memoryview(data)])
            else:
                continue
            if size < INLINE_BYTES:
                tensor.raw_data = b"".join(chunks)
                tensor.ClearField("external_data")
                tensor.ClearField("data_location")
                continue
            file.write(bytes(-file.tell() % _ALIGNMENT))
            moved.append((tensor, file.tell(), size))
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
            digest.update(str(size).encode())
    location = f"{digest.hexdigest()[:32]}.data"
    for tensor, offset, size in moved:
        tensor.ClearField("raw_data")
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": location, "offset": str(offset), "length": str(size)}
        replace(tensor.external_data, [onnx.StringStringEntryProto(key=k, value=v) for k, v in place.items()])
    if moved:
        draft.replace(folder / location)
    draft.unlink(missing_ok=True)


def save_for_user(model: ModelProto, source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    move_weights(model, source, path.parent)
    for name in data_files(model):
        (path.parent / name).replace(path.with_name(f"{path.name}.data"))
    for _, tensor in all_tensors(model.graph):
        if is_external(tensor):
            tensor.external_data[0].value = f"{path.name}.data"
    save(model, path.parent).replace(path)


def element_count(tensor: TensorProto) -> int:
    return math.prod(tensor.dims)


def _place(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def _length(tensor: TensorProto, folder: Path) -> int:
    place = _place(tensor)
    file = folder / place["location"]
    if Path(place["location"]).is_absolute() or ".." in Path(place["location"]).parts:
        raise Failure(f"The graph's weights at `{place['location']}` lie outside its folder, which ONNX forbids.")
    if not file.is_file():
        raise Failure(f"The graph's weights file `{place['location']}` is missing. Keep it beside the .onnx file.")
    room = file.stat().st_size - int(place.get("offset", 0))
    if int(place.get("length", 0)) > room:
        raise Failure(
            f"The graph's weights file `{place['location']}` is too short: it is damaged, from another export, "
            "or a Git LFS pointer. Export again, or run `git lfs pull`."
        )
    return int(place.get("length", room))


def _chunks(tensor: TensorProto, folder: Path) -> Iterator[memoryview]:
    place, left = _place(tensor), _length(tensor, folder)
    with (folder / place["location"]).open("rb") as file:
        file.seek(int(place.get("offset", 0)))
        while left and (chunk := file.read(min(left, _CHUNK_BYTES))):
            left -= len(chunk)
            yield memoryview(chunk)
