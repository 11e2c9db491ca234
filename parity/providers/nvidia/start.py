"""What the sessions of every NVIDIA provider do first, in their own process."""

import os

from parity.core.report import Proof
from parity.providers import installed
from parity.providers.base import Target, Unavailable
from parity.providers.nvidia import driver, gpus


def start(target: Target, runtime: str) -> Proof:
    """Starts CUDA with TF32 as the precision asks. Returns the part of the proof that no graph changes."""
    tf32 = target.format == "tf32"
    if tf32:
        os.environ.pop(gpus.TF32_OVERRIDE, None)
    else:
        os.environ[gpus.TF32_OVERRIDE] = "0"
    found = driver.query()
    if found.problem:
        raise Unavailable(found.problem)
    libraries = {name: version for name, version in installed.versions().items() if name.startswith("nvidia-")}
    return Proof(runtime=runtime, tf32=tf32, gpu=found.devices[0], versions={"driver": found.version, **libraries})


def user_options(target: Target) -> dict[str, str]:
    """Without `device_id`, which has chosen the one GPU that this process sees."""
    return {name: value for name, value in target.options.items() if name != "device_id"}
