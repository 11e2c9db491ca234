"""Named arrays as files: how workers and the parent exchange inputs and outputs."""

import copy
import hashlib
import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = Mapping[str, Array]
_MAPPED_FROM_BYTES = 1 << 20


def save_arrays(folder: Path, arrays: Arrays) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, array in enumerate(arrays.values()):
        plain = np.asarray(array, dtype=str if array.dtype == object else None, order="C")
        with (folder / f"{number}.npy").open("wb") as file:
            # numpy's own writer reports a full disk without its error number.
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(plain))
            file.write(raw_bytes(plain))
    (folder / "names.json").write_text(json.dumps(list(arrays)))


class StoredArrays(Mapping[str, Array]):
    """Reads an array when asked for it. Large ones are mapped, read-only."""

    def __init__(self, folder: Path) -> None:
        names = json.loads((folder / "names.json").read_text())
        self._files = {name: folder / f"{number}.npy" for number, name in enumerate(names)}

    def __getitem__(self, name: str) -> Array:
        file = self._files[name]
        return np.asarray(np.load(file, mmap_mode="r" if file.stat().st_size > _MAPPED_FROM_BYTES else None))

    def without(self, names: Collection[str]) -> "StoredArrays":
        fewer = copy.copy(self)
        fewer._files = {name: file for name, file in self._files.items() if name not in names}
        return fewer

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def sample(folder: Path, index: int) -> StoredArrays:
    """One sample of a folder that holds a subfolder for each."""
    return StoredArrays(folder / str(index))


def raw_bytes(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def digest_arrays(samples: Iterable[Arrays]) -> str:
    digest = hashlib.sha256()
    for arrays in samples:
        for name, array in arrays.items():
            digest.update(repr((name, array.dtype.str, array.shape)).encode())
            digest.update(raw_bytes(array))
        digest.update(b";")
    return digest.hexdigest()
