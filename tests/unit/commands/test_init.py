"""`onnx-parity init`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from parity.cli import main
from parity.config.load import load_project
from parity.config.schema import InputSpec
from tests.support.tools import ROOT, program

CONFIG, WORKFLOW = Path("onnx-parity.yml"), Path(".github/workflows/onnx-parity.yml")
PYTORCH = ["net.py:build", "--shape", "batch,8"]


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "--quiet"], check=True)
    Path("net.py").touch()
    Path("net.onnx").touch()
    return tmp_path


def init(*arguments):
    assert main(["init", "--no-try", *arguments]) == 0
    (declared,) = load_project(None).models.values()
    return declared


def action_inputs(root=Path()):
    step = yaml.safe_load((root / WORKFLOW).read_text())["jobs"]["parity"]["steps"][-1]
    assert step["uses"] == "org/onnx-parity-action@v1"
    assert set(step.get("with", {})) <= set(yaml.safe_load((ROOT / "action.yml").read_text())["inputs"])
    return step.get("with", {})


@pytest.mark.parametrize("shape", ["1,3,8,8", "1x3x8x8", "[1, 3, 8, 8]", "(1,3,8,8)", "input=1,3,8,8"])
def test_a_factory_and_a_shape(shape):
    declared = init("net.py:build", "--shape", shape)
    assert (declared.name, declared.spec.factory) == ("net", "net.py:build")
    assert declared.spec.inputs == {"input": InputSpec(shape=[1, 3, 8, 8])}
    assert action_inputs() == {}


def test_several_inputs():
    spec = init("package.text:build", "--shape", "ids=batch,16:long", "--shape", "4:half").spec
    assert spec.inputs == {
        "ids": InputSpec(shape=["batch", 16], dtype="int64"),
        "input_2": InputSpec(shape=[4], dtype="float16"),
    }


@pytest.mark.parametrize("name", ["net", "on", "1.50", "*a: b #c", "模型"])
def test_an_onnx_file_by_any_name(repository, name):
    Path(f"{name}.onnx").touch()
    declared = init(str(repository / f"{name}.onnx"))
    assert (declared.name, declared.spec.export, declared.spec.inputs) == (name, {"fp32": f"{name}.onnx"}, {})


@pytest.mark.parametrize("arguments", [PYTORCH, ["net.onnx"]])
def test_the_commented_keys_are_valid(arguments):
    init(*arguments)
    CONFIG.write_text(re.sub(r'(?m)^( *)# ( *[a-z"*]+:)', r"\1\2", CONFIG.read_text()))
    spec = load_project(None).models["net"].spec
    assert (spec.providers, spec.outputs["*"].task) == (["cpu", "cuda", "tensorrt"], "classification")


@pytest.mark.parametrize(
    ("file", "text", "install"),
    [
        ("requirements.txt", "timm", "pip install -r requirements.txt"),
        ("pyproject.toml", "[project]\nname = 'net'", "pip install -e ."),
        ("uv.lock", "", "pip install uv && uv sync --locked"),
        ("poetry.lock", "", "pip install poetry && poetry install"),
        ("environment.yml", "", "conda env create --file environment.yml --prefix .conda"),
        ("setup.py", "", "pip install -e ."),
        ("pyproject.toml", "[tool.ruff]", None),
        ("pyproject.toml", "[broken", None),
    ],
)
def test_the_workflow_installs_what_the_repository_declares(file, text, install):
    Path(file).write_text(text)
    init(*PYTORCH)
    assert action_inputs().get("install") == install


def test_lfs_files_are_fetched_only_where_there_are_some():
    Path(".gitattributes").write_text("*.onnx filter=lfs\n")
    init(*PYTORCH)
    assert yaml.safe_load(WORKFLOW.read_text())["jobs"]["parity"]["steps"][0]["with"]["lfs"] is True


def test_in_a_subfolder_the_workflow_goes_to_the_repositorys_root(repository, monkeypatch):
    Path("requirements.txt").touch()
    Path("vision").mkdir()
    Path("net.py").rename("vision/net.py")
    monkeypatch.chdir("vision")
    assert init(*PYTORCH).root == repository / "vision"
    assert action_inputs(repository) == {"working-directory": "vision", "install": "pip install -r ../requirements.txt"}


def test_the_workflow_is_the_manuals_with_the_users_python():
    Path("requirements.txt").touch()
    init(*PYTORCH)
    python = f'python-version: "3.{sys.version_info.minor}"'
    expected = re.sub("python-version: .*", python, (ROOT / "examples/workflows/cpu.yml").read_text())
    assert yaml.safe_load(WORKFLOW.read_text()) == yaml.safe_load(expected)


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline"]])
def test_the_workflow_passes_the_linters(linter):
    init(*PYTORCH)
    done = subprocess.run([program(linter[0]), *linter[1:], WORKFLOW], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", ["onnx-parity.yml", "onnx-parity.yaml", ".github/onnx-parity.yml"])
def test_a_config_is_never_overwritten_or_shadowed(capsys, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    assert main(["init", *PYTORCH]) == 2
    assert f"{name} exists, and init never overwrites" in capsys.readouterr().err
    assert [file.read_text() for file in Path().rglob("onnx-parity.*")] == ["mine"]


def test_a_workflow_is_kept(capsys):
    WORKFLOW.parent.mkdir(parents=True)
    WORKFLOW.write_text("mine")
    assert init(*PYTORCH).name == "net"
    assert WORKFLOW.read_text() == "mine"
    assert f"Kept {WORKFLOW}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["net.py"], "neither `file.py:callable` nor an .onnx file"),
        (["net.py:build"], "--shape 1,3,224,224"),
        (["nett.py:build", "--shape", "1"], "Did you mean `net.py`?"),
        (["nett.onnx"], "Did you mean `net.onnx`?"),
        (["net.py:build", "--shape=-1,3"], "Give a dynamic axis a name"),
        (["net.py:build", "--shape", "x="], "has no `shape`"),
        (["net.py:build", "--shape", "1:flot"], "Did you mean `float32`?"),
        (["net.py:build", "--shape", "x=1", "--shape", "x=2"], "names `x` twice"),
    ],
)
def test_a_mistake_writes_nothing(capsys, arguments, said):
    assert main(["init", *arguments]) == 2
    assert said in capsys.readouterr().err
    assert not list(Path().rglob("onnx-parity.*"))


def test_init_needs_no_extra():
    code = """
