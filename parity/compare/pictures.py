"""Thumbnails of the worst sample's masks or boxes: the input, PyTorch's result, the provider's, the difference."""

import base64
import colorsys
import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw

from parity.compare.boxes import Boxes, Layout, layouts
from parity.compare.matching import Tolerance, match
from parity.compare.metrics import measure, widen
from parity.compare.pairs import Pair, Verdict
from parity.compare.segmentation import reading
from parity.config.output_rules import rule_for
from parity.config.schema import OutputRule
from parity.core.arrays import Array, Arrays
from parity.core.budgets import FP16
from parity.core.report import Picture

SIDE = 192
_MOST_BOXES = 100
_DARK, _SAME, _MISSING, _EXTRA = (24, 24, 28), (150, 150, 150), (255, 64, 64), (64, 160, 255)

Panels = tuple[Image.Image | None, Image.Image, Image.Image, Image.Image]


@np.errstate(all="ignore")
def picture(pairs: Sequence[Pair], verdict: Verdict, rules: Mapping[str, OutputRule]) -> Picture | None:
    """None when no output is a mask or a list of boxes that can be drawn."""
    outputs = [output for output in verdict.outputs if output.task in ("segmentation", "detection")]
    for output in sorted(outputs, key=lambda output: (output.status != "fail", -(output.rel_error or 0))):
        if output.worst_sample is None:
            continue
        pair, name = pairs[output.worst_sample], output.name
        if output.task == "segmentation":
            panels = _masks(pair, name)
        else:
            own = {key: rule_for(key, rules) for key in pair.reference}
            layout = next((layout for layout in layouts(pair.reference, own) if layout.boxes == name), None)
            panels = _detections(pair, layout) if layout else None
        if panels and not all(map(_is_blank, panels[1:4])):
            return Picture(
                output=name,
                sample=output.worst_sample,
                input=_encode(panels[0]) if panels[0] else None,
                reference=_encode(panels[1]),
                result=_encode(panels[2]),
                difference=_encode(panels[3]),
            )
    return None


def _is_blank(image: Image.Image) -> bool:
    return image.getcolors(1) is not None


