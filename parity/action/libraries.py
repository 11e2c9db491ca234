"""Installing the libraries that this Python lacks, and no others."""

import importlib.util
import re
import subprocess
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from parity.action.state import project
from parity.errors import MachineError

# What is being checked: the job's own build is never replaced. By import name, the distributions that provide each.
_UNDER_TEST = {"torch": ("torch",), "onnxruntime": ("onnxruntime-gpu", "onnxruntime")}


def requirements(*extras: str) -> list[str]:
    """With no extra, enough for `comment`, `merge` and `triage`."""
    table = project()
    found = list(table["dependencies"])
    for name in extras:
        found += [each for each in table["optional-dependencies"][name] if not each.startswith(table["name"] + "[")]
    return found


def missing(wanted: list[str]) -> list[str]:
    return [requirement for requirement in wanted if not _is_met(requirement)]


def install(wanted: list[str], environ: Mapping[str, str], *, target: Path | None = None) -> None:
    print(f"Installing {' '.join(wanted)}", flush=True)
    options = ["--target", str(target), "--no-compile"] if target else []
    pip = [sys.executable, "-I" if target else "-P", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, *options, *wanted], env=environ, check=False).returncode:
        raise MachineError(
            f"pip could not install {', '.join(wanted)} for {sys.executable}; its message is above. "
            "Install them beforehand, or use a Python whose pip can, such as one from actions/setup-python."
        )


def _is_met(requirement: str) -> bool:
    name = re.split(r"[^\w.-]", requirement)[0]
    module = next((module for module, names in _UNDER_TEST.items() if name in names), None)
    version = next(filter(None, map(_version, _UNDER_TEST[module] if module else (name,))), None)
    if version is None:
        return module is not None and importlib.util.find_spec(module) is not None
    # The floor in `[gpu]` only picks the CUDA of a new install.
    bound = re.search(r">=\s*([\d.]+)", requirements("cpu")[-1] if module == "onnxruntime" else requirement)
    if bound is None or _release(version) >= _release(bound[1]):
        return True
    if module:
        raise MachineError(f"This Python has {module} {version}, and the check needs {bound[1]} or later. Upgrade it.")
    return False


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _release(version: str) -> list[int]:
    numbers = [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
    return numbers + [0] * (4 - len(numbers))
