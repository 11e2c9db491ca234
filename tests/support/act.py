"""The real action.yml under `act`, with stand-ins for the actions that it uses."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.fake_github import REPOSITORY, TOKEN
from tests.support.tools import ROOT, program

UPLOAD = """
name: A stand-in for actions/upload-artifact
inputs: {name: {}, path: {}, overwrite: {}, archive: {}}
outputs:
  artifact-url: {value: "https://github.example/artifacts/1"}
runs:
  using: composite
  steps:
    - shell: bash
      run: cp -rT "${{ inputs.path }}" "$RESULTS/${{ inputs.name }}"
"""
# A stand-in for actions/cache, which keeps each entry as an archive under RESULTS.
CACHE = """
name: A stand-in for actions/cache
inputs: {path: {}, key: {}, restore-keys: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {PATHS: "${{ inputs.path }}", KEY: "${{ inputs.key }}", EARLIER: "${{ inputs.restore-keys }}"}
      run: |
        %s
"""
SAVE = 'tar -cPf "$RESULTS/$KEY.tar" --ignore-failed-read $PATHS'
RESTORE = 'for key in $EARLIER; do for f in "$RESULTS/$key"*.tar; do ! tar -xPf "$f" || exit 0; done; done'


def act(folder, checkout, pull, github, uploader=UPLOAD, *, event="pull_request", payload=None, env=()):
    """The job's HOME is `folder / "home"`, and what it uploads goes to `folder / "results"`."""
    action, upload = folder / "action", folder / "upload"
    if not action.exists():
        shutil.copytree(ROOT / "parity", action / "parity", ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("action.yml", "entrypoint.py", "pyproject.toml"):
            shutil.copy(ROOT / name, action)
        for each in (upload, folder / "results"):
            each.mkdir()
        (upload / "action.yml").write_text(uploader)
        for name, script in (("save", SAVE), ("restore", RESTORE)):
            (folder / "cache" / name).mkdir(parents=True)
            (folder / "cache" / name / "action.yml").write_text(CACHE % script)
    (folder / "event.json").write_text(json.dumps(payload or pull.payload(REPOSITORY)))
    pinned = re.search(r"actions/upload-artifact@\w+", (ROOT / "action.yml").read_text())[0]
    cache = "actions/cache@" + re.search(r"actions/cache/save@(\w+)", (ROOT / "action.yml").read_text())[1]
    variables = {
        "GITHUB_API_URL": github.url,
        "GITHUB_REPOSITORY": REPOSITORY,
        "RESULTS": folder / "results",
        "CHECKOUT": checkout.path,
        **dict(env),
    }
    command = [
        *(program("act"), event, "--eventpath", folder / "event.json", "--platform", "gpu=-self-hosted"),
        *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
        *("--local-repository", f"org/onnx-parity-action@v1={action}", "--local-repository", f"{pinned}={upload}"),
        *("--local-repository", f"{cache}={folder / 'cache'}"),
        # Unmasked, so that a token in the log would show.
        *("--secret", f"GITHUB_TOKEN={TOKEN}", "--insecure-secrets"),
        *(word for name, value in variables.items() for word in ("--env", f"{name}={value}")),
    ]
    environ = {name: value for name, value in os.environ.items() if re.match("PIP_|UV_|SSL_|REQUESTS_", name)} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder / "home"),
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "ACT_DISABLE_VERSION_CHECK": "1",
    }
    return subprocess.run(
        command,
        cwd=checkout.path,
        env=environ,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
