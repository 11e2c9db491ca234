"""Models as people have them: outputs that nobody reads, raw heads, names that a graph uses too, and `init`."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import yaml

from tests.support.checks import COMMAND, check, environment, write_project
from tests.support.tools import ROOT

CASES = ROOT / "tests/cases/ordinary"
MORE = """

class Clashing(nn.Linear):
    def __init__(self):
        super().__init__(8, 8)

    def forward(self, image, image_scale):
        y = super().forward(image)
        return {"linear": y * image_scale, "weight": y, "mul": y, "same": image}


class Unexportable(nn.Linear):
    def __init__(self):
        super().__init__(8, 8)

    def forward(self, x):
        if torch.compiler.is_exporting():
            raise RuntimeError("a quirk of this exporter")
        return super().forward(x)
"""
ROW = {"shape": [4, 8]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = shutil.copytree(CASES, tmp_path_factory.mktemp("ordinary") / "cases")
    models = yaml.safe_load((CASES / "onnx-parity.yml").read_text())["models"]
    models |= {f"bare_{name}": models[name] | {"outputs": {}} for name in ("auxiliary", "padded", "padded_wrong")}
    clashing = {"factory": "models.py:Clashing", "inputs": {"image": ROW, "image_scale": ROW}}
    models |= {name: clashing | {"export": name, "precisions": ["fp16", "int8"]} for name in ("dynamo", "torchscript")}
    models["typo"] = models["padded"] | {"outputs": {"hidden": {"mask": "atention_mask"}}}
    models["unexportable"] = {"factory": "models.py:Unexportable", "inputs": {"x": ROW}, "export": "dynamo"}
    return check(write_project(folder, models, {"models.py": (CASES / "models.py").read_text() + MORE}))


@pytest.mark.parametrize(("key", "want"), json.loads((CASES / "expected.json").read_text()).items())
def test_known_answers(run, key, want):
    assert run.cell(*key.split("/")).status == want["status"]


def test_a_fault_where_nobody_reads_comes_with_the_line_to_add(run):
    assert "`outputs: {aux: {ignore: true}}`" in run.cell("bare_auxiliary").diagnosis.summary
    assert "`outputs: {hidden: {mask: attention_mask}}`" in run.cell("bare_padded").diagnosis.summary
    assert "mask:" not in run.cell("bare_padded_wrong").diagnosis.summary
    assert "Did you mean `attention_mask`?" in run.cell("typo").reason


@pytest.mark.parametrize("exporter", ["dynamo", "torchscript"])
@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_the_users_names_stay_theirs(run, exporter, precision):
    cell = run.cell(exporter, None, precision)
    assert cell.status == "pass", cell.reason
    assert [port.name for port in cell.interface.inputs] == ["image", "image_scale"]
    assert [port.name for port in cell.interface.outputs] == ["linear", "weight", "mul", "same"]


@pytest.mark.parametrize("file", ["report.html", "comment.md"])
def test_a_failed_export_is_quoted_once_after_what_to_do(run, file):
    text = (run.out / file).read_text()
    assert text.count("a quirk of this exporter") == 1
    assert text.index("export: torchscript") < text.index("a quirk of this exporter")


def init(folder, *arguments):
    env = environment(XDG_CACHE_HOME=str(folder / "cache"))
    subprocess.run([*COMMAND, "init", *arguments], cwd=folder, env=env, check=True)
    (spec,) = yaml.safe_load((folder / "onnx-parity.yml").read_text())["models"].values()
    return spec


def test_init_writes_the_exporter_that_works(tmp_path):
    (tmp_path / "models.py").write_text((CASES / "models.py").read_text() + MORE)
    spec = init(tmp_path, "models.py:Unexportable", "--shape", "2,8", "--task", "embedding")
    assert (spec["export"], spec["outputs"]) == ("torchscript", {"*": {"task": "embedding"}})


def test_a_killed_run_leaves_no_process_and_no_folder(tmp_path):
    code = f"""
        import pathlib, subprocess, time
        def build():
            child = subprocess.Popen(["sleep", "100"], start_new_session=True)
            pathlib.Path({str(tmp_path / "pid")!r}).write_text(f"{{child.pid}}.")
            time.sleep(100)
    """
    write_project(tmp_path, {"m": {"factory": "m.py:build", "inputs": {"x": ROW}}}, {"m.py": code})
    (tmp_path / "temp").mkdir()

    def soon(question):
        deadline = time.monotonic() + 60
        while not (answer := question()) and time.monotonic() < deadline:
            time.sleep(0.1)
        return answer

    env = environment(TMPDIR=str(tmp_path / "temp"))
    with subprocess.Popen([*COMMAND, "check", "--no-cache"], cwd=tmp_path, env=env) as command:
        pid = soon(lambda: (tmp_path / "pid").exists() and re.match(r"(\d+)\.", Path(tmp_path, "pid").read_text()))
        child = psutil.Process(int(pid[1]))
        command.kill()
    assert soon(lambda: not list((tmp_path / "temp").glob("onnx-parity-*")))
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