def _encode(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.quantize(128, dither=Image.Dither.NONE).save(buffer, "PNG", optimize=True)
    return base64.b64encode(buffer.getvalue()).decode()


def _fit(height: float, width: float) -> tuple[int, int]:
    scale = SIDE / max(height, width)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _colour(label: float) -> tuple[int, int, int]:
    red, green, blue = colorsys.hsv_to_rgb((0.5 + label * 0.618) % 1, 0.65, 0.95)
    return round(255 * red), round(255 * green), round(255 * blue)


def _frames(inputs: Arrays) -> list[Array]:
    """The images among the inputs, each as height × width × channels."""
    frames: list[Array] = []
    for values in inputs.values():
        if values.dtype.kind not in "fu" or not values.size or values.ndim not in (2, 3, 4):
            continue
        unbatched = values.ndim == 3 and (values.shape[0] in (1, 3) or values.shape[2] in (1, 3))
        batch = values[None, None] if values.ndim == 2 else values[None] if unbatched else values
        batch = batch[:, None] if batch.ndim == 3 else batch
        last = batch.shape[3] <= 4 < batch.shape[1]
        frames += [frame for frame in (batch if last else batch.transpose(0, 2, 3, 1)) if min(frame.shape[:2]) >= 8]
    largest = max((frame[..., 0].size for frame in frames), default=0)
    return [frame for frame in frames if 4 * frame[..., 0].size >= largest]


def _photo(frame: Array) -> Image.Image:
    """Stretched to the full range, which undoes most of a normalisation."""
    stride = max(max(frame.shape[:2]) // (2 * SIDE), 1)
    pixels = np.nan_to_num(widen(frame[::stride, ::stride, : 3 if frame.shape[2] >= 3 else 1]), posinf=0, neginf=0)
    low, high = np.percentile(pixels, [0.5, 99.5])
    levels = (255 * ((pixels - low) / ((high - low) or 1)).clip(0, 1)).astype(np.uint8)
    image = Image.fromarray(np.ascontiguousarray(np.broadcast_to(levels, (*levels.shape[:2], 3))))
    return image.resize(_fit(*frame.shape[:2]), Image.Resampling.BOX)


def _masks(pair: Pair, name: str) -> Panels | None:
    reference, result = pair.reference[name], pair.result.get(name)
    if result is None or result.shape != reference.shape or not reference.size:
        return None
    how = reading(reference, measure(result, reference).body, pair.inputs)
    if how is None:
        return None
    theirs, ours = how.labels(reference), how.labels(result)
    broken = np.isnan(result) & ~np.isnan(reference)
    changed = (theirs != ours) | (broken if how.axis is None else broken.any(axis=how.axis))
    if theirs.ndim > 2 and theirs.shape[-1] == 1:
        theirs, ours, changed = theirs[..., 0], ours[..., 0], changed[..., 0]
    theirs, ours, changed = (array.reshape(-1, *array.shape[-2:]) for array in (theirs, ours, changed))
    worst = int(changed.sum(axis=(1, 2)).argmax())
    frames = _frames(pair.inputs)
    photo = _photo(frames[worst]) if len(frames) == len(theirs) else None
    return photo, _paint(theirs[worst]), _paint(ours[worst]), _mark(changed[worst])


def _paint(labels: Array) -> Image.Image:
    width, height = _fit(*labels.shape)
    small = labels[np.arange(height) * labels.shape[0] // height][:, np.arange(width) * labels.shape[1] // width]
    values, at = np.unique(small, return_inverse=True)
    palette = np.array([_colour(value) if value else _DARK for value in values.tolist()], np.uint8)
    return Image.fromarray(palette[at.reshape(small.shape)])


def _mark(changed: Array) -> Image.Image:
    """Brighter where more pixels changed, and never so dim that a single one is lost in the thumbnail."""
    density = np.asarray(Image.fromarray(changed.astype(np.float32)).resize(_fit(*changed.shape), Image.Resampling.BOX))
    strength = np.where(density > 0, 0.4 + 0.6 * density.clip(0, 1), 0)[..., None]
    return Image.fromarray((np.array(_DARK) * (1 - strength) + np.array(_MISSING) * strength).round().astype(np.uint8))


def _detections(pair: Pair, layout: Layout) -> Panels | None:
    reference, result = layout.read(pair.reference), layout.read(pair.result)
    if reference is None or result is None:
        return None
    reference, result = reference.finite(), result.finite()
    if not len(reference) + len(result):
        return None
    # The eye sees about as much as fp16 does.
    pairs = match(result, reference, Tolerance(FP16, OutputRule(), OutputRule()))
    same = reference[pairs.theirs[pairs.close]]
    missing = reference[np.setdiff1d(np.arange(len(reference)), pairs.theirs[pairs.close])]
    extra = result[np.setdiff1d(np.arange(len(result)), pairs.ours[pairs.close])]
    wrong = np.concatenate([missing.images, extra.images])
    image = int(np.bincount(wrong if len(wrong) else same.images).argmax())
    # A list of results, one for each image, has the image's number as its key.
    key, nested, _ = layout.boxes.partition(".")
    at = int(key) if nested and key.isdecimal() else image
    photo, canvas, scale = _backdrop(_frames(pair.inputs)[at : at + 1], reference if len(reference) else result)

    def draw(*layers: tuple[Boxes, tuple[int, int, int] | None]) -> Image.Image:
        panel = canvas.copy()
        for boxes, colour in layers:
            _outline(panel, boxes[boxes.images == image], scale, colour)
        return panel

    return (
        photo,
        draw((reference, None)),
        draw((result, None)),
        draw((same, _SAME), (extra, _EXTRA), (missing, _MISSING)),
    )


def _backdrop(frames: list[Array], boxes: Boxes) -> tuple[Image.Image | None, Image.Image, Array]:
    """The input if there is one, what to draw on, and the factors that take corners there."""
    extent = float(np.abs(boxes.corners).max()) or 1.0
    if not frames:
        return None, Image.new("RGB", (SIDE, SIDE), _DARK), np.full(4, SIDE / extent)
    photo = _photo(frames[0])
    height, width = (1, 1) if extent <= 1.5 else frames[0].shape[:2]  # Corners may be shares of the image.
    return photo, photo.point(lambda level: level // 2), np.array([photo.width / width, photo.height / height] * 2)


def _outline(panel: Image.Image, boxes: Boxes, scale: Array, colour: tuple[int, int, int] | None) -> None:
    pen = ImageDraw.Draw(panel)
    for at in np.argsort(boxes.scores)[-_MOST_BOXES:]:
        corners = np.sort((boxes.corners[at] * scale).clip(0, SIDE - 1).reshape(2, 2), axis=0)
        pen.rectangle(corners.reshape(-1).tolist(), outline=colour or _colour(boxes.labels[at]), width=2)
