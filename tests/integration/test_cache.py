"""The cache saves work, and never makes a false pass: whatever can change a result also changes its key."""

import concurrent.futures
import os
import shutil

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import save_file

from tests.support.checks import check, write_project

# Each model has its own copy of these files. Every change below spoils the graph alone and leaves PyTorch's results
# as they were, which is the hard case: nothing but the change itself can tell the cache.
NET = """
import contextlib, json, os, pathlib
import torch
from safetensors.numpy import load_file
from . import helper

HERE = pathlib.Path(__file__).parent

class Net(torch.nn.Module):
    def __init__(self, fault=0.0):
        super().__init__()
        self.head, self.fault = torch.nn.Linear(4, 3), fault
        self.register_buffer("spare", torch.zeros(()))
        self.hidden = lambda read=json.loads((HERE / "built.json").read_text()): read

    def forward(self, x):
        y = self.head(x)
        if torch.jit.is_tracing():
            from . import export_only
            y = y + 0.0 + self.fault + self.spare + self.hidden() + helper.offset() + export_only.OFFSET
            y = y + json.loads((HERE / "traced.json").read_text()) + float((HERE / "flag").exists())
            y = y + float(os.environ.get(HERE.name.upper(), 0)) + len(list(HERE.glob("extras/*")))
            y = y + float(os.access(HERE / "accessible", os.R_OK) + load_file(HERE / "native.safetensors")["y"])
            y = y + float(HERE.name == "names" and "ONE_MORE" in list(os.environ))
            with contextlib.suppress(ImportError):
                y = y + __import__(f"{HERE.name}_extra").OFFSET
        return y
"""
FILES = {
    "net.py": NET,
    "helper.py": "def offset():\n    return 0.0\n",
    "export_only.py": "OFFSET = 0.0\n",
    "built.json": "0.0",
    "traced.json": "0.0",
}
EDITED = {"code": "net.py", "helper": "helper.py", "export_only": "export_only.py", "data": "built.json"}
EDITED |= {"data_in_export": "traced.json"}
SPOILED = [*EDITED, "weights", "kwargs", "flag", "folder", "variable", "optional", "access", "native", "names"]
RERUN = ["inputs", "opset", "options", "passes"]
ALL = ["export", "run"]


def save_weights(folder, spare):
    weights = {"head.weight": torch.ones(3, 4), "head.bias": torch.ones(3), "spare": torch.tensor(spare)}
    save_file(weights, folder / "weights.safetensors")


def declare(folder, names):
    models, files = {}, {}
    for name in names:
        (folder / name / "extras").mkdir(parents=True)
        save_weights(folder / name, 0.0)
        save_file({"y": torch.zeros(())}, folder / name / "native.safetensors")
        np.save(folder / name / "x.npy", np.random.default_rng(list(name.encode())).normal(size=(2, 4)))
        files |= {f"{name}/{file}": text for file, text in FILES.items()}
        inputs = {"x": {"file": f"{name}/x.npy"}}
        models[name] = {"factory": f"{name}/net.py:Net", "weights": f"{name}/weights.safetensors", "inputs": inputs}
    return write_project(folder, models, files)


