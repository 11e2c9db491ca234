"""Running git on a repository with no prompts, no hooks and a time limit. Uses the standard library only."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from parity.errors import MachineError

ASK_SECONDS = 60.0
TRANSFER_SECONDS = 900.0

_SETTINGS = (
    # In a container the checkout often belongs to another user. `repository_root` decides whom to trust.
    "safe.directory=*",
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
# Git sets these for its hooks. They would turn our commands on another repository or index.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")


class BaseUnavailable(MachineError):
    """The base revision, or a part of it, cannot be had."""


class GitFailed(BaseUnavailable):
    """The message is git's own complaint, as a phrase."""


def is_sha(text: str | None) -> bool:
    return bool(text and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text))


@dataclass(frozen=True)
class Git:
    directory: Path
    """The `.git` folder, or a file that points to it."""
    work_tree: Path
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Added to this process's environment. May hold credentials."""

    @classmethod
    def of(cls, root: Path, env: Mapping[str, str] | None = None) -> "Git":
        root = root.absolute()
        return cls(root / ".git", root, env or {})

    def with_env(self, **more: str) -> "Git":
        return replace(self, env={**self.env, **more})

    def run(self, *arguments: str, seconds: float = ASK_SECONDS) -> str:
        """The command's output, less its last newline. Raises GitFailed."""
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        command = ["git", f"--git-dir={self.directory}", f"--work-tree={self.work_tree}", *settings, *arguments]
        inherited = {key: value for key, value in os.environ.items() if key not in _LOCATIONS}
        return _execute(command, self.work_tree, {**inherited, **_NO_PROMPTS, **self.env}, seconds)

    def ask(self, *arguments: str) -> str | None:
        """The output of a command that answers "no" by failing."""
        try:
            return self.run(*arguments) or None
        except GitFailed:
            return None

    def entries(self, *arguments: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.run(*arguments, seconds=TRANSFER_SECONDS).split("\0")[:-1]

    def commit(self, name: str) -> str | None:
        """The commit that a name stands for, if this clone has it."""
        found = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return self.ask("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}") if is_sha(found) else None

    def parents(self, sha: str) -> list[str]:
        """Read from the commit itself, which names them even where a shallow clone ends."""
        header = self.run("cat-file", "commit", sha).partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)

    def common_directory(self) -> Path:
        return self.work_tree / self.run("rev-parse", "--git-common-dir")

    def shallow_ends(self) -> set[str]:
        """The commits whose parents this clone hides. Empty for a full clone."""
        listing = self.common_directory() / "shallow"
        return set(listing.read_text().split()) if listing.exists() else set()

    def remotes(self) -> list[str]:
        return (self.ask("remote") or "").split()

    def remote(self) -> str:
        """The remote to fetch from."""
        if not (names := self.remotes()):
            raise GitFailed("the clone has no remote")
        return "origin" if "origin" in names else names[0]

    def remote_url(self) -> str:
        return self.run("config", f"remote.{self.remote()}.url")

    def fetch(self, *shas: str, depth: int | None = None, source: str | None = None) -> None:
        """Adds objects and moves no ref."""
        options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap="]
        options += [f"--depth={depth}"] if depth else []
        self.run("fetch", *options, "--", source or self.remote(), *shas, seconds=TRANSFER_SECONDS)

    def obtain(self, sha: str, source: str | None = None) -> str:
        """The commit of this hash, fetched if need be. A full clone stays full."""
        if found := self.commit(sha):
            return found
        self.fetch(sha, depth=1 if self.shallow_ends() else None, source=source)
        return self.run("rev-parse", "--verify", f"{sha}^{{commit}}")


def _execute(command: list[str], folder: Path, env: Mapping[str, str], seconds: float) -> str:
    try:
        # In a session of its own, ssh finds no terminal to prompt on, and the helpers can be ended with git.
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise GitFailed(f"git cannot be run: {error}") from None
    with process:
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise GitFailed(f"git gave no answer in {seconds:g} s") from None
        finally:
            if process.returncode is None:
                _end(process)
    if process.returncode:
        raise GitFailed(_complaint(errors.decode(errors="replace")) or f"git exited with {process.returncode}")
    return os.fsdecode(output).removesuffix("\n")


def _end(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, so that git removes its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(2)


def _complaint(errors: str) -> str:
    """Git's first error, without the credentials that a URL can hold: it ends up in a public comment."""
    lines = re.findall(r"^(?:fatal|error): (.+)$", errors, re.MULTILINE) or errors.strip().splitlines() or [""]
    return re.sub(r"(?<=://)[^/\s]*@", "", lines[0]).strip().rstrip(".")[:300]
