"""The commands and code in the docs work, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from parity.cli import COMMANDS, build_parser
from tests.support.checks import COMMAND, environment
from tests.support.tools import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("onnx-parity ")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("arguments", [each for page in PAGES for each in commands(page)], ids=" ".join)
def test_a_command_has_only_flags_that_exist(arguments):
    assert build_parser(arguments[0]).parse_args(arguments).command == arguments[0]


@pytest.mark.slow
@pytest.mark.parametrize("arguments", commands(ROOT / "docs" / "commands.md"), ids=" ".join)
def test_a_command_of_the_manual_runs(tmp_path, arguments):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_the_python_example_runs(tmp_path):
    (code,) = blocks(ROOT / "docs" / "python.md", "python")
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "cells pass" in done.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit):
        build_parser(command).parse_args([command, "--help"])
    manual = "".join(page.read_text() for page in PAGES)
    assert [flag for flag in re.findall(r"^  (--[a-z-]+)", capsys.readouterr().out, re.M) if flag not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.slow
def test_the_tutorial_leads_to_a_shipped_file(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    (code,) = blocks(page, "python")
    (tmp_path / "model.py").write_text(code)
    env = environment(XDG_CACHE_HOME=str(tmp_path / "cache"))
    runs = [
        subprocess.run([*COMMAND, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True)
        for arguments in commands(page)
    ]
    assert [run.returncode for run in runs] == [0, 1, 0, 0], runs[-1].stdout + runs[-1].stderr
    assert "`Pow` in `norm`" in runs[1].stdout
    assert "keep_fp32: [norm]" in (tmp_path / "onnx-parity.yml").read_text()
    assert (tmp_path / "model-fp16.onnx").is_file()
