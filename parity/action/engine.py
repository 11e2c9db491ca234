"""Docker or Podman: finding one that works, building the image, and how the two differ."""

import hashlib
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from parity.action import processes
from parity.action.state import ACTION_ROOT
from parity.errors import MachineError

_IMAGE_FILES = ("Dockerfile", ".dockerignore", "pyproject.toml", "README.md", "LICENSE")


@dataclass(frozen=True)
class Engine:
    program: str
    is_podman: bool
    """`docker` may be Podman's stand-in for it."""
    rootless: bool

    def user_options(self, uid: int, gid: int) -> list[str]:
        """So that what the container writes belongs to this user on the host."""
        if self.rootless and not self.is_podman:
            return ["--user", "0:0"]  # Rootless Docker maps only the container's root to the user.
        return [*(["--userns", "keep-id"] if self.rootless else []), "--user", f"{uid}:{gid}"]

    def gpu_options(self, gpus: str) -> list[str]:
        """`gpus` is `all`, or devices with commas."""
        if self.is_podman:
            return [word for device in gpus.split(",") for word in ("--device", f"nvidia.com/gpu={device}")]
        return ["--gpus", "all" if gpus == "all" else f'"device={gpus}"']

    def built_image(self, build_args: list[str], environ: Mapping[str, str]) -> str:
        """Built once on a runner: the tag is a hash of all that goes into it."""
        tag = f"localhost/onnx-parity:{_content_hash(build_args)}"
        if _ask(self.program, "image", "inspect", "--format", "{{.Id}}", tag) is None:
            print(f"Building {tag}. Later jobs on this runner reuse it.", flush=True)
            options = [word for argument in build_args for word in ("--build-arg", argument)]
            if processes.run([self.program, "build", "--tag", tag, *options, "."], ACTION_ROOT, environ):
                raise MachineError(
                    f"{self.program} could not build the image; its message is above. "
                    "Check the runner's disk and its access to the registries, or give the input `image`."
                )
        return tag


def find_engine(wanted: str) -> Engine | None:
    for program in ("docker", "podman") if wanted == "auto" else (wanted,):
        if (facts := _ask(program, "info")) is not None:
            is_podman = "buildahVersion" in facts
            return Engine(program, is_podman, os.getuid() != 0 if is_podman else "rootless" in facts.split())
    return None


def remove_container(program: str, name: str) -> None:
    """Killing it first spares the ten seconds that Podman gives a container to stop."""
    _ask(program, "kill", name)
    _ask(program, "rm", "--force", name)


def _ask(*command: str) -> str | None:
    """The output, or None where the command fails."""
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace")


def _content_hash(build_args: list[str]) -> str:
    sources = [path for path in (ACTION_ROOT / "parity").rglob("*") if "__pycache__" not in path.parts]
    digest = hashlib.sha256(ascii(build_args).encode())
    for path in filter(Path.is_file, [*(ACTION_ROOT / name for name in _IMAGE_FILES), *sorted(sources)]):
        digest.update(bytes(path.relative_to(ACTION_ROOT)) + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]
