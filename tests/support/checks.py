"""Running the real command on a folder of models. Starting a run is what costs, so tests put many models in one."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import yaml

from parity.core.report import Report

QUICK = {"providers": ["cpu"], "precisions": ["fp32"], "export": "torchscript", "search": False}
COMMAND = [sys.executable, "-m", "parity"]


@dataclass
class Run:
    code: int
    output: str
    out: Path

    @property
    def report(self):
        return Report.model_validate_json((self.out / "report.json").read_text())

    def cell(self, model, provider=None, precision=None):
        cells = [cell for cell in self.report.cells if cell.model == model]
        (cell,) = (c for c in cells if provider in (None, c.provider) and precision in (None, c.precision))
        return cell

    def blamed(self, *cell):
        return [culprit.module for culprit in self.cell(*cell).diagnosis.culprits]


def write_project(folder, models, files=None, **settings):
    """`files` are dedented. Settings left out are the quick ones."""
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))
    config = json.loads(json.dumps(QUICK | settings | {"models": models}))
    (folder / "onnx-parity.yml").write_text(yaml.safe_dump(config, sort_keys=False))
    return folder


def environment(**extra):
    return {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")} | extra


def command(folder, *arguments, env=None, out="parity-report", program=COMMAND):
    arguments = [*map(str, arguments), "--out", str(out)]
    arguments += [] if "--cache-dir" in arguments else ["--no-cache"]
    done = subprocess.run(
        [*program, *arguments], cwd=folder, env=environment(**env or {}), capture_output=True, text=True, check=False
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Run(done.returncode, done.stdout + done.stderr, folder / out)


def check(folder, *arguments, **options):
    return command(folder, "check", *arguments, **options)


def line_of(file, text):
    """`name:line` of the first line that holds the text."""
    number = next(number for number, line in enumerate(file.read_text().splitlines(), 1) if text in line)
    return f"{file.name}:{number}"
