"""Finding a config, narrowing it with flags, and checking the files that it names."""

import subprocess
import sys
from pathlib import Path

import pytest

from parity.config.limits import MAX_CELLS
from parity.config.load import find_config, load_project, select
from parity.config.paths import check_files
from parity.errors import ConfigError, UsageError
from tests.support.configs import STORED, load_text, one_model

TWO_MODELS = """\
providers: [cpu, {cuda: {device_id: 1}}]
models:
  unet: {export: unet.onnx, precisions: int8}
  encoder: {export: encoder.onnx, providers: emulated}
"""
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names, text=""):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def choose(project, models=(), providers=None, precisions=None):
    return select(project, models=models, providers=providers, precisions=precisions)


def test_search_order(tmp_path):
    assert find_config(tmp_path) is None
    for name in [".github/onnx-parity.yaml", ".github/onnx-parity.yml", "onnx-parity.yaml", "onnx-parity.yml"]:
        write(name, text=one_model())
        project = load_project(None)
        assert find_config(tmp_path) == project.file == tmp_path / name
        assert project.root == project.models["net"].root == tmp_path


@pytest.mark.parametrize("given", ["models/onnx-parity.yml", "models"])
def test_paths_are_relative_to_the_configs_folder(tmp_path, given):
    write("models/onnx-parity.yml", text=one_model())
    declared = load_project(Path(given)).models["net"]
    assert (declared.root, declared.places[""]) == (tmp_path / "models", "models/onnx-parity.yml:2")


@pytest.mark.parametrize("given", [None, Path("other.yml"), Path("x" * 300)])
def test_no_config_points_to_init(given):
    with pytest.raises(ConfigError, match="onnx-parity init"):
        load_project(given)


def test_places_cover_own_and_inherited_keys(tmp_path):
    declared = load_text(tmp_path, "opset: 18\n" + one_model("inputs:", "  x:", "    SHAPE: [2]")).models["net"]
    lines = {key: declared.at(key, "no") for key in ("opset", "inputs.x.shape", "inputs.x.dtype", "weights")}
    assert list(lines.values()) == [f"onnx-parity.yml:{line}: no" for line in (1, 6, 5, 3)]


def test_flags_replace_the_lists_of_every_model_and_keep_options(tmp_path):
    write("unet.onnx", "encoder.onnx")
    project = load_text(tmp_path, TWO_MODELS)
    chosen = choose(project, providers=["CUDAExecutionProvider, cpu", "cuda"], precisions=["half\nfp32"])
    for declared in chosen.models.values():
        assert (declared.spec.providers, declared.spec.precisions) == (["cuda", "cpu"], ["fp16", "fp32"])
        assert declared.spec.provider_options == {"cuda": {"device_id": "1"}}
    assert project.models["unet"].spec.precisions == ["int8"]
    assert choose(project) == project
    assert list(choose(project, ["encoder,unet", "unet"]).models) == ["unet", "encoder"]


def test_only_the_chosen_models_need_their_files(tmp_path):
    write("unet.onnx")
    project = load_text(tmp_path, TWO_MODELS)
    assert list(choose(project, ["unet"]).models) == ["unet"]
    with pytest.raises(ConfigError, match=r"^onnx-parity.yml:4: `encoder.onnx` does not exist"):
        choose(project)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"models": ["Unet"]}, "--model: unknown model `Unet`. Did you mean `unet`?"),
        ({"providers": ["cpu,cudaa"]}, "--providers: unknown provider `cudaa`. Did you mean `cuda`?"),
        ({"precisions": ["fp166"]}, "--precisions: unknown precision `fp166`. Did you mean `fp16`?"),
        ({"providers": [" ,"]}, "--providers names nothing"),
    ],
)
def test_a_wrong_flag(tmp_path, flags, said):
    with pytest.raises(UsageError) as raised:
        choose(load_text(tmp_path, TWO_MODELS), **flags)
    assert str(raised.value).startswith(said)


def test_the_cell_limit_counts_what_was_chosen(tmp_path):
    write("a.onnx")
    head = "providers: cpu, cuda, tensorrt, trt-engine, emulated\nprecisions: fp32, tf32, fp16, bf16\nexport: a.onnx\n"
    count = MAX_CELLS // 20 + 1
    project = load_text(tmp_path, head + "models:\n" + "".join(f"  m{n}:\n" for n in range(count)))
    with pytest.raises(ConfigError, match=f"{count * 20:,} cells, past the limit of {MAX_CELLS:,}"):
        choose(project)
    assert len(choose(project, precisions=["fp32,fp16,bf16"]).models) == count


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["factory: nett.py:build"], "`nett.py` does not exist. Did you mean `net.py`?"),
        (["factory: Net.py:build"], "Did you mean `net.py`?"),
        (["samples: tool/data.py:samples", "inputs:"], "Did you mean `tools/data.py`?"),
        (["calibration: tools/date.py:samples", "precisions: int8"], "Did you mean `tools/data.py`?"),
        (["export: {fp16: tools/dat.py:write}"], "Did you mean `tools/data.py`?"),
        (["export: pointer.onnx", "precisions: fp16"], "is a Git LFS pointer, not the file itself. Run `git lfs pull`"),
        (["weights: pointer.pt"], "`lfs: true`"),
        (["weights: tools"], "is a folder"),
        (["weights: /nowhere/at/all.pt"], "does not exist"),
        (["weights: " + "x" * 300], "File name too long"),
        (["inputs: {x: {file: photos/*.jpg}}"], "no file matches `photos/*.jpg`"),
        (["inputs: {x: {file: photos/*.png}}"], "`photos/b.png` is a Git LFS pointer"),
    ],
)
def test_a_file_that_cannot_be_used(tmp_path, lines, said):
    write("net.py", "tools/data.py", "photos/a.png")
    write("pointer.pt", "pointer.onnx", "photos/b.png", text=LFS_POINTER)
    with pytest.raises(ConfigError) as raised:
        check_files(load_text(tmp_path, one_model(*lines)).models["net"])
    assert str(raised.value).startswith("onnx-parity.yml:3: ")
    assert said in str(raised.value)


def test_modules_and_unused_precisions_need_no_file(tmp_path):
    text = one_model("factory: package.net:build", "export: {int8: later.onnx}", "calibration: later.py:samples")
    assert list(choose(load_text(tmp_path, text)).models) == ["net"]


def test_loading_imports_no_heavy_library():
    code = f"""
import pathlib, sys
from parity.config.load import load_project
load_project(pathlib.Path({str(STORED / "v1.yml")!r}))
print(sorted({{"torch", "numpy", "onnx", "onnxruntime", "PIL"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
