"""What is left to look at when something goes wrong: logs, tracebacks, and all but the part that failed."""

import subprocess
import sys

import pytest

from parity.cli import COMMANDS, build_parser, main
from parity.report import folder as report_folder
from tests.support.checks import COMMAND, check, environment, write_project
from tests.support.reports import cell, obeyed_by_runner, report

NETS = """
import ctypes, os, torch

def chatty():
    print("::error::loading with", os.environ["HF_TOKEN"])
    return torch.nn.Linear(4, 3)

def deep_down():
    raise KeyError(os.environ["HF_TOKEN"])

def raises():
    deep_down()

def crashes():
    ctypes.string_at(0)
"""
SECRET = {"HF_TOKEN": "s3cr3t-of-the-hub"}


@pytest.fixture
def folder(tmp_path):
    names = ("chatty", "raises", "crashes")
    models = {name: {"factory": f"nets.py:{name}", "inputs": {"x": {"shape": [2, 4]}}} for name in names}
    return write_project(tmp_path, models, {"nets.py": NETS})


def broken(target):
    """The command, with one function of ours that raises."""
    code = (
        f"import sys, unittest.mock as m, parity.cli as c; m.patch({target!r}, side_effect=ZeroDivisionError).start()"
    )
    return [sys.executable, "-c", f"{code}; sys.exit(c.main())"]


def test_tracebacks_are_kept_without_secrets_until_the_next_run(folder):
    run = check(folder, env=SECRET)
    raised, crashed = ((run.out / run.cell(name).traceback).read_text() for name in ("raises", "crashes"))
    assert "in deep_down" in raised and "KeyError: '***'" in raised
    assert "Segmentation fault" in crashed and "in crashes" in crashed
    assert run.cell("raises").traceback in (run.out / "comment.md").read_text()
    assert "loading with" not in run.output

    assert check(folder, "--model=chatty", env=SECRET).cell("chatty").traceback is None
    assert not (run.out / "logs").exists()


def test_verbose_shows_the_workers_logs_as_text(folder):
    done = subprocess.run([*COMMAND, "check", "--verbose"], cwd=folder, env=environment(**SECRET), capture_output=True)
    log = done.stderr.decode()
    assert "Building the model: ::error::loading with ***" in log and "in deep_down" in log
    assert "s3cr3t" not in log and obeyed_by_runner(log) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_verbose(command, capsys):
    with pytest.raises(SystemExit):
        build_parser(command).parse_args([command, "--help"])
    assert "--verbose" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("target", "code", "status"),
    [
        ("parity.run.model_check.picture", 0, "pass"),
        ("parity.run.trials.judge", 1, "error"),
        ("parity.run.model_check.Model.open", 3, "error"),
    ],
)
def test_a_fault_of_ours_costs_only_its_part_and_leaves_its_traceback(folder, target, code, status):
    run = check(folder, "--model=chatty", "--no-diagnose", env=SECRET, program=broken(target))
    assert (run.code, run.cell("chatty").status) == (code, status)
    assert "onnx-parity itself failed: ZeroDivisionError" in run.output
    assert "ZeroDivisionError" in (run.out / run.cell("chatty").traceback).read_text()


def test_a_page_that_cannot_be_rendered_costs_only_that_page(tmp_path, monkeypatch, capsys):
    report_folder.write_report(report(cell()), tmp_path / "shard")
    monkeypatch.setitem(report_folder._FILES, "report.html", lambda _: 1 / 0)
    assert main(["merge", str(tmp_path / "shard/report.json"), "--out", str(tmp_path / "out")]) == 0
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["comment.md", "junit.xml", "report.json"]
    assert "report.html is missing" in capsys.readouterr().err
