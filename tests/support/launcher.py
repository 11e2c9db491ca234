"""Runs the steps of action.yml as the runner does, with no runner."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.tools import ROOT

DEFAULTS = {
    name: item.get("default", "") for name, item in yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].items()
}

# Stands in for `docker` and `podman`: notes each call, and for `run` leaves the report and the exit code it is told to.
ENGINE = """\
import json, os, pathlib, signal, sys, time
here, words = pathlib.Path(__file__), sys.argv[1:]
told = json.loads(here.with_suffix(".json").read_text())
config = pathlib.Path(os.environ["GITHUB_WORKSPACE"], ".git/config")
with here.with_suffix(".log").open("a") as log:
    print(json.dumps({"words": words, "env": dict(os.environ), "config": config.read_text()}), file=log)
built = here.with_suffix(".images")
if words[0] == "info":
    print(told["info"])
    sys.exit(told["info"] is None)
if words[0] == "image":
    sys.exit(not built.exists() or words[-1] not in built.read_text())
if words[0] == "build":
    built.write_text(words[2])
if words[0] == "run":
    if told["hang"]:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(130))
        print("running", flush=True)
        time.sleep(60)
    out = next(word[6:] for word in json.loads(words[-1])["arguments"] if word.startswith("--out="))
    if told["report"]:
        pathlib.Path(out, "report.json").write_text(told["report"])
    sys.exit(told["code"])
"""


class Launcher:
    def __init__(self, folder, environ):
        """`environ` has GITHUB_WORKSPACE and the event. Only stand-ins can be reached as `docker` or `podman`."""
        self.folder = folder
        self.log = ""
        for name in ("temp", "bin"):
            (folder / name).mkdir(parents=True)
        for name in ("docker", "podman"):
            self.engine(name, info=None)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "RUNNER_"))}
        self.environ = inherited | {
            "PATH": os.pathsep.join([str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "GITHUB_ACTIONS": "true",
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "RUNNER_TEMP": str(folder / "temp"),
            **environ,
        }
        self.token = self.environ.pop("GITHUB_TOKEN", "")

    def engine(self, name, *, info="", code=0, report=None, hang=False):
        path = self.folder / "bin" / name
        path.write_text(f"#!{sys.executable} -IS\n{ENGINE}")
        path.chmod(0o755)
        told = {"info": info, "code": code, "report": report and report.to_json(), "hang": hang}
        path.with_suffix(".json").write_text(json.dumps(told))

    def calls(self, name, verb):
        log = self.folder / "bin" / f"{name}.log"
        calls = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [call for call in calls if call["words"][0] == verb]

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in (self.folder / "outputs").read_text().splitlines())

    def start(self, step, **variables):
        variables = {"PARITY_STATE": self.outputs.get("state", "")} | variables
        return subprocess.Popen(
            [sys.executable, "-I", ROOT / "entrypoint.py", step],
            cwd=self.environ["GITHUB_WORKSPACE"],
            env=self.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def step(self, step, **variables):
        with self.start(step, **variables) as process:
            self.log += process.communicate(timeout=300)[0]
        return process.returncode

    def prepare(self, **inputs):
        (self.folder / "outputs").write_text("")
        values = DEFAULTS | {"token": self.token, "gpus": "none", "cache-dir": self.folder / "cache"}
        values |= {"leg": "null", "leg-index": "0"} | {name.replace("_", "-"): each for name, each in inputs.items()}
        return self.step("prepare", **{f"INPUT_{n.upper().replace('-', '_')}": str(v) for n, v in values.items()})

    def run(self, **inputs):
        """The exit code of the step that failed, or 0."""
        code = (
            self.prepare(**inputs)
            or self.step("measure")
            or self.step("publish", PARITY_CODE=self.outputs.get("code", ""), GITHUB_TOKEN=self.token)
        )
        assert "state" not in self.outputs or self.step("cleanup") == 0
        return code
