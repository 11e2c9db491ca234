"""`mode: check`: choosing the GPUs and the runtime, and running the job there with no token in reach."""

import json
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parity.action import caches, container, credentials, environments, light, outcome, processes
from parity.action.engine import Engine, find_engine
from parity.action.inputs import Inputs
from parity.action.job import Job
from parity.action.state import State
from parity.cache import scopes
from parity.errors import PROBLEM_VARIABLE, ExitCode, MachineError, UsageError
from parity.providers.nvidia import gpus as nvidia


def measure(state: State, environ: Mapping[str, str]) -> int:
    """`environ` holds no token."""
    inputs, gpus = state.inputs, _gpus(state.inputs["gpus"] or "auto")
    engine, why = choose_runtime(inputs, environ)
    if caches.uses_github(state, environ):
        environ = {scopes.SIZE_VARIABLE: caches.UPLOADED_GIB, **environ}
    own = caches.of_container(state.cache_root, scopes.scope_of(environ))
    cache = own / "onnx-parity" if engine else state.cache_root
    arguments = [*inputs.check_arguments(), f"--out={state.report}", f"--cache-dir={cache}"]
    # A pull request's container may have left links in its cache, so nothing outside it writes there.
    is_trusted = not engine or scopes.scope_of(environ) == scopes.shared_scope(environ)
    needs = _survey(state, [*arguments, *["--no-cache"] * (not is_trusted)], environ)
    if "code" in needs:
        return int(needs["code"])
    # The message quotes the config, which may be a link to a file that a container is there to hide.
    if needs.pop("misconfigured", False) and not inputs["install"] and not engine:
        return light.run(state, "parity", arguments, {**environ, PROBLEM_VARIABLE: str(state.report / outcome.PROBLEM)})
    if not engine and (tools := state.folder / "tools" / "uv").is_dir():
        shutil.copytree(tools, state.home / "uv")
    job = Job(arguments, str(state.report), str(cache), inputs["install"], inputs["python"], bool(gpus), **needs)
    where = f"a {engine.program} container" if engine else "the job's own environment"
    print(f"Measuring in {where} ({why}), with GPUs: {gpus or 'none'}.", flush=True)
    shared = caches.of_container(state.cache_root, scopes.shared_scope(environ) or "")
    caches.prune(state.cache_root, [own, shared], environ)
    with credentials.hidden(state.workspace, environ):
        return container.run(engine, state, job, gpus, environ) if engine else _on_host(state, job, gpus, environ)


def _survey(state: State, arguments: list[str], environ: Mapping[str, str]) -> dict[str, Any]:
    file = state.folder / "survey.json"
    if light.run(state, "parity.action.survey", [str(file), *arguments], environ) == ExitCode.USAGE:
        raise UsageError("`onnx-parity check` does not take the input `args` or `shard`. The log says why; mend it.")
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


def _on_host(state: State, job: Job, gpus: str, environ: Mapping[str, str]) -> int:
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
    if environments.has_torch(sys.executable, environ):
        return None, "its Python has torch"
    if _has_made_an_environment(inputs, environ):
        return None, "it has made an environment of its own"
    if _in_container(environ):
        return None, "the job is in a container already"
    engine = find_engine(inputs["engine"])
    return engine, "the job's Python has no torch" if engine else "neither Docker nor Podman works here"


def _in_container(environ: Mapping[str, str]) -> bool:
    """containerd leaves no file, but Kubernetes tells every pod where its API is."""
    has_mark = Path("/.dockerenv").exists() or Path("/run/.containerenv").exists()
    return has_mark or bool(environ.get("KUBERNETES_SERVICE_HOST") or environ.get("container"))


def _has_made_an_environment(inputs: Inputs, environ: Mapping[str, str]) -> bool:
    """In an earlier step. Its interpreter is the host's, and would not run in a container."""
    folder = Path(environ.get("GITHUB_WORKSPACE") or ".", inputs["working-directory"])
    given = inputs["python"] and (folder / Path(inputs["python"]).expanduser()).exists()
    return bool(given) or (folder / ".venv" / "pyvenv.cfg").exists()
