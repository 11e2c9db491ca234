"""`fix`, and the user's own metric."""

import shlex
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from parity.cli import main
from parity.providers.base import Target
from parity.providers.emulated import EmulatedSession
from tests.support.checks import COMMAND, check, environment, write_project
from tests.support.runtimes import write_graph

NETS = """
import torch
from torch import nn

class Norm(nn.Module):
    def forward(self, x):
        return x * torch.rsqrt((x * x).mean(-1, keepdim=True))

class Block(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self.dense, self.norm = nn.Linear(32, 32), Norm()
        self.dense.weight.data *= gain
    def forward(self, x):
        return self.norm(self.dense(x))

def blocks():
    '''The last three norms overflow on no sample.'''
    return nn.Sequential(*(Block(gain) for gain in (900, 900, 2, 2, 2)))

class Peak(nn.Module):
    def forward(self, x):
        return x / x.max().item()

class Classifier(nn.Module):
    '''Its graph is off by `shift` in every logit, which changes no class, and by `tilt` in one.'''
    def __init__(self, shift=0.0, tilt=0.0):
        super().__init__()
        self.dense, self.error = nn.Linear(8, 4), shift + tilt * torch.eye(4)[0]
    def forward(self, x):
        return self.dense(x) + (self.error if torch.jit.is_tracing() else 0)

class Tail(Classifier):
    def forward(self, x):
        return self.dense(x.clamp(max=8) if torch.jit.is_tracing() else x)

class Broken(Classifier):
    def forward(self, x):
        return self.dense(x) + (torch.tensor([0, 0, 0, torch.nan]) if torch.jit.is_tracing() else 0)

class Wide(Classifier):
    def __init__(self):
        super().__init__()
        self.norm = Norm()
    def forward(self, x):
        return self.norm(self.dense(x) * 2000)

def accuracy(predict, scale=1):
    torch.manual_seed(0)
    truth, batches = Classifier().dense, torch.randn(4, 50, 8) * scale
    return sum((predict(x)["output"].argmax(-1) == truth(x).argmax(-1)).float().mean() for x in batches) / 4

def far_out(predict):
    return accuracy(predict, 100)

def constant(predict):
    predict({"x": torch.ones(2, 8).numpy()})
    return 1

def idle(predict):
    return 1

def raises(predict):
    return predict(torch.ones(2, 8))["logits"]

def table(predict):
    return {"accuracy": accuracy(predict)}
"""
CONFIG = """\
# Checked on every pull request.
export: torchscript
search: false
models:
  blocks:   # Overflows.
      factory: nets.py:blocks
      inputs: {x: {shape: [4, 32]}}
      providers: [emulated]

  # No list of layers mends this one.
  frozen: {factory: nets.py:Peak, inputs: {x: {shape: [4, 32]}}, precisions: fp16}
  file: {export: square.onnx}
"""
SQUARE = "(float[n] x) => (float[n] y) { [a] s = Mul(x, x) [b] r = Sqrt(s) [c] y = Mul(r, w) }"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "nets.py").write_text(NETS)
    (tmp_path / "onnx-parity.yml").write_text(CONFIG)
    write_graph(tmp_path / "square.onnx", SQUARE, weights={"w": np.full(512, 0.5, np.float32)})
    return tmp_path


