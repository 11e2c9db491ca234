"""Arrays and images as a model's inputs."""

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from torchvision.transforms import Compose, Normalize, Resize, ToTensor

from parity.config.schema import InputSpec
from parity.errors import UsageError
from parity.model import input_files
from parity.model.input_files import files_of, read_input

ARRAY = np.arange(6, dtype=np.float32).reshape(2, 3)
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
SAVERS = {
    "npz": lambda file, arrays: np.savez(file, **arrays),
    "safetensors": lambda file, arrays: safetensors.torch.save_file(tensors(arrays), file),
    "pt": lambda file, arrays: torch.save(tensors(arrays), file),
}


def tensors(arrays):
    return {name: torch.tensor(array) for name, array in arrays.items()}


def read(file, **keys):
    return read_input("x", InputSpec(file=file.name, **keys), file)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.fixture
def npy(tmp_path):
    def save(array):
        np.save(tmp_path / "a.npy", array)
        return tmp_path / "a.npy"

    return save


@pytest.fixture
def png(tmp_path):
    def save(image, **options):
        image.save(tmp_path / "a.PNG", **options)
        return tmp_path / "a.PNG"

    return save


def test_a_glob_is_sorted_and_leaves_out_folders_and_hidden_files(tmp_path):
    root = tmp_path / "repo [1]"
    (root / "d.npy").mkdir(parents=True)
    for name in ["b.npy", "a.npy", "._a.npy", "d.npy/c.npy", "frog[1].png"]:
        (root / name).touch()
    assert files_of(InputSpec(file="*.npy"), root) == [root / "a.npy", root / "b.npy"]
    assert files_of(InputSpec(file="**/c.*"), root) == [root / "d.npy/c.npy"]
    assert files_of(InputSpec(file="frog[1].png"), root) == [root / "frog[1].png"]
    assert files_of(InputSpec(shape=[1]), root) == []


@pytest.mark.parametrize("stored", [ARRAY, ARRAY.astype("float64"), ARRAY.astype(">f4"), np.asfortranarray(ARRAY)])
def test_an_array_arrives_as_plain_float32(npy, stored):
    array = read(npy(stored))
    same(array, ARRAY)
    assert (type(array), array.flags.writeable, array.flags.c_contiguous) == (np.ndarray, True, True)


@pytest.mark.parametrize(
    "stored", [np.array([2**60 + 1]), np.array([True]), np.float16(2), np.zeros((0, 4), "f4"), np.float32([np.nan])]
)
def test_other_arrays_stay_as_they_are(npy, stored):
    same(read(npy(stored)), stored)


def test_dtype_casts_and_shape_adds_the_batch_axis(npy):
    same(read(npy(ARRAY), dtype="int64", shape=["batch", 2, "n"]), ARRAY.astype("int64")[None])
    same(read(npy(np.array([0.1])), dtype="float64"), np.array([0.1]))


@pytest.mark.parametrize(
    ("stored", "keys", "said"),
    [
        (ARRAY, {"shape": [3, 2]}, r"has the shape \[2, 3\], not \[3, 2\]"),
        (ARRAY, {"shape": ["n", "n"]}, r"not \[n, n\]"),
        (ARRAY, {"shape": [4, 2, 3]}, r"not \[4, 2, 3\]"),
        (ARRAY / 2, {"dtype": "int64"}, "holds 0.5, which int64 cannot"),
        (np.array([300]), {"dtype": "uint8"}, "holds 300, which uint8 cannot"),
        (np.array([1e300]), {}, "which float32 cannot"),
        (np.array(["frog"]), {}, "Save real numbers"),
        (np.array([{}]), {}, "no pickled objects"),
        (ARRAY, {"mean": [0.5]}, "is not an image, so `mean` has no effect"),
    ],
)
def test_an_array_that_does_not_fit(npy, stored, keys, said):
    with pytest.raises(UsageError, match=f"^input `x`: .*a.npy.*{said}"):
        read(npy(stored), **keys)


@pytest.mark.parametrize("suffix", SAVERS)
def test_choosing_among_several_arrays(tmp_path, suffix):
    file = tmp_path / f"a.{suffix}"
    SAVERS[suffix](file, {"depth": ARRAY + 1, "x": ARRAY})
    same(read(file), ARRAY)
    same(read(file, key="depth"), ARRAY + 1)
    SAVERS[suffix](file, {"depth": ARRAY + 2})
    same(read(file), ARRAY + 2)
    with pytest.raises(UsageError, match="Did you mean `depth`"):
        read(file, key="dept")
    SAVERS[suffix](file, {"a": ARRAY, "b": ARRAY})
    with pytest.raises(UsageError, match=r"holds no array named `x`\. Pick one with `key`\. Choose from: a, b"):
        read(file)


