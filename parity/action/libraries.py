"""The libraries that this Python lacks, in a folder of their own. Nothing that it has is changed."""

import hashlib
import importlib.util
import os
import re
import shutil
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from parity.action.installer import Installer
from parity.action.state import project
from parity.errors import MachineError

# What is being checked: the job's own build is never replaced. By import name, the distributions that provide each.
_UNDER_TEST = {"torch": ("torch",), "onnxruntime": ("onnxruntime-gpu", "onnxruntime")}
_NEVER_MOVED = ("torch", "onnxruntime", "onnxruntime-gpu", "numpy")
ONLY_FOR_TORCH = ("torch", "onnxscript")


@dataclass(frozen=True)
class Added:
    folder: Path | None = None
    """For the front of the import path."""
    replaced: list[str] = field(default_factory=list)
    """Each package of the job's that it hides, as a phrase."""


def requirements(*extras: str) -> list[str]:
    """With no extra, enough for `comment`, `merge` and `triage`."""
    table = project()
    found = list(table["dependencies"])
    for name in extras:
        found += [each for each in table["optional-dependencies"][name] if not each.startswith(table["name"] + "[")]
    return found


def missing(wanted: list[str]) -> list[str]:
    return [requirement for requirement in wanted if not _is_met(requirement)]


def name_of(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def install_apart(wanted: list[str], installer: Installer, target: Path) -> None:
    """With all that they need, whatever this Python has."""
    if not installer.uv or installer.with_uv("install", f"--target={target}", *wanted).returncode:
        done = installer.with_pip(f"--target={target}", "--no-compile", *wanted)
        if done.returncode:
            raise _failure(wanted, done.stderr)


def add(wanted: list[str], installer: Installer, store: Path, cpu_builds: Sequence[str] | None) -> Added:
    """`cpu_builds` are pages with torch's CPU builds, or None where its usual build is wanted."""
    if not (lacking := missing(wanted)):
        return Added()
    print(f"Adding {' '.join(lacking)}, beside the job's own packages.", flush=True)
    has = _installed()
    pins = {name: version for name, version in has.items() if name not in map(name_of, lacking)}
    if not installer.uv:
        return _with_pip(lacking, pins, installer)
    links = cpu_builds or []
    if cpu_builds is not None and "torch" in map(name_of, lacking):
        lacking = [_cpu_build(each, installer, links) if name_of(each) == "torch" else each for each in lacking]
    try:
        versions = _resolved(lacking, pins, installer, links)
    except ConnectionError:
        return _with_pip(lacking, pins, installer)
    needed = [
        f"{name}=={version}" for name, version in versions.items() if name not in has or not _same(has[name], version)
    ]
    replaced = [f"{name} {versions[name]} in place of {has[name]}" for name in map(name_of, needed) if name in has]
    return Added(_folder_of(needed, installer, store, links), replaced)


def _cpu_build(requirement: str, installer: Installer, links: Sequence[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".in") as file:
        print(requirement, file=file, flush=True)
        found = installer.with_uv(
            "compile", file.name, "--no-index", "--no-deps", f"--output-file={file.name}.txt", links=links
        )
        versions = _pins_in(Path(f"{file.name}.txt")) if not found.returncode else {}
    if versions.get("torch", "").endswith("+cpu"):
        return f"torch=={versions['torch']}"
    print("No CPU build of torch can be reached, so the usual one is installed.", flush=True)
    return requirement


def _resolved(wanted: list[str], pins: Mapping[str, str], installer: Installer, links: Sequence[str]) -> dict[str, str]:
    """Every installed version is held. If nothing fits that, only those that make the numbers are."""
    with tempfile.TemporaryDirectory() as scratch:
        asked, held, result = (Path(scratch, name) for name in ("wanted.in", "held.txt", "result.txt"))
        asked.write_text("\n".join(wanted))
        for names in (pins, pins.keys() & _NEVER_MOVED):
            held.write_text(_as_text({name: pins[name] for name in names}))
            result.write_text(_as_text(pins))  # uv prefers what it finds here.
            done = installer.with_uv(
                "compile", str(asked), f"--constraint={held}", f"--output-file={result}", links=links
            )
            if not done.returncode:
                return _pins_in(result)
            if "No solution found" not in done.stderr:
                raise ConnectionError
    raise _failure(wanted, done.stderr)


def _folder_of(pinned: list[str], installer: Installer, store: Path, links: Sequence[str]) -> Path:
    """Named after its content, so that a runner that stays installs each set once."""
    folder = store / hashlib.sha256(ascii((pinned, sysconfig.get_config_var("SOABI"))).encode()).hexdigest()[:16]
    if not folder.is_dir():
        store.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=store) as scratch:
            draft = Path(scratch, "draft", "site-packages")
            if (
                done := installer.with_uv("install", "--no-deps", f"--target={draft}", *pinned, links=links)
            ).returncode:
                raise _failure(pinned, done.stderr)
            if not folder.is_dir():
                shutil.move(draft.parent, folder)
    os.utime(folder)
    return folder / "site-packages"


def _with_pip(wanted: list[str], pins: Mapping[str, str], installer: Installer) -> Added:
    """Where uv cannot be had, or cannot reach an index that pip can. This installs into the job's Python."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as held:
        print(_as_text(pins), file=held, flush=True)
        if (done := installer.with_pip(f"--constraint={held.name}", *wanted)).returncode:
            raise _failure(wanted, done.stderr)
    return Added()


def _failure(wanted: list[str], output: str) -> MachineError:
    print(output, flush=True)
    names, said = ", ".join(map(name_of, wanted[:12])), " ".join(output.split())[-500:]
    return MachineError(f"{names} could not be installed: {said} Install versions that fit in the input `install`.")


def _installed() -> dict[str, str]:
    found = [(each.metadata["Name"], each.version) for each in metadata.distributions()]
    return {
        name_of(name): version
        for name, version in reversed(found)
        if name and re.fullmatch(r"\d[\w.+!]*", version or "")
    }


def _as_text(pins: Mapping[str, str]) -> str:
    """Without a local part such as `+cpu`, which the index would not have."""
    return "\n".join(f"{name}=={version.partition('+')[0]}" for name, version in pins.items())


def _pins_in(file: Path) -> dict[str, str]:
    text = file.read_text()
    file.unlink()
    return dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))


def _same(installed: str, resolved: str) -> bool:
    return _release(installed) == _release(resolved)


def _is_met(requirement: str) -> bool:
    name = re.split(r"[^\w.-]", requirement)[0]
    module = next((module for module, names in _UNDER_TEST.items() if name in names), None)
    version = next(filter(None, map(_version, _UNDER_TEST[module] if module else (name,))), None)
    if version is None:
        return module is not None and importlib.util.find_spec(module) is not None
    # The floor in `[gpu]` only picks the CUDA of a new install.
    bound = re.search(r">=\s*([\d.]+)", requirements("cpu")[-1] if module == "onnxruntime" else requirement)
    if bound is None or _release(version) >= _release(bound[1]):
        return True
    if module or name in _NEVER_MOVED:
        raise MachineError(
            f"The job has {module or name} {version}, and the check needs {bound[1]} or later. Upgrade it."
        )
    return False


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _release(version: str) -> list[int]:
    numbers = [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
    return numbers + [0] * (4 - len(numbers))
