"""Real inputs: arrays and images read from the files that `file:` names."""

import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16, which safetensors files often hold)
import numpy as np
from safetensors import safe_open

from parity.config.limits import MAX_TENSOR_BYTES
from parity.config.paths import matching_files
from parity.config.schema import InputSpec
from parity.core import names
from parity.core.arrays import Array
from parity.errors import UsageError
from parity.model.input_images import read_image

Choose = Callable[[Iterable[str]], str]


def files_of(spec: InputSpec, root: Path) -> list[Path]:
    """One file for each sample, sorted. A drawn input has none."""
    return matching_files(spec.file, root) if spec.file else []


def read_input(name: str, spec: InputSpec, file: Path) -> Array:
    """A writable array in the machine's byte order. Raises UsageError."""
    try:
        array = _read_array(name, spec, file) if file.suffix.lower() in _READERS else read_image(spec, file)
        return _fit(_cast(array, spec), spec)
    except UsageError as error:
        raise UsageError(f"input `{name}`: {file.name} {error}") from None
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".") or type(error).__name__
        raise UsageError(
            f"input `{name}`: cannot read {file.name}: {cause}. Save it again as plain numbers: "
            "a .npy, .npz, .safetensors or .pt file with no pickled objects, or an image."
        ) from None


def _read_array(name: str, spec: InputSpec, file: Path) -> Array:
    for key in ("resize", "mean", "std"):
        if getattr(spec, key):
            raise UsageError(f"is not an image, so `{key}` has no effect. Remove `{key}`.")

    def choose(keys: Iterable[str]) -> str:
        held, wanted = list(keys), spec.key or name
        if wanted in held:
            return wanted
        if len(held) == 1 and not spec.key:
            return held[0]
        raise UsageError(f"holds no array named `{wanted}`. Pick one with `key`. {names.suggest(wanted, held)}")

    return _READERS[file.suffix.lower()](file, choose)


def _read_npy(file: Path, _: Choose) -> Array:
    mapped = np.lib.format.open_memmap(file, mode="r")
    _check_size(mapped.nbytes)
    return mapped


def _read_npz(file: Path, choose: Choose) -> Array:
    with zipfile.ZipFile(file) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        member = members[choose(members)]
        _check_size(member.file_size)
        with archive.open(member) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)


def _read_safetensors(file: Path, choose: Choose) -> Array:
    with safe_open(file, framework="numpy") as tensors:
        array: Array = tensors.get_tensor(choose(tensors.keys()))
    _check_size(array.nbytes)
    return array


def _read_torch(file: Path, choose: Choose) -> Array:
    import torch

    saved = torch.load(file, map_location="cpu", weights_only=True)
    if isinstance(saved, dict | list | tuple):
        held = {str(key): item for key, item in (saved.items() if isinstance(saved, dict) else enumerate(saved))}
        saved = held[choose(held)]
    if not isinstance(saved, torch.Tensor):
        raise UsageError(f"holds a {type(saved).__name__}, not a tensor. Save a tensor or a dict of tensors.")
    _check_size(saved.numel() * saved.element_size())
    return (saved.float() if saved.dtype == torch.bfloat16 else saved).numpy(force=True)


def _check_size(size: int) -> None:
    if size > MAX_TENSOR_BYTES:
        raise UsageError(f"is past the limit of {MAX_TENSOR_BYTES >> 30} GiB for one tensor. Use a smaller sample.")


def _cast(array: Array, spec: InputSpec) -> Array:
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.kind not in "fiub":
        raise UsageError(f"holds {array.dtype} values. Save real numbers or booleans.")
    # NumPy's default is float64, while a model's is float32.
    dtype = np.dtype(spec.dtype or ("float32" if array.dtype.name == "float64" else array.dtype.name))
    with np.errstate(all="ignore"):
        cast = np.array(array, dtype=dtype, order="C")
    kept = np.isfinite(cast) == np.isfinite(array) if dtype.kind == "f" else cast == array
    if not np.all(kept):
        lost = array.flat[int(np.argmin(kept))]
        raise UsageError(f"holds {lost}, which {dtype} cannot. Set a `dtype` that can, or convert the file.")
    return cast


def _fit(array: Array, spec: InputSpec) -> Array:
    """Holds the array against `shape`, adding the batch axis that a saved sample often lacks."""
    if spec.shape is None:
        return array
    fitted = array[np.newaxis] if array.ndim == len(spec.shape) - 1 else array
    sizes: dict[str, int] = {}
    wanted = [
        sizes.setdefault(axis, size) if isinstance(axis, str) else axis
        for axis, size in zip(spec.shape, fitted.shape, strict=False)
    ]
    if fitted.ndim != len(spec.shape) or list(fitted.shape) != wanted:
        declared = ", ".join(map(str, spec.shape))
        raise UsageError(f"has the shape {list(array.shape)}, not [{declared}]. Mend `shape`, or leave it out.")
    return fitted


_READERS: dict[str, Callable[[Path, Choose], Array]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".safetensors": _read_safetensors,
    ".pt": _read_torch,
    ".pth": _read_torch,
}
