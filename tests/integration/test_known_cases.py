"""Faults with known answers, their repaired twins, and healthy models that tempt a false alarm."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.checks import check, line_of
from tests.support.runtimes import require_provider
from tests.support.tools import ROOT

CASES = ROOT / "tests" / "cases"


def expected(folder):
    answers = json.loads((CASES / folder / "expected.json").read_text())
    return [pytest.param(key.split("/"), want, id=key) for key, want in answers.items() if "/cuda/" not in key]


def run_cases(name, tmp_path_factory, *flags):
    return check(shutil.copytree(CASES / name, tmp_path_factory.mktemp(name) / name), *flags)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return run_cases("small", tmp_path_factory, "--no-search")


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return run_cases("real", tmp_path_factory)


@pytest.fixture(scope="module")
def backends(tmp_path_factory):
    require_provider("openvino")
    require_provider("webgpu")
    return run_cases("backends", tmp_path_factory, "--no-search")


@pytest.fixture(scope="module")
def blind(tmp_path_factory):
    return run_cases("blind", tmp_path_factory)


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    return run_cases("loops", tmp_path_factory)


def assert_right(run, key, want):
    cell = run.cell(*key)
    if want.get("found"):
        assert cell.counterexample
        return
    assert cell.status == want["status"], cell.reason
    if "warning" in want:
        assert any(want["warning"] in warning for warning in cell.warnings)
    if "stage" in want:
        assert cell.diagnosis.stage == want["stage"], cell.diagnosis.summary
        assert set(run.blamed(*key)) == set(want["modules"])
        assert all(".py:" in culprit.source for culprit in cell.diagnosis.culprits)
    if want.get("fix"):
        assert cell.diagnosis.fix.verified


@pytest.mark.parametrize(("key", "want"), expected("small"))
def test_small_case(small, key, want):
    assert_right(small, key, want)


@pytest.mark.parametrize(("key", "want"), expected("blind"))
def test_case_declared_without_the_input_that_shows_it(blind, key, want):
    assert_right(blind, key, want)
    assert want.get("status") != "pass" or not blind.cell(*key).counterexample


@pytest.mark.parametrize(
    ("model", "op", "text"),
    [
        ("squeeze_batch_one", "squeeze", "x.squeeze()"),
        ("pad_if_odd", "if", "height % 2 == 1"),
        ("packed_padding_value", "pad_packed_sequence", "= pad_packed_sequence("),
    ],
)
def test_the_line_at_fault_is_named(blind, model, op, text):
    culprit = blind.cell(model).diagnosis.culprits[0]
    assert (culprit.op, culprit.source) == (op, line_of(blind.out.parent / f"{model}.py", text))


@pytest.mark.parametrize(("key", "want"), expected("loops"))
def test_loop(loops, key, want):
    assert_right(loops, key, want)


@pytest.mark.parametrize(("key", "want"), expected("backends"))
def test_fault_of_a_real_back_end(backends, key, want):
    assert_right(backends, key, want)


@pytest.mark.parametrize("cell", [("wide_hash", "openvino"), ("large_mean", "webgpu")], ids=str)
def test_a_back_ends_reproducer_shows_the_fault_by_itself(backends, cell):
    script = backends.out / backends.cell(*cell).diagnosis.reproducer / "run.py"
    shown = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    assert not float(shown.split()[-1]) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize(("key", "want"), expected("real"))
def test_published_architecture(real, key, want):
    assert_right(real, key, want)


@pytest.mark.parametrize(
    ("model", "phrases"),
    [
        ("value-branch", ["right on the export example", "other values", "The tracer warned", "value_branch.py:18"]),
        ("shape-branch", ["other sizes"]),
        ("avgpool-divisor", ["on the export example too", "`AveragePool`"]),
        ("inplace-view", ["With `export: dynamo` it is right"]),
        ("epsilon-dropped", ["`optimize=False`"]),
        ("functional-dropout", ["random numbers"]),
        ("rnn-hidden-state", ["keeps state"]),
        ("ort-layernorm-fusion", ["`LayerNormFusionL1`"]),
        ("fp16-norm-overflow", ["overflows fp16", "65,504"]),
        ("fp16-positions", ["lost digits", "steps of 4"]),
    ],
)
def test_the_summary_says_what_was_found(small, model, phrases):
    summary = small.cell(model).diagnosis.summary
    assert [phrase for phrase in phrases if phrase not in summary] == [], summary


def test_a_graph_of_the_users_own_gets_no_fix_that_the_config_cannot_apply(small):
    assert small.cell("fp16-mask-constant").diagnosis.fix is None


@pytest.mark.slow
def test_the_snippets_in_the_comment_mend_their_cells_when_pasted(small):
    folder = small.out.parent
    config = yaml.safe_load((folder / "onnx-parity.yml").read_text())
    mended = [cell.model for cell in small.report.cells if cell.diagnosis and cell.diagnosis.fix]
    blocks = (small.out / "comment.md").read_text().split("```yaml\n")[1:]
    assert len(blocks) == len(mended) == 3
    for model, block in zip(sorted(mended, key=(small.out / "comment.md").read_text().index), blocks, strict=True):
        snippet = yaml.safe_load(block.partition("```")[0])
        config["models"][model] |= snippet.get("models", {model: snippet})[model]
    (folder / "mended.yml").write_text(yaml.safe_dump(config))

    run = check(folder, "--config", "mended.yml", *(f"--model={model}" for model in mended), out="mended")

    assert run.code == 0
    assert [cell.status for cell in run.report.cells] == ["pass"] * 3