@pytest.mark.parametrize("suffix", SAVERS)
def test_an_array_past_the_limit(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(input_files, "MAX_TENSOR_BYTES", ARRAY.nbytes - 1)
    SAVERS[suffix](tmp_path / f"a.{suffix}", {"x": ARRAY})
    with pytest.raises(UsageError, match="past the limit"):
        read(tmp_path / f"a.{suffix}")


def test_bfloat16_becomes_float32(tmp_path):
    tensor = torch.tensor(ARRAY, dtype=torch.bfloat16)
    safetensors.torch.save_file({"x": tensor}, tmp_path / "a.safetensors")
    torch.save(torch.nn.Parameter(tensor), tmp_path / "a.pt")
    same(read(tmp_path / "a.safetensors"), ARRAY)
    same(read(tmp_path / "a.pt"), ARRAY)


@pytest.mark.parametrize(("saved", "said"), [(torch.nn.ReLU(), "no pickled objects"), ({"x": 1}, "not a tensor")])
def test_a_pt_file_holds_only_tensors(tmp_path, saved, said):
    torch.save(saved, tmp_path / "a.pt")
    with pytest.raises(UsageError, match=said):
        read(tmp_path / "a.pt")


@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors", "pt", "png", "csv"])
@pytest.mark.parametrize("content", [b"", b"1,2,3\n4,5,6\n"])
def test_a_damaged_file(tmp_path, suffix, content):
    (tmp_path / f"a.{suffix}").write_bytes(content)
    with pytest.raises(UsageError, match=f"^input `x`: cannot read a.{suffix}: .+ Save it again"):
        read(tmp_path / f"a.{suffix}")


def test_an_image_matches_torchvision(png):
    image, mean, std = Image.fromarray(PIXELS), [0.4, 0.5, 0.6], [0.2, 0.3, 0.4]
    expected = Compose([Resize((4, 5)), ToTensor(), Normalize(mean, std)])(image)[None].numpy()
    actual = read(png(image), resize=(4, 5), mean=mean, std=std)
    np.testing.assert_allclose(actual, expected, atol=1e-6, strict=True)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA"])
def test_every_mode_becomes_rgb(png, mode):
    image = Image.fromarray(PIXELS).convert(mode)
    options = {"transparency": bytes(range(200))} if mode == "P" else {}
    same(read(png(image, **options)), ToTensor()(image.convert("RGB"))[None].numpy())


def test_sixteen_bits_are_scaled_not_clipped(png):
    grey = np.array([[0, 300, 65535]], dtype=np.uint16)
    file = png(Image.fromarray(grey))
    np.testing.assert_allclose(read(file), np.broadcast_to(grey / 65535, (1, 3, 1, 3)), rtol=1e-6)
    same(read(file, dtype="int32", shape=["h", "w"]), grey.astype("int32"))


def test_a_photo_is_turned_upright(png):
    exif = Image.Exif()
    exif[0x0112] = 6
    same(read(png(Image.fromarray(PIXELS), exif=exif), dtype="uint8", shape=["h", "w", 3]), np.rot90(PIXELS, -1))


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (["batch", 3, 4, 5], (1, 3, 4, 5)),
        ([1, 1, "h", "w"], (1, 1, 6, 8)),
        ([1, "h", "w", 4], (1, 6, 8, 4)),
        ([3, "h", "w"], (3, 6, 8)),
    ],
)
def test_shape_sets_an_images_layout_and_size(png, shape, expected):
    assert read(png(Image.fromarray(PIXELS)), shape=shape).shape == expected


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"mean": [0.5, 0.5]}, "3 channels, but `mean` has 2"),
        ({"dtype": "uint8", "std": [2]}, "Use a float `dtype`"),
        ({"shape": [1, 5, 6, 8]}, "1, 3 or 4 channels"),
        ({"shape": [1, 3, 6, 8], "resize": (4, 4)}, r"has the shape \[1, 3, 4, 4\]"),
    ],
)
def test_an_image_that_does_not_fit(png, keys, said):
    with pytest.raises(UsageError, match=said):
        read(png(Image.fromarray(PIXELS)), **keys)