import sys
sys.modules.update(dict.fromkeys(["torch", "numpy", "onnx", "onnxruntime", "PIL"]))
from parity.cli import main
sys.exit(main(["init", "net.onnx"]))
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert CONFIG.exists()


@pytest.mark.parametrize("name", ["resnet18", "timm/resnet18.a1_in1k"])
def test_a_timm_model_by_name(name):
    spec = init(name).spec
    assert (spec.factory, spec.kwargs) == ("timm:create_model", {"model_name": name.split("/")[-1], "pretrained": True})
    assert (spec.inputs["x"].shape[1:], spec.outputs["*"].task) == ([3, 224, 224], "classification")
    assert action_inputs() == {"install": "pip install timm"}


@pytest.mark.parametrize(
    ("kind", "architecture", "inputs"),
    [
        ("t5", "T5ForConditionalGeneration", ["input_ids", "attention_mask", "decoder_input_ids"]),
        ("bert", None, ["input_ids", "attention_mask"]),
        ("vit", "ViTForImageClassification", ["pixel_values"]),
        ("whisper", "WhisperForConditionalGeneration", ["input_features", "decoder_input_ids"]),
    ],
)
def test_a_transformers_model_by_its_config(kind, architecture, inputs):
    Path("saved").mkdir()
    Path("saved/config.json").write_text(
        json.dumps({"model_type": kind, "architectures": architecture and [architecture]})
    )
    spec = init("saved").spec
    assert (spec.factory, list(spec.inputs)) == (f"transformers:{architecture or 'BertModel'}.from_pretrained", inputs)
