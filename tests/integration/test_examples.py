"""The examples, the demo and what `init` writes, run as a user would."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.tools import ROOT

EXAMPLES = ROOT / "examples"


def copy(example, tmp_path):
    return shutil.copytree(EXAMPLES / example, tmp_path / example, ignore=shutil.ignore_patterns("parity-report"))


def run(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def statuses(folder):
    """Of each cell that ran. The providers are named so that a machine with a GPU gives the same cells."""
    run(folder, "-m", "parity", "check", "--no-cache", "--no-search", "--providers", "cpu,emulated")
    cells = json.loads((folder / "parity-report" / "report.json").read_text())["cells"]
    return {f"{cell['provider']}/{cell['precision']}": cell["status"] for cell in cells if cell["status"] != "skipped"}


ALL_PASS = {"cpu/fp32": "pass", "cpu/fp16": "pass", "emulated/fp16": "pass"}


@pytest.mark.parametrize("example", ["segmentation", pytest.param("encoder", marks=pytest.mark.slow), "onnx-file"])
def test_an_example_passes(tmp_path, example):
    assert statuses(copy(example, tmp_path)) == ALL_PASS


@pytest.mark.slow
def test_the_detector_passes(tmp_path):
    """With no box on either side the cell would be inconclusive."""
    assert statuses(copy("detector", tmp_path)) == {"cpu/fp32": "pass"}


@pytest.mark.parametrize(
    ("example", "arguments"),
    [
        pytest.param("segmentation", ["unet.py:build", "--shape", "batch,3,32,32"], marks=pytest.mark.slow),
        ("onnx-file", ["classifier.onnx"]),
    ],
)
def test_what_init_writes_works_as_it_stands(tmp_path, example, arguments):
    folder = copy(example, tmp_path)
    (folder / "onnx-parity.yml").unlink()
    run(folder, "-m", "parity", "init", *arguments)
    assert statuses(folder) == ALL_PASS


@pytest.mark.slow
def test_the_demo_ends_with_a_regressions_comment(tmp_path):
    comment = run(tmp_path, EXAMPLES / "demo.py").partition("would get this comment:")[2]
    assert "1 regression" in comment
    assert "emulated · fp16" in comment
    assert "stem.norm" in comment
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_decoder_passes_and_both_sides_give_one_text(tmp_path):
    folder = copy("decoding", tmp_path)
    run(folder, "-m", "parity", "check", "--no-cache", "--providers=cpu", "--precisions=fp32", "--keep-graphs")
    ours, theirs = run(folder, "texts.py", "parity-report/graphs/gpt2/fp32.onnx").splitlines()
    assert ours.split(maxsplit=1)[1] == theirs.split(maxsplit=1)[1]


@pytest.mark.slow
def test_minilm_ends_as_a_smaller_file_that_scores_as_well(tmp_path):
    folder = copy("shipping", tmp_path)
    assert "Score" in run(folder, "-m", "parity", "fix", "--no-cache", "--output=minilm.onnx")
    assert (folder / "minilm.onnx").stat().st_size < 40e6