def cached(folder, *arguments, **options):
    return check(folder, "--cache-dir", folder.parent / "cache", "--no-diagnose", *arguments, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return declare(tmp_path_factory.mktemp("cached") / "project", [*SPOILED, *RERUN, "untouched", "tolerance"])


@pytest.fixture(scope="module")
def cold(folder):
    return cached(folder, out="../cold")


@pytest.fixture(scope="module")
def changed(folder, cold):
    for model, name in EDITED.items():
        file = folder / model / name
        stat, text = file.stat(), file.read_text()
        file.write_text(text.replace("y + 0.0", "y + 1.0") if model == "code" else text.replace("0.0", "1.0"))
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    save_weights(folder / "weights", 1.0)
    (folder / "flag" / "flag").touch()
    (folder / "access" / "accessible").touch()
    save_file({"y": torch.ones(())}, folder / "native" / "native.safetensors")
    (folder / "optional_extra.py").write_text("OFFSET = 1.0")
    (folder / "folder" / "extras" / "one").touch()
    np.save(folder / "inputs" / "x.npy", np.arange(8.0).reshape(2, 4))
    config = yaml.safe_load((folder / "onnx-parity.yml").read_text())
    config["models"]["kwargs"]["kwargs"] = {"fault": 1.0}
    config["models"]["opset"]["opset"] = 17
    config["models"]["options"]["provider_options"] = {"cpu": {"use_arena": "0"}}
    config["models"]["passes"]["disabled_optimizers"] = ["ConstantFolding"]
    config["models"]["tolerance"]["outputs"] = {"*": {"max_error": 0.5}}
    (folder / "onnx-parity.yml").write_text(yaml.safe_dump(config))
    return cached(folder, env={"VARIABLE": "1", "ONE_MORE": ""}, out="../changed")


def test_a_first_run_reuses_nothing(cold):
    assert {(cell.status, *cell.reused) for cell in cold.report.cells} == {("pass",)}


def test_what_did_not_change_is_reused(cold, changed):
    assert changed.cell("untouched").reused == ALL
    assert changed.cell("untouched").outputs == cold.cell("untouched").outputs


@pytest.mark.parametrize("model", SPOILED)
def test_a_change_that_spoils_the_graph_is_seen(changed, model):
    assert (changed.cell(model).status, changed.cell(model).reused) == ("fail", [])


@pytest.mark.parametrize("model", RERUN)
def test_other_inputs_and_settings_are_run_again(changed, model):
    assert changed.cell(model).reused == (["export"] if model in ("options", "passes") else [])


def test_a_reused_run_is_judged_afresh(changed):
    assert (changed.cell("tolerance").reused, changed.cell("tolerance").outputs[0].budget) == (ALL, 0.5)


def test_another_pull_request_does_not_share_entries(folder, cold):
    assert cached(folder, "--model=untouched", env={"GITHUB_REF": "refs/pull/2/merge"}).cell("untouched").reused == []


def test_another_library_version_does_not_share_entries(folder, cold, tmp_path):
    (tmp_path / "onnx_ir-99.dist-info").mkdir()
    (tmp_path / "onnx_ir-99.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: onnx-ir\nVersion: 99\n")
    run = cached(folder, "--model=untouched", env={"PYTHONPATH": str(tmp_path)})
    assert (run.report.environment.versions["onnx-ir"], run.cell("untouched").reused) == ("99", [])


@pytest.mark.slow
def test_two_jobs_share_a_cache_and_damage_is_recomputed(tmp_path):
    first = declare(tmp_path / "first", ["net"])
    second = shutil.copytree(first, tmp_path / "second")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda folder: cached(folder, "--precisions=fp16"), [first, second]))
    assert [run.code for run in runs] == [0, 0]
    for file in (tmp_path / "cache").rglob("*.npy"):
        file.write_bytes(file.read_bytes()[:-4] + b"\x00\x00\x80\x7f")

    cell = cached(first, "--precisions=fp16").cell("net")

    assert (cell.status, cell.reused) == ("pass", ["export", "conversion"])


TWINS = """
import torch

class Settings:
    def __init__(self, fault):
        self.faults = {"export": [fault]}

class Net(torch.nn.Module):
    def __init__(self, fault=0.0):
        super().__init__()
        self.head, self.settings = torch.nn.Linear(4, 3), Settings(fault)

    def forward(self, x):
        return self.head(x) + (self.settings.faults["export"][0] if torch.jit.is_tracing() else 0)

def broken():
    return Net(1.0)
"""


def test_models_that_agree_in_pytorch_do_not_share_a_graph(tmp_path):
    right = {"factory": "twins.py:Net", "inputs": {"x": {"shape": [2, 4]}}}
    models = {"a": right, "b": right | {"kwargs": {"fault": 1.0}}, "c": right | {"factory": "twins.py:broken"}}
    folder = write_project(tmp_path / "project", models, {"twins.py": TWINS})
    assert cached(folder, "--model=a").code == 0
    assert [cell.status for cell in cached(folder).report.cells] == ["pass", "fail", "fail"]
