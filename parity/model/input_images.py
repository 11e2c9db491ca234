"""An image file as a model's input, prepared as torchvision's `Resize`, `ToTensor` and `Normalize` would."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from parity.config.schema import InputSpec
from parity.core.arrays import Array
from parity.errors import UsageError

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_DEFAULT_SHAPE: list[int | str] = [1, 3, "height", "width"]


def read_image(spec: InputSpec, file: Path) -> Array:
    """Raises UsageError with a message that follows the file's name."""
    shape = spec.shape or _DEFAULT_SHAPE
    axes = _layout(shape)
    declared = dict(zip(axes, shape, strict=True))
    with Image.open(file) as stored:
        image = ImageOps.exif_transpose(stored)
    height, width = spec.resize or (_size(declared["H"], image.height), _size(declared["W"], image.width))
    pixels, white = _pixels(image, _size(declared.get("C", 1), 3), (width, height))
    if (spec.dtype or "float32").startswith("float"):
        pixels = _normalise(pixels / white, spec)
    elif spec.mean or spec.std:
        raise UsageError(f"is read as {spec.dtype}, which `mean` and `std` do not apply to. Use a float `dtype`.")
    planes = pixels[..., 0] if axes == "HW" else np.moveaxis(pixels, 2, 0) if axes.endswith("CHW") else pixels
    return planes[np.newaxis] if axes.startswith("N") else planes


def _layout(shape: list[int | str]) -> str:
    if len(shape) == 2:
        return "HW"
    if len(shape) in (3, 4):
        batch = "N" * (len(shape) - 3)
        if shape[-3] in _MODES:
            return batch + "CHW"
        if shape[-1] in _MODES:
            return batch + "HWC"
    raise UsageError("is an image, so `shape` needs an axis of 1, 3 or 4 channels, as in [1, 3, 224, 224].")


def _size(axis: int | str, otherwise: int) -> int:
    return axis if isinstance(axis, int) else otherwise


def _pixels(image: Image.Image, channels: int, size: tuple[int, int]) -> tuple[Array, int]:
    """Height x width x channels, and the value of white."""
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow's own conversion clips deep grey images at 255.
        white = 1 if image.mode == "F" else 65535
        deep = Image.fromarray(np.asarray(image, dtype=np.float32)).resize(size, Image.Resampling.BILINEAR)
        grey = np.asarray(deep) if image.mode == "F" else np.rint(np.asarray(deep))
        return np.stack([grey, grey, grey, np.full_like(grey, white)][:channels], axis=-1), white
    if image.mode == "P":
        image = image.convert("RGBA")  # Pillow warns when it drops a palette's transparency in one step.
    resized = image.convert(_MODES[channels]).resize(size, Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(resized)), 255


def _normalise(pixels: Array, spec: InputSpec) -> Array:
    channels = pixels.shape[-1]
    for key, given in (("mean", spec.mean), ("std", spec.std)):
        if given and len(given) not in (1, channels):
            raise UsageError(f"is read with {channels} channels, but `{key}` has {len(given)}. Give one for each.")
    normalised: Array = (pixels - np.array(spec.mean or 0.0)) / np.array(spec.std or 1.0)
    return normalised
