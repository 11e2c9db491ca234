"""Git's credentials: lent to the step that fetches the base, and taken off the disk while the check runs."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

from parity.baseline.git import Git
from parity.errors import MachineError

_SECRET = re.compile(rb"(?im)^[ \t]*extraheader[ \t]*=.*$|(?:(?<=http://)|(?<=https://))[^/\s\"]*@")


def git_environment(root: Path, token: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Variables that let git read from this GitHub server, and no other. Nothing is written to disk."""
    server = (environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/") + "/"
    git = Git.of(root)
    # A header that the checkout left wins: it may be a wider token, for private submodules.
    header = git.ask("config", "--get-urlmatch", "http.extraheader", server)
    if not header and not token:
        return {}
    header = header or f"AUTHORIZATION: basic {base64.b64encode(f'x-access-token:{token}'.encode()).decode()}"
    # GitHub refuses a request with two such headers. For git, the empty value clears the checkout's. Git LFS ignores
    # that, but reads only one key, and without the slash ours is another key than the checkout's.
    settings = [(f"http.{server.rstrip('/')}.extraheader", value) for value in ("", header)]
    if (git.ask("config", "remote.origin.url") or "").startswith(server):
        settings.append((f"url.{server}.insteadOf", f"git@{urlsplit(server).hostname}:"))
    first = int(environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for index, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def git_entries(workspace: Path) -> list[Path]:
    """Every `.git` in the workspace: a folder for each checkout, and a file for each submodule."""
    found = []
    for parent, folders, files in os.walk(workspace):
        entry = Path(parent, ".git")
        if ".git" in (*folders, *files) and not entry.is_symlink():
            found.append(entry)
        folders[:] = [name for name in folders if name != ".git"]
    return found


@contextmanager
def hidden(workspace: Path, environ: Mapping[str, str]) -> Iterator[None]:
    """Meanwhile only this process's memory holds them. Later steps of the job find them as they were."""
    with ExitStack() as stack:
        for path in _configs(workspace, environ):
            try:
                original = path.read_bytes()
                if (clean := _SECRET.sub(b"", original)) != original:
                    # The file stays open, so that whatever happens to its path, the secret goes back only into it.
                    file = stack.enter_context(path.open("r+b"))
                    stack.callback(_replace, file, original)
                    _replace(file, clean)
            except OSError as error:
                raise MachineError(
                    f"Cannot take the credentials out of {path}: {error.strerror}. "
                    "Check out with `persist-credentials: false`."
                ) from None
        yield


def _configs(workspace: Path, environ: Mapping[str, str]) -> list[Path]:
    """Checkout 4 and 5 write into each repository's config; later ones into a file that the config includes."""
    paths = []
    for entry in filter(Path.is_dir, git_entries(workspace)):
        paths += [entry / "config", entry / "config.worktree", *entry.glob("modules/**/config")]
    if temporary := environ.get("RUNNER_TEMP"):
        paths += Path(temporary).glob("git-credentials-*.config")
    return [path for path in paths if path.is_file()]


def _replace(file: BinaryIO, content: bytes) -> None:
    file.seek(0)
    file.write(content)
    file.truncate()
    file.flush()
