"""`mode: check`: choosing the GPUs and the runtime, and running the job there with no token in reach."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from parity.action import container, credentials, processes
from parity.action.engine import Engine, find_engine
from parity.action.inputs import Inputs
from parity.action.job import Job
from parity.action.state import State
from parity.errors import MachineError
from parity.providers.nvidia import gpus as nvidia


def measure(state: State, environ: Mapping[str, str]) -> int:
    """`environ` holds no token."""
    gpus = _gpus(state.inputs["gpus"] or "auto")
    engine, why = choose_runtime(state.inputs, environ)
    where = f"a {engine.program} container" if engine else "the job's own environment"
    print(f"Measuring in {where} ({why}), with GPUs: {gpus or 'none'}.", flush=True)
    with credentials.hidden(state.workspace, environ):
        return container.run(engine, state, gpus, environ) if engine else _on_host(state, gpus, environ)


def _on_host(state: State, gpus: str, environ: Mapping[str, str]) -> int:
    job = Job.of(state, state.cache_root, gpu=bool(gpus))
    chosen = {} if state.inputs["gpus"] in ("", "auto", "all") else {"CUDA_VISIBLE_DEVICES": gpus}
    with processes.no_survivors():
        command = [sys.executable, *job.command(state.code)]
        return processes.run(command, state.directory, {**environ, **chosen, "PYTHONUNBUFFERED": "1"})


def _gpus(wanted: str) -> str:
    """`all`, devices with commas, or empty for none."""
    if wanted == "none":
        return ""
    found = nvidia.the_driver()
    if wanted == "auto":
        return "all" if found.devices else ""
    if not found.devices:
        raise MachineError(f"`gpus: {wanted}` asks for a GPU, and this runner has none to use. {found.problem}")
    return wanted


def choose_runtime(inputs: Inputs, environ: Mapping[str, str]) -> tuple[Engine | None, str]:
    """The engine, or None for the host, and why."""
    if inputs["runtime"] == "host":
        return None, "as asked"
    if inputs["runtime"] == "container" or inputs["image"]:
        if engine := find_engine(inputs["engine"]):
            return engine, "as asked"
        tried = (
            "`docker info` and `podman info` fail" if inputs["engine"] == "auto" else f"`{inputs['engine']} info` fails"
        )
        raise MachineError(
            f"A container was asked for, but {tried} for the runner's user. "
            "Install the engine and give that user access to it, or set `runtime: host` with no `image`."
        )
    if environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        return None, "a hosted runner would build the image anew for every job"
    if _has_torch(environ):
        return None, "its Python has torch"
    if _in_container():
        return None, "the job is in a container already"
    engine = find_engine(inputs["engine"])
    return engine, "the job's Python has no torch" if engine else "neither Docker nor Podman works here"


def _in_container() -> bool:
    return Path("/.dockerenv").exists() or Path("/run/.containerenv").exists()


def _has_torch(environ: Mapping[str, str]) -> bool:
    """Asked of another process, as this one is started without the user's site folder."""
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"
    return subprocess.run([sys.executable, "-E", "-P", "-c", probe], env=environ, check=False).returncode == 0
