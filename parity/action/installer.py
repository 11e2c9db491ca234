"""uv, fetched if need be and pointed at the indexes that pip is set up for."""

import ast
import importlib.util
import shutil
import subprocess
import sys
import urllib.request
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

TORCH_INDEX = "ONNX_PARITY_TORCH_INDEX"
_CPU_BUILDS = "https://download.pytorch.org/whl/cpu"
_UV = "uv>=0.8"
_FROM_PIP = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_INDEX", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "constraint": ("UV_CONSTRAINT", " "),
    "cert": ("SSL_CERT_FILE", " "),
    "proxy": ("ALL_PROXY", " "),
}


def cpu_build_pages(environ: Mapping[str, str]) -> list[str]:
    """Where torch and its kin are to be had without CUDA. Empty if that cannot be reached."""
    index = (environ.get(TORCH_INDEX) or _CPU_BUILDS).rstrip("/")
    try:
        urllib.request.urlopen(urllib.request.Request(f"{index}/torch/", method="HEAD"), timeout=5).close()
    except (OSError, ValueError):
        return []
    return [f"{index}/{name}/" for name in ("torch", "torchvision", "torchaudio")]


class Installer:
    def __init__(self, environ: Mapping[str, str], scratch: Path) -> None:
        self._environ, self._scratch = environ, scratch

    @cached_property
    def pip(self) -> list[str]:
        """This Python's, or else the one that Python ships for making environments."""
        if importlib.util.find_spec("pip"):
            return [sys.executable, "-I", "-m", "pip"]
        bundled = importlib.util.find_spec("ensurepip")
        wheels = sorted(Path(bundled.origin).parent.glob("_bundled/pip-*.whl")) if bundled and bundled.origin else []
        wheels = wheels or sorted(Path("/usr/share/python-wheels").glob("pip-*.whl"))
        return [sys.executable, "-I", f"{wheels[-1]}/pip"] if wheels else [sys.executable, "-I", "-m", "pip"]

    @cached_property
    def uv(self) -> str | None:
        folder = self._scratch / "uv"
        found = shutil.which("uv", path=f"{folder / 'bin'}:{self._environ.get('PATH', '')}")
        if not found and not self.with_pip("--no-deps", "--only-binary=:all:", f"--target={folder}", _UV).returncode:
            found = shutil.which("uv", path=folder / "bin")
        return found

    @cached_property
    def settings(self) -> dict[str, str]:
        """pip's, from its files and then its variables."""
        lines = self._run([*self.pip, "config", "list"], self._environ).stdout.splitlines()
        entries = sorted((line.partition("=") for line in lines), key=lambda each: each[0].startswith(":env:"))
        return {
            key.rpartition(".")[2]: ast.literal_eval(value) for key, _, value in entries if value[:1] in "'\"" and value
        }

    def with_pip(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self._run([*self.pip, "install", "--quiet", "--disable-pip-version-check", *arguments], self._environ)

    def with_uv(self, command: str, *arguments: str, links: Sequence[str] = ()) -> subprocess.CompletedProcess[str]:
        """`links` are pages or folders of wheels, beside those that are set up."""
        given = {
            name: mark.join(self.settings[key].split())
            for key, (name, mark) in _FROM_PIP.items()
            if self.settings.get(key)
        }
        # pip takes the best version of all its indexes, and trusts what the system does.
        given |= {"UV_INDEX_STRATEGY": "unsafe-best-match", "UV_NATIVE_TLS": "1", "UV_SYSTEM_CERTS": "1"}
        variables = given | {name: each for name, each in self._environ.items() if name != "UV_TORCH_BACKEND"}
        variables["UV_FIND_LINKS"] = ",".join(filter(None, [variables.get("UV_FIND_LINKS"), *links]))
        offline = ["--no-index"] if self.settings.get("no-index") and "--no-index" not in arguments else []
        words = [self.uv or "uv", "pip", command, "--quiet", "--no-config", f"--python={sys.executable}", *offline]
        return self._run([*words, *arguments], {name: each for name, each in variables.items() if each})

    def _run(self, command: Sequence[str], environ: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=environ, capture_output=True, text=True, errors="replace", check=False)
