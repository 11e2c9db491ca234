import re

import pytest

from parity.errors import MachineError
from parity.github.workflow import SUMMARY_BYTES, Workflow


def test_an_annotation_is_one_command_whatever_its_text(capsys):
    Workflow({}).annotate("error", "50%\n::add-mask::x\r##[error]y", file="a,line=1::b.py", line=3)
    assert capsys.readouterr().out == (
        "::error file=a%2Cline=1%3A%3Ab.py,line=3::50%25%0A::add-mask::x%0D## [error]y\n"
    )


def test_outside_actions_a_message_is_plain(capsys):
    Workflow({}).say("warning", "one\n::two")
    assert capsys.readouterr() == ("", "onnx-parity: one ::two\n")


def test_commands_resume_after_an_error(capsys):
    with pytest.raises(KeyError), Workflow({"GITHUB_ACTIONS": "true"}).commands_stopped():
        print("no newline", end="")
        raise KeyError
    assert re.fullmatch(r"::stop-commands::(\w{32})\nno newline\n::\1::\n", capsys.readouterr().out)


def test_the_summary_never_outgrows_the_runners_limit(tmp_path):
    summary = tmp_path / "summary"
    summary.write_text("earlier\n")
    workflow = Workflow({"GITHUB_STEP_SUMMARY": str(summary)})
    for _ in range(3):
        workflow.add_summary("✅ row\n" * 200_000)
    assert SUMMARY_BYTES - 100 < summary.stat().st_size <= SUMMARY_BYTES
    assert summary.read_text().startswith("earlier\n✅ row\n")
    assert "does not fit" in summary.read_text()


def test_an_output_with_lines_cannot_set_another(tmp_path):
    path = tmp_path / "output"
    Workflow({"GITHUB_OUTPUT": str(path)}).set_outputs({"cells": 2, "report": "a\nverdict=pass"})
    assert re.fullmatch(r"cells=2\nreport<<(\w{32})\na\nverdict=pass\n\1\n", path.read_text())


def test_a_summary_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(MachineError, match="missing"):
        Workflow({"GITHUB_STEP_SUMMARY": str(tmp_path / "missing" / "summary")}).add_summary("text")
