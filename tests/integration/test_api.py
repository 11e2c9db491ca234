"""The Python API, on modules that exist only in this process."""

import pytest
import torch
from torch import nn

import parity
from parity.errors import UsageError
from tests.support.checks import line_of
from tests.support.tools import ROOT

QUICK = {"providers": "cpu", "precisions": "fp32", "export": "torchscript"}


class Peak(nn.Module):
    def forward(self, x):
        return x / x.max().item()


def test_a_live_module_is_checked_and_left_as_it_was(tmp_path, monkeypatch):
    class Local(nn.Module):
        def __init__(self):
            super().__init__()
            self.head, self.drop = nn.utils.parametrizations.weight_norm(nn.Linear(4, 3)), nn.Dropout()

        def forward(self, x, shift):
            x += shift
            return {"logits": self.drop(self.head(x))}

    monkeypatch.chdir(tmp_path)
    model, x = Local().train(), torch.randn(2, 4)
    before = x.clone()

    report = parity.check(model, {"x": x, "shift": torch.ones(4)}, samples=[(torch.randn(5, 4), torch.zeros(4))])

    assert report.verdict == "pass"
    assert (report.cells[0].status, report.cells[0].outputs[0].name) == ("pass", "logits")
    assert "<table" in report._repr_html_()
    assert model.training
    assert torch.equal(x, before)
    assert list(tmp_path.iterdir()) == []


def test_a_failure_raises_with_the_diagnosis(monkeypatch):
    monkeypatch.chdir(ROOT)
    with pytest.raises(AssertionError) as raised:
        parity.assert_parity(nn.Sequential(nn.Linear(4, 3), Peak()), torch.randn(2, 4), **QUICK)
    assert line_of(ROOT / "tests/integration/test_api.py", "x.max().item()") in str(raised.value)


def test_comparing_nothing_is_no_pass():
    with pytest.raises(AssertionError):
        parity.assert_parity(nn.Linear(4, 3), torch.randn(2, 4), providers="cpu", precisions="tf32")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (len, {}, "torch.nn.Module"),
        (nn.ReLU(), {"precision": "fp16"}, "Did you mean `precisions`"),
        (nn.ReLU(), {"providers": ["cdua"]}, "Did you mean `cuda`"),
    ],
)
def test_a_mistake_names_the_remedy(model, options, message):
    with pytest.raises(UsageError, match=message):
        parity.check(model, torch.ones(1), **options)


def test_nothing_else_is_public():
    assert parity.__all__ == ["assert_parity", "check"]
