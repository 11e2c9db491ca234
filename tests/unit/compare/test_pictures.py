import base64
import io

import numpy as np
import pytest
from PIL import Image

from parity.compare.judge import judge
from parity.compare.pictures import SIDE, picture
from parity.config.schema import OutputRule
from tests.support.verdicts import changed, normal, pairs_of

MASK = changed(np.full((2, 1, 48, 96), -3, np.float32), np.s_[..., :24, :48], 3)
ROWS = np.float32([[8, 8, 40, 40, 0.9, 1], [56, 8, 88, 40, 0.8, 2]])


def draw(references, results, task, inputs=None):
    pairs, rules = pairs_of(references, results, inputs), {"*": OutputRule(task=task)}
    return picture(pairs, judge(pairs, "fp32", rules), rules)


def pixels(encoded):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB")).astype(int)


def red(image):
    return image[..., 0] > image[..., 2] + 60


def test_the_worst_image_of_the_worst_sample_is_drawn():
    drawn = draw([MASK, MASK], [MASK, changed(MASK, 1, -3)], "segmentation")
    assert (drawn.sample, drawn.input) == (1, None)
    assert len(np.unique(pixels(drawn.reference).reshape(-1, 3), axis=0)) == 2
    assert len(np.unique(pixels(drawn.result).reshape(-1, 3), axis=0)) == 1
    assert np.array_equal(red(pixels(drawn.difference)), changed(np.zeros((96, 192), bool), np.s_[:48, :96], True))


def test_one_changed_pixel_survives_the_thumbnail():
    mask = np.zeros((1, 1000, 1000), np.int64)
    assert red(pixels(draw(mask, changed(mask, (0, 501, 333), 1), "segmentation").difference)).any()


@pytest.mark.parametrize("shape", [(1, 3, 48, 96), (1, 1, 48, 96), (1, 48, 96, 3), (3, 48, 96), (48, 96, 3), (48, 96)])
def test_inputs_in_each_layout(shape):
    ramp = np.arange(96, dtype=np.float32) - 50
    image = np.broadcast_to(ramp if shape[-1] == 96 else ramp[:, None], shape)
    drawn = draw(MASK[:1], -MASK[:1], "segmentation", {"ids": np.arange(9), "image": image})
    photo = pixels(drawn.input)
    assert photo.shape == (SIDE / 2, SIDE, 3)
    assert photo[:, 0].max() < 10 < 245 < photo[:, -1].min()


def test_the_missing_box_is_marked_where_it_is():
    drawn = draw(ROWS, ROWS[:1], "detection", {"image": np.zeros((1, 3, 48, 96), np.float32)})
    rows, columns = np.nonzero(red(pixels(drawn.difference)))
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (112, 16, 176, 80)


def test_thumbnails_of_noise_stay_small():
    logits = normal(1, 5, 512, 512)
    drawn = draw(logits, -logits, "segmentation", {"image": normal(1, 3, 512, 512)})
    assert len(drawn.model_dump_json()) < 100_000


def test_nothing_to_draw():
    assert draw(MASK, -MASK, "tensor") is None
    assert draw(MASK, MASK[:1], "segmentation") is None
    assert draw(ROWS[:0], ROWS[:0], "detection") is None
