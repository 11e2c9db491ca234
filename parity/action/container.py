"""Running the job in a container that sees the workspace, its own cache, and as little else as can be."""

import os
from collections.abc import Mapping
from pathlib import Path

from parity.action import caches, credentials, processes
from parity.action.engine import Engine, remove_container
from parity.action.job import Job
from parity.action.state import State
from parity.cache import scopes
from parity.core.event import read_event
from parity.errors import MachineError
from parity.providers.nvidia import gpus as nvidia
from parity.providers.nvidia import software

_ENGINE_FAILURES = (125, 126, 127)
_PASSED = (
    "CI",
    "CUDA_VISIBLE_DEVICES",
    "GITHUB_ACTIONS",
    "GITHUB_BASE_REF",
    "GITHUB_EVENT_NAME",
    "GITHUB_HEAD_REF",
    "GITHUB_REF",
    "GITHUB_REPOSITORY",
    "GITHUB_SHA",
    scopes.SIZE_VARIABLE,
)
_CONFINEMENT = ("--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--security-opt", "label=disable")


def run(engine: Engine, state: State, job: Job, gpus: str, environ: Mapping[str, str]) -> int:
    """`gpus` is empty for none. `environ` holds no token."""
    inputs = state.inputs
    cuda = software.cuda_for(nvidia.the_driver()) if gpus else None
    flavour = f"FLAVOUR={software.EXTRAS[cuda] if cuda else 'cpu'}"
    image = inputs["image"] or engine.built_image([flavour, *inputs.lines("build-args")], environ)
    cache = Path(job.cache).parent
    cache.mkdir(parents=True, exist_ok=True)
    os.utime(cache)
    shared = _shared_results(state, environ)
    event = state.folder / "event.json"
    found = read_event(environ)
    event.write_bytes(Path(environ["GITHUB_EVENT_PATH"]).read_bytes() if found and found.payload else b"{}")
    command = [
        *(engine.program, "run", "--rm", "--init", "--name", state.folder.name, "--shm-size", "8g", *_CONFINEMENT),
        *engine.user_options(*_user(state.workspace, [state.report, state.home, cache])),
        *(engine.gpu_options(gpus) if gpus else []),
        *_each("--volume", _mounts(state, cache, [event, *shared])),
        *_each("--env", _variables(state, cache, event, environ, shares_all_gpus=gpus == "all")),
        *_each("--env", [f"{scopes.SHARED_VARIABLE}={each.parent}" for each in shared]),
        *("--workdir", str(state.directory), *inputs.words("container-options")),
        *("--entrypoint", "python3", image, *job.command(state.code)),
    ]
    state.engine_note.write_text(engine.program)
    try:
        code = processes.run(command, state.folder, environ)
    finally:
        remove(state)
    if code in _ENGINE_FAILURES:
        remedy = "Check that the image can be pulled and has `python3`."
        if gpus:
            remedy += " GPUs need the NVIDIA Container Toolkit, and under Podman also `nvidia-ctk cdi generate`."
        raise MachineError(f"{engine.program} could not start the container; its message is above. {remedy}")
    return code


def remove(state: State) -> None:
    if state.engine_note.exists():
        remove_container(state.engine_note.read_text(), state.folder.name)


def _each(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _user(workspace: Path, writable: list[Path]) -> tuple[int, int]:
    """The runner's user. A runner that is root leaves the job to the workspace's owner."""
    if os.getuid() != 0:
        return os.getuid(), os.getgid()
    owner = workspace.stat()
    for folder in writable:
        os.chown(folder, owner.st_uid, owner.st_gid)
    return owner.st_uid, owner.st_gid


def _mounts(state: State, cache: Path, to_read: list[Path]) -> list[str]:
    """Each at its path on the host. `.git` is read-only, as its hooks and config would run in later steps."""
    writable = [state.workspace, state.report, state.home, cache]
    read_only = [state.code, *to_read, *credentials.git_entries(state.workspace)]
    if odd := next((path for path in (*writable, *read_only) if ":" in str(path)), None):
        raise MachineError(f"{odd} cannot be mounted, as it has a colon. Rename it, or use `runtime: host`.")
    return [f"{path}:{path}" for path in writable] + [f"{path}:{path}:ro" for path in read_only]


def _variables(
    state: State, cache: Path, event: Path, environ: Mapping[str, str], *, shares_all_gpus: bool
) -> list[str]:
    """A bare name makes the engine copy the value, which so stays out of the list of processes."""
    named = [name for name in (*_PASSED, *state.inputs.listed("env")) if name in environ]
    if not shares_all_gpus and "CUDA_VISIBLE_DEVICES" in named:
        named.remove("CUDA_VISIBLE_DEVICES")  # The container numbers its devices afresh.
    fixed = {
        "HOME": state.home,
        "USER": "runner",
        "XDG_CACHE_HOME": cache,
        "GITHUB_EVENT_PATH": event,
        "GITHUB_WORKSPACE": state.workspace,
        "PYTHONUNBUFFERED": 1,
        "PYTHONDONTWRITEBYTECODE": 1,
    }
    if state.inputs["gpus"] != "none" and nvidia.the_driver().broken:
        fixed[nvidia.HOST_PROBLEM] = nvidia.the_driver().problem
    return [*(f"{name}={value}" for name, value in fixed.items()), *named]


def _shared_results(state: State, environ: Mapping[str, str]) -> list[Path]:
    """The base branch's, if it has any and they are not this job's own."""
    scope = scopes.shared_scope(environ)
    if not scope or scope == scopes.scope_of(environ):
        return []
    folder = caches.of_container(state.cache_root, scope) / "onnx-parity" / scope
    return (
        [folder]
        if folder.is_dir() and folder.resolve() == state.cache_root.resolve() / folder.relative_to(state.cache_root)
        else []
    )
