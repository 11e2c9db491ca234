"""Models that are fed their own outputs."""

import pytest

from tests.support.checks import check, write_project
from tests.support.runtimes import write_graph

NETS = """
import torch
from torch import nn

class Drifting(nn.Module):
    def forward(self, state):
        return {"next": state * (1.00004 if torch.jit.is_tracing() else 1) + 0.3}

class Tied(nn.Module):
    '''Its two best tokens differ by less than fp16 holds, or with `wrong` by far more.'''
    def __init__(self, wrong=False):
        super().__init__()
        self.wrong, self.words = wrong, nn.Embedding(3, 8)
    def forward(self, token, state):
        state = state * 0.9 + self.words(token)
        gap = 0.03 if self.wrong else 1e-5
        gap = -gap if self.wrong and torch.jit.is_tracing() else gap
        best = state.square().mean() * 0.01 + 1.3
        return {"scores": torch.stack([best, best + gap, best - 1])[None], "state": state}

def choose(inputs, outputs):
    return {"token": outputs["scores"].argmax(-1), "state": outputs["state"]}

def raises(inputs, outputs):
    return outputs["nothing"]

def misspelt(inputs, outputs):
    return {"stat": outputs["next"]}
"""
DRIFTING = {"factory": "nets.py:Drifting", "inputs": {"state": {"shape": [2, 8], "range": [1, 2]}}, "steps": 8}
TIED = {
    "factory": "nets.py:Tied",
    "inputs": {"token": {"shape": [1], "dtype": "int64", "range": [0, 3]}, "state": {"shape": [1, 8]}},
    "carry": "nets.py:choose",
    "steps": 5,
    "providers": ["emulated"],
    "precisions": ["fp16"],
}
MISTAKES = {
    "no-output": ({"nxt": "state"}, "Did you mean `next`?"),
    "no-input": ({"next": "stat"}, "Did you mean `state`?"),
    "raises": ("nets.py:raises", "KeyError"),
    "misspelt": ("nets.py:misspelt", "Did you mean `state`?"),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loops")
    write_graph(folder / "m.onnx", "(float[4] x) => (float[4] y) { y = Sin(x) }")
    models = {name: DRIFTING | {"carry": carry} for name, (carry, _) in MISTAKES.items()}
    models |= {"drifting": DRIFTING | {"carry": {"next": "state"}}, "bare": {"export": "m.onnx", "carry": {"y": "x"}}}
    return check(
        write_project(folder, models | {"tied": TIED, "untied": TIED | {"kwargs": {"wrong": True}}}, {"nets.py": NETS})
    )


def test_a_failure_names_the_first_step_that_goes_wrong(run):
    cell = run.cell("drifting")
    (step,) = cell.failed_samples
    assert 1 <= step < 7 and f"first goes wrong at step {step}." in cell.reason
    assert f"at step {step}," in (run.out / "comment.md").read_text()


def test_a_token_may_flip_at_a_tie_and_nowhere_else(run):
    assert "holds for 5 steps" in run.cell("tied").reason and "changed at a tie" in run.cell("tied").reason
    assert (run.cell("untied").status, "`next token`" in run.cell("untied").reason) == ("fail", True)


def test_a_bare_file_can_be_looped(run):
    assert "holds for 16 steps" in run.cell("bare").reason


@pytest.mark.parametrize("model", MISTAKES)
def test_a_mistake_in_carry_names_its_line_and_its_cause(run, model):
    cell = run.cell(model)
    assert cell.status == "error"
    assert cell.reason.startswith("onnx-parity.yml:") and MISTAKES[model][1] in cell.reason
