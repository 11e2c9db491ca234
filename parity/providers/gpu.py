"""What the sessions of every GPU provider do first, in their own process."""

import os

from parity.providers import driver, installed, machine
from parity.providers.base import Target, Unavailable
from parity.report.schema import Proof


def start(target: Target, runtime: str) -> Proof:
    """Starts CUDA with TF32 as the precision asks. Returns the part of the proof that no graph changes."""
    tf32 = target.precision == "tf32"
    if tf32:
        os.environ.pop(machine.TF32_OVERRIDE, None)
    else:
        os.environ[machine.TF32_OVERRIDE] = "0"
    found = driver.query()
    if problem := found.problem or machine.missing_software(target.provider, found):
        raise Unavailable(problem)
    libraries = {name: version for name, version in installed.versions().items() if name.startswith("nvidia-")}
    return Proof(runtime=runtime, tf32=tf32, gpu=found.devices[0], versions={"driver": found.version, **libraries})
