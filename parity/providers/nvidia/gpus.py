"""This machine's NVIDIA GPUs, and which of them can take a cell. It never starts CUDA in this process."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from parity.core.precisions import Format
from parity.core.words import counted
from parity.providers.nvidia import driver

DRIVER_SECONDS = 60
TF32_OVERRIDE = "NVIDIA_TF32_OVERRIDE"
HOST_PROBLEM = "ONNX_PARITY_DRIVER_PROBLEM"
"""Tells a container why it was given no GPU."""
_LEAST_CAPABILITY: dict[Format, int] = {"tf32": 80, "bf16": 80}


@dataclass(frozen=True)
class Gpu:
    id: str
    """The value of CUDA_VISIBLE_DEVICES that selects it."""
    name: str
    driver: str
    capability: int = 0

    def __str__(self) -> str:
        return f"{self.name} (compute capability {self.capability / 10:.1f})" if self.capability else self.name

    def lacks(self, form: Format) -> str | None:
        if 0 < self.capability < (least := _LEAST_CAPABILITY.get(form, 0)):
            return f"{self} has no {form}, which needs {least / 10:.1f}. Use a newer GPU, or leave {form} out."
        return None


@cache
def _ask_driver(visible: str | None) -> driver.Driver:
    """`visible` is here to key the cache: the script reads it from the environment."""
    command = [sys.executable, "-I", "-S", driver.__file__]
    try:
        answer = subprocess.run(command, capture_output=True, check=True, timeout=DRIVER_SECONDS)
        return driver.Driver(**json.loads(answer.stdout.splitlines()[-1]))
    except subprocess.SubprocessError:
        return driver.Driver(problem="The NVIDIA driver crashed or hung. See whether `nvidia-smi` works.", broken=True)


def the_driver() -> driver.Driver:
    if problem := os.environ.get(HOST_PROBLEM):
        return driver.Driver(problem=problem, broken=True)
    return _ask_driver(os.environ.get("CUDA_VISIBLE_DEVICES"))


def is_there() -> bool:
    """Whether the machine has a GPU, usable or not. One that was hidden on purpose does not count."""
    found = the_driver()
    return bool(found.devices) or (found.broken and os.environ.get("CUDA_VISIBLE_DEVICES") != "")


def visible() -> list[Gpu]:
    found = the_driver()
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = chosen.split(",") if chosen else [str(index) for index in range(len(found.devices))]
    # CUDA stops at the first entry that names no GPU, so its devices are a prefix of the list.
    cards = zip(ids, found.devices, found.capabilities, strict=False)
    return [Gpu(id_.strip(), name, found.version, capability) for id_, name, capability in cards]


def asked_for(options: Mapping[str, str]) -> list[Gpu]:
    """The GPU that `device_id` names, or else all."""
    wanted = options.get("device_id")
    return [gpu for index, gpu in enumerate(visible()) if wanted in (None, str(index))]


def no_such_device(options: Mapping[str, str]) -> str:
    count = len(visible())
    return (
        f"`device_id` is {options['device_id']}, and this process sees {counted(count, 'GPU')}, counted from 0. "
        "Lower it, or leave it out to use any GPU."
    )


def environment(gpu: Gpu | None, form: Format) -> dict[str, str]:
    """The variables to set in a session's process before CUDA starts there."""
    chosen = {"CUDA_VISIBLE_DEVICES": gpu.id} if gpu else {}
    # Values other than 0 are reserved, so for tf32 the session removes the variable instead.
    return chosen if form == "tf32" else chosen | {TF32_OVERRIDE: "0"}
