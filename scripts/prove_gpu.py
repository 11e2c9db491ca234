"""Proves a provider on this machine, and writes the result from which the manual's support table is generated.

It borrows this Python's packages, PyTorch above all, and installs the rest into .venv-prove/. It downloads no weights.
The parts run in order; to keep each call short, name one at a time.
"""

import argparse
import datetime
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from parity.action import libraries
from parity.core.providers import PROVIDERS
from parity.providers import vulkan
from parity.providers.nvidia import software

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv-prove"
PYTHON = str(VENV / "bin" / "python")
PARTS = ("install", "doctor", "tests", "unet")
_TEST_TOOLS = ["pytest", "hypothesis"]
# These need torch, whose gigabytes are left out of a folder of wheels. The second list is what else they need.
_MODELS = ["segmentation-models-pytorch", "timm"]
_FOR_MODELS_AND_BUILD = ["huggingface-hub", "tqdm", "hatchling", "editables"]

Result = dict[str, Any]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/prove-gpu", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    add("--provider", default="cuda", choices=list(PROVIDERS), help="default: cuda")
    add("--extra", choices=list(software.EXTRAS.values()), help="for an NVIDIA provider; default: from the driver")
    add("--wheels", type=Path, metavar="DIR", help="install from this folder alone, with no network")
    add("--download", type=Path, metavar="DIR", help="only fill this folder with the wheels that --wheels needs")
    add(
        "--python-version", default=sysconfig.get_python_version(), metavar="X.Y", help="of the machine to download for"
    )
    add("--results", type=Path, default=ROOT / "docs" / "support", metavar="DIR", help="default: docs/support")
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"there is no part `{unknown[0]}`. Choose from: {', '.join(PARTS)}.")
    if args.wheels and not any(args.wheels.glob("*.whl")):
        parser.error(f"{args.wheels} holds no wheel. Fill it with --download on a machine with a network.")
    if not args.download and args.parts and "install" not in args.parts and not Path(PYTHON).exists():
        parser.error("nothing is installed yet. Run the part `install` first.")
    return args


def extras(args: argparse.Namespace) -> list[str]:
    row = PROVIDERS[args.provider]
    return [args.extra or software.extra() if row.nvidia else "cpu", *([args.provider] if row.package else [])]


def succeeds(*command: str | Path, **variables: str) -> bool:
    environ = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    return subprocess.run(command, cwd=ROOT, env=environ, check=False).returncode == 0


def download(args: argparse.Namespace) -> bool:
    platforms = ["manylinux2014_x86_64", *(f"manylinux_2_{glibc}_x86_64" for glibc in range(5, 36))]
    pip: list[str | Path] = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", args.download.absolute()]
    pip += ["--only-binary=:all:", f"--python-version={args.python_version}", *(f"--platform={p}" for p in platforms)]
    ours = [each for each in libraries.requirements("measure", *extras(args)) if not each.startswith("torch")]
    return succeeds(*pip, *ours, *_TEST_TOOLS, *_FOR_MODELS_AND_BUILD) and succeeds(*pip, "--no-deps", *_MODELS)


def install(args: argparse.Namespace) -> bool:
    venv.create(VENV, clear=True, symlinks=True)
    borrowed = [entry for entry in sys.path if entry.endswith("-packages")]
    (next(VENV.glob("lib/python*/site-packages")) / "borrowed.pth").write_text("\n".join(borrowed), encoding="utf-8")
    if Path(vulkan.loader()).is_absolute():
        (VENV / "lib" / vulkan.LOADER).symlink_to(vulkan.loader())
    source = ["--no-index", f"--find-links={args.wheels.absolute()}"] if args.wheels else []
    wanted = ["--editable", f".[{','.join(extras(args))}]", *_TEST_TOOLS, *_MODELS]
    return succeeds(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *source, *wanted)


def tests(provider: str, marks: str) -> Result:
    """With what the tests recorded. A test that skips fails."""
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "junit.xml")
        command = ["tests/integration/test_real_providers.py", f"-m={marks}", "-ojunit_family=legacy", "--junitxml"]
        passed = succeeds(PYTHON, "-m", "pytest", *command, record, PARITY_PROVE=provider, PARITY_TESTS_NEED_TOOLS="1")
        recorded = ElementTree.parse(record).iter("property") if record.exists() else ()
        return {"passed": passed, **{each.attrib["name"]: json.loads(each.attrib["value"]) for each in recorded}}


def run_part(part: str, args: argparse.Namespace) -> Result:
    if part == "install":
        return {"passed": install(args)}
    if part == "doctor":
        return {"passed": succeeds(PYTHON, "-m", "parity", "doctor", "--providers", args.provider)}
    return tests(args.provider, "slow" if part == "unet" else "not slow")


def main() -> int:
    args = arguments()
    if args.download:
        return int(not download(args))
    file = args.results / f"{args.provider}.json"
    parts = [part for part in PARTS if part in args.parts or not args.parts]
    # A new installation starts a new result, so that none is part of one machine's and part of another's.
    result = json.loads(file.read_bytes()) if file.exists() and "install" not in parts else {}
    for part in parts:
        started = time.monotonic()
        result[part] = run_part(part, args) | {"seconds": round(time.monotonic() - started)}
        result["date"] = datetime.date.today().isoformat()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(result, indent=2, sort_keys=True) + "\n", encoding="utf-8")
        print(f"prove-gpu: {part} {'passed' if result[part]['passed'] else 'FAILED'} in {result[part]['seconds']} s.")
        if not result[part]["passed"] and part in ("install", "doctor"):
            break
    print(f"prove-gpu: wrote {file}. scripts/generate_reference.py makes the support table from docs/support/.")
    return int(not all(result.get(part, {}).get("passed") for part in parts))


if __name__ == "__main__":
    sys.exit(main())
