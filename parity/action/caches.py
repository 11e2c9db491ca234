"""What outlives a job: folders on a runner that stays, and GitHub's cache for one that does not."""

import contextlib
import os
import shutil
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from parity.action.state import State
from parity.cache import scopes

CACHE_DAYS = 14
UPLOADED_GIB = "1"
"""GitHub gives a repository ten for all its caches."""
_LIMITS_IN_ALL = 3


def of_container(root: Path, scope: str) -> Path:
    """Code can write anything into its cache, so each pull request and each branch has its own."""
    return root / "containers" / scope


def uses_github(state: State, environ: Mapping[str, str]) -> bool:
    wanted, is_hosted = state.inputs["github-cache"], environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    is_possible = state.inputs["mode"] == "check" and "--no-cache" not in state.inputs.words("args")
    return is_possible and (wanted == "true" or (wanted == "auto" and is_hosted))


def github_outputs(state: State, environ: Mapping[str, str], base: str | None) -> dict[str, str]:
    """For actions/cache. Only the scope of the default or base branch travels, and only that branch's runs save it."""
    if not (uses_github(state, environ) and (shared := scopes.shared_scope(environ))):
        return {}
    check = state.leg.digest(*(state.inputs[name] for name in ("id", "shard", "working-directory", "config")))
    prefix = f"onnx-parity-{check}-"
    run = "-".join(environ.get(name, "") for name in ("GITHUB_SHA", "GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"))
    folders = (state.cache_root, of_container(state.cache_root, shared) / "onnx-parity")
    return {
        "cache-path": "\n".join(str(each / shared) for each in folders),
        "cache-key": prefix + run,
        "cache-earlier": "\n".join([f"{prefix}{base}-"] * bool(base) + [prefix]),
        "cache-save": "true" if scopes.scope_of(environ) == shared else "",
    }


def prune(root: Path, in_use: Collection[Path], environ: Mapping[str, str]) -> None:
    """Drops the containers' caches and sets of libraries that are old or, least recently used first, too many."""
    found = []
    for folder in (*root.glob("containers/*"), *root.glob("libraries/*")):
        with contextlib.suppress(OSError):
            found.append((folder in in_use, folder.stat().st_mtime, _size(folder), folder))
    total, now = 0, time.time()
    for is_needed, used, size, folder in sorted(found, reverse=True):
        total += size
        # Another job on this machine may be using one of the last hours.
        is_surplus = total > _LIMITS_IN_ALL * scopes.size_limit(environ) and now - used > 6 * 3600
        if not is_needed and (is_surplus or now - used > CACHE_DAYS * 86400):
            shutil.rmtree(folder, ignore_errors=True)


def _size(folder: Path) -> int:
    return sum(Path(parent, name).lstat().st_size for parent, _, names in os.walk(folder) for name in names)
