"""`compare`, for the user who has only an ONNX file, and `check --shard` with `merge`."""

import json
import subprocess
import sys

import numpy as np
import pytest

from parity.cli import main
from parity.report.folder import write_report
from tests.support.checks import check, command, write_project
from tests.support.reports import cell, report
from tests.support.runtimes import write_graph

TEXT = """(int64[batch, length] ids, float[batch, length] mask) => (float[batch, length, 4] y) {
    rows = Gather(table, ids)
    axis = Constant<value = int64[1] {2}>()
    weight = Unsqueeze(mask, axis)
    scaled = Mul(rows, weight)
    [square] y = Mul(scaled, scaled)
}"""
TABLE = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)


@pytest.fixture
def folder(tmp_path):
    write_graph(tmp_path / "text.onnx", TEXT, weights={"table": TABLE})
    return tmp_path


def test_a_file_needs_nothing_else(folder):
    run = command(folder, "compare", "text.onnx", "--providers=cpu,emulated")
    assert run.code == 0
    assert [cell.status for cell in run.report.cells] == ["pass", "pass", "skipped", "pass"]
    assert sorted(file.name for file in run.out.iterdir()) == ["comment.md", "junit.xml", "report.html", "report.json"]


@pytest.mark.parametrize(
    "inputs",
    [
        ["--shape", "ids=1,9", "--range", "mask=300,400"],
        ["--input", "sample.npz"],
        ["--input", "mask=mask.npy", "--shape=ids:1x9"],
    ],
    ids=" ".join,
)
def test_given_inputs_are_the_ones_that_run(folder, inputs):
    np.savez(folder / "sample.npz", ids=np.arange(9)[None], mask=np.full((1, 9), 400.0))
    np.save(folder / "mask.npy", np.full((1, 9), 400.0))
    run = command(folder, "compare", "text.onnx", "--providers=emulated", "--precisions=fp16", *inputs)
    assert run.code == 1
    assert [culprit.node for culprit in run.cell("text").diagnosis.culprits] == ["square"]


@pytest.mark.parametrize(("table", "code"), [(TABLE, 0), (TABLE * 1.2, 1)], ids=["same", "other"])
def test_a_half_file_is_held_against_another_file(folder, table, code):
    write_graph(folder / "half.onnx", TEXT.replace("float[", "float16["), weights={"table": table.astype(np.float16)})
    run = command(folder, "compare", "half.onnx", "--against", "text.onnx", "--providers=emulated")
    assert (run.code, run.cell("half").precision) == (code, "fp16")


def test_a_reduced_file_held_against_itself_shows_nothing_on_the_cpu(folder):
    write_graph(folder / "half.onnx", TEXT.replace("float[", "float16["), weights={"table": TABLE.astype(np.float16)})
    run = command(folder, "compare", "half.onnx", "--providers=cpu,emulated")
    assert (run.cell("half", "cpu").status, run.cell("half", "emulated").status) == ("inconclusive", "pass")
    assert "--against" in run.cell("half", "cpu").reason
    assert any("--against" in each for each in run.cell("half", "emulated").warnings)


@pytest.mark.parametrize("arguments", [["check", "--providers=cdua"], ["compare", "txt.onnx"]], ids=" ".join)
def test_a_refused_run_leaves_no_old_pass_behind(folder, monkeypatch, arguments):
    monkeypatch.chdir(write_project(folder, {"m": {"export": "text.onnx"}}))
    write_report(report(cell()), folder / "parity-report")
    assert main(arguments) == 2
    assert not (folder / "parity-report/report.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["txt.onnx"], "Did you mean `text.onnx`?"),
        (["text.data"], "not an ONNX model"),
        (["text.onnx", "--shape", "idz=1,2"], "Did you mean `ids`?"),
        (["text.onnx", "--input", "ids=none.npy"], "does not exist"),
        (["text.onnx", "--providers", "cdua"], "Did you mean `cuda`?"),
        (["text.onnx", "--shape", "ids=1,-4"], "-4"),
    ],
)
def test_a_mistake_is_refused_at_once(folder, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(folder)
    assert main(["compare", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_three_shards_merged_equal_one_run(folder):
    models = {name: {"export": "text.onnx", "seed": seed} for seed, name in enumerate("dbaec")}
    models["a"]["inputs"] = {"mask": {"range": [300, 400]}}
    write_project(folder, models, providers=["emulated"], precisions=["fp16"])
    whole = check(folder)
    shards = [check(folder, f"--shard={index}/3", out=f"shard-{index}") for index in (1, 2, 3)]

    code = main(["merge", *(str(shard.out / "report.json") for shard in shards), "--out", str(folder / "merged")])

    def timeless(out):
        report = json.loads((out / "report.json").read_text())
        return report | {"seconds": 0, "cells": [cell | {"seconds": 0} for cell in report["cells"]]}

    assert [len(shard.report.cells) for shard in shards] == [2, 2, 1]
    assert code == whole.code == 1
    assert timeless(folder / "merged") == timeless(whole.out)

    narrower = check(folder, "--shard=3/3", "--providers=cpu", out="shard-3")
    reports = [str(shard.out / "report.json") for shard in (*shards[:2], narrower)]
    assert main(["merge", *reports, "--out", str(folder / "merged")]) == 3


@pytest.mark.parametrize("arguments", [["--help"], ["check", "--help"], ["check"]], ids=" ".join)
def test_help_and_a_config_error_import_nothing_heavy(tmp_path, arguments):
    (tmp_path / "onnx-parity.yml").write_text("modles: {}")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "parity", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == (0 if "--help" in arguments else 2)
    assert "argparse" in imported
    assert imported.isdisjoint({"torch", "onnxruntime", "onnx", "numpy"})