def fix(folder, *arguments):
    done = subprocess.run(
        [*COMMAND, "fix", "--no-cache", *arguments], cwd=folder, env=environment(), capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def contents(folder):
    return {file.name: file.is_file() and file.read_bytes() for file in folder.iterdir()}


def test_the_comments_command_writes_a_file_to_ship_and_mends_the_config(folder):
    comment = (check(folder, "--model=blocks").out / "comment.md").read_text()
    command = shlex.split(comment.split("`onnx-parity fix ")[1].partition("`")[0])
    before = contents(folder)

    done = fix(folder, *command)

    assert done.returncode == 0, done.stdout + done.stderr
    assert contents(folder).keys() - before.keys() == {"blocks-fp16.onnx"}
    added = '      providers: [emulated]\n      keep_fp32: ["*.norm"]\n'
    assert (folder / "onnx-parity.yml").read_text() == CONFIG.replace("      providers: [emulated]\n", added)
    rows = [line.split("  ")[0] for line in done.stdout.splitlines() if line.startswith("fp")]
    assert rows == ["fp32", "fp16, unmended", "fp16, mended"]
    onnx.checker.check_model(folder / "blocks-fp16.onnx", full_check=True)
    exec(NETS, nets := {"__name__": __name__})
    torch.manual_seed(0)
    model, x = nets["blocks"](), torch.randn(4, 32)
    session = EmulatedSession(folder / "blocks-fp16.onnx", Target(provider="emulated"), {})
    assert np.allclose(session.run({"x": x.numpy()})["output"], model(x).detach(), atol=0.02)
    assert check(folder, "--model=blocks").code == 0


def test_where_no_fix_holds_nothing_is_written(folder):
    (folder / "old.onnx").write_bytes(b"an earlier result")
    before = contents(folder)
    done = fix(folder, "--model=frozen", "--write", "--output=old.onnx")
    assert (done.returncode, contents(folder)) == (1, before)
    assert "nets.py:" in done.stdout


def test_a_bare_file_is_mended_and_is_not_called_a_gain(folder):
    done = fix(folder, "square.onnx", "--shape=512", "--range=300,400", "--output=new/half.onnx")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "keep_fp32: [a, b]" in done.stdout
    assert "no faster" in done.stdout
    session = EmulatedSession(folder / "new/half.onnx", Target(provider="emulated"), {})
    assert set(session.run({"x": np.full(512, 350, np.float32)})["y"]) == {175}


def test_a_healthy_cell_is_written_as_it_is(folder):
    done = fix(folder, "--model=blocks", "--providers=cpu", "--precisions=int8-dynamic", "--write", "--output=m.onnx")
    assert (done.returncode, (folder / "onnx-parity.yml").read_text()) == (0, CONFIG)
    assert "`precisions` lists int8-dynamic" in done.stdout
    assert onnxruntime.InferenceSession(folder / "m.onnx").run(None, {"x": np.ones((4, 32), np.float32)})[0].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--model: `blocks`, `frozen`, `file`"),
        (["blocks"], "--model blocks"),
        (["--model=blocks", "--precisions=fp16,bf16"], "--precisions: `fp16`, `bf16`"),
        (["--model=blocks", "--providers=cpu,emulated"], "--providers: `cpu`, `emulated`"),
        (["--model=blocks", "--precisions=int4"], "`emulated` runs"),
        (["--model=blocks", "--shape=1,2"], "is for a bare file"),
        (["square.onnx", "--write"], "is for a model of the config"),
        (["--model=blocks", "--output=nets.py"], "an .onnx file"),
        (["--model=blocks", "--output=square.onnx"], "which is an input"),
        (["square.onnx", "--output=link.onnx"], "which is an input"),
    ],
)
def test_a_mistake_is_refused_at_once(folder, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(folder)
    (folder / "link.onnx").symlink_to("square.onnx")
    before = contents(folder)
    assert main(["fix", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert contents(folder) == before


def scored(function="accuracy", factory="Classifier", precisions=("fp16",), max_drop=0.05, size="batch", **kwargs):
    return {
        "factory": f"nets.py:{factory}",
        "kwargs": kwargs,
        "inputs": {"x": {"shape": [size, 8]}},
        "precisions": precisions,
        "metric": {"function": f"nets.py:{function}", "max_drop": max_drop},
    }


SCORED = {
    "shifted": scored(shift=1.0, precisions=["fp32", "fp16"]) | {"search": 8},
    "only-shown": scored(shift=1.0, max_drop=None),
    "tilted": scored(tilt=0.7),
    "renamed-input": scored() | {"inputs": {"rows": {"shape": ["batch", 8]}}},
    "nan": scored(factory="Broken"),
    "tail": scored("far_out", "Tail", precisions=["fp32"]),
    "constant": scored("constant", shift=1.0),
    "fixed-batch": scored(size=2),
    **{name: scored(name) for name in ("idle", "raises", "table")},
    "mended": scored(factory="Wide") | {"providers": ["emulated"]},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return check(write_project(tmp_path_factory.mktemp("metric"), SCORED, {"nets.py": NETS}))


def test_below_fp32_the_metric_decides_in_place_of_the_budget(run):
    half, whole = run.cell("shifted", None, "fp16"), run.cell("shifted", None, "fp32")
    assert (half.status, half.metric.reference, half.metric.decides, half.counterexample) == ("pass", 1, True, None)
    assert half.outputs[0].whole_error > 0.5
    assert half.warnings[0].startswith("Only `nets.py:accuracy` passes this")
    assert (whole.status, whole.metric.value, whole.metric.decides) == ("fail", 1, False)


def test_with_no_max_drop_it_is_only_shown(run):
    assert (run.cell("only-shown").status, run.cell("only-shown").metric.decides) == ("fail", False)


@pytest.mark.parametrize("model", ["tilted", "tail"])
def test_a_score_that_drops_fails_in_any_precision(run, model):
    cell = run.cell(model)
    assert (cell.status, [each.kind for each in cell.findings]) == ("fail", ["metric"])
    assert f"| {model} | cpu · {cell.precision} | " in (run.out / "comment.md").read_text().partition("May drop")[2]


def test_predict_takes_inputs_in_order_whatever_the_config_calls_them(run):
    assert run.cell("renamed-input").metric.value > 0.95


def test_nan_is_still_checked(run):
    assert [each.kind for each in run.cell("nan").findings] == ["nan"]


def test_a_metric_that_any_output_satisfies_decides_nothing(run):
    cell = run.cell("constant")
    assert cell.status == "fail"
    assert "noise" in cell.warnings[0]


def test_a_fix_is_verified_by_the_metric(run):
    assert run.cell("mended").diagnosis.fix.keep_fp32 == ["norm"]


@pytest.mark.parametrize(
    ("model", "status", "words"),
    [
        ("idle", "error", "never calls `predict`"),
        ("raises", "error", "KeyError"),
        ("table", "error", "returns a dict"),
        ("fixed-batch", "fail", "x[50, 8]"),
    ],
)
def test_a_metric_that_cannot_be_used_says_why(run, model, status, words):
    assert run.cell(model).status == status
    assert words in run.cell(model).reason
