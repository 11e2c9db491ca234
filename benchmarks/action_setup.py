"""The bytes that the Action downloads and the seconds that it takes on an empty runner, beside release 1.0.0.

    python benchmarks/action_setup.py [--torch-wheels DIR] [--skip-old]

Each job starts with a new home folder and a Python that has only pip, as a hosted runner does. Bytes are all that the
machine receives meanwhile, so keep it quiet. Where torch's own index cannot be reached, `--torch-wheels` serves a
folder with its CPU build in that index's place.
"""

import argparse
import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from pathlib import Path

import psutil
from tabulate import tabulate

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "89025b4"


def git(folder: Path, *words: str) -> str:
    command = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(work: Path, file: str, text: str) -> None:
    with (work / file).open("a") as stream:
        stream.write(text)
    git(work, "add", file)
    git(work, "commit", "-m", file)


def job(action: Path, work: Path, kept: Path, extra: dict[str, str]) -> list[str]:
    """One push to the default branch. `kept` stands for GitHub's cache, and is counted as a download."""
    runner = work.with_name("runner")
    shutil.rmtree(runner, ignore_errors=True)
    subprocess.run([sys.executable, "-m", "venv", runner / "python"], check=True)
    before = {"before": git(work, "rev-parse", "HEAD^"), "repository": {"default_branch": "main"}}
    (runner / "event.json").write_text(json.dumps(before))
    trust = {name: value for name, value in os.environ.items() if re.search("CERT|CA_BUNDLE|PROXY", name)}
    environ = (
        trust
        | extra
        | {
            "PATH": f"{runner}/python/bin:{os.defpath}",
            "PIP_CONFIG_FILE": os.devnull,
            "HOME": str(runner / "home"),
            "RUNNER_ENVIRONMENT": "github-hosted",
            "RUNNER_TEMP": str(runner),
            "GITHUB_WORKSPACE": str(work),
            "GITHUB_OUTPUT": str(runner / "outputs"),
            "GITHUB_EVENT_NAME": "push",
            "GITHUB_EVENT_PATH": str(runner / "event.json"),
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_SHA": git(work, "rev-parse", "HEAD"),
        }
    )
    started, received = time.monotonic(), psutil.net_io_counters().bytes_recv
    restored = sum(file.stat().st_size for file in kept.rglob("*"))
    for step in ("prepare", "measure", "publish", "cleanup"):
        command = [runner / "python/bin/python3", "-I", action / "entrypoint.py", step]
        subprocess.run(command, cwd=work, env=environ, check=True, stdout=sys.stderr)
        outputs = (runner / "outputs").read_text()
        environ |= {f"PARITY_{name.upper()}": value for name, value in re.findall(r"^(state|code)=(.*)", outputs, re.M)}
        results = Path(found[1]) if (found := re.search(r"^cache-path<<.*\n(.*)", outputs, re.M)) else None
        source, target = {"prepare": (kept, results), "publish": (results, kept)}.get(step, (None, None))
        if source and target and source.exists():
            shutil.copytree(source, target, dirs_exist_ok=True)
    size = psutil.net_io_counters().bytes_recv - received + restored
    return [f"{size / 1e6:,.0f} MB", f"{time.monotonic() - started:.0f} s"]


def serve(wheels: Path, folder: Path) -> str:
    for name in ("torch", "torchvision", "torchaudio"):
        (folder / name).mkdir(parents=True)
        links = []
        for wheel in wheels.glob(f"{name}-*+cpu-*.whl"):
            (folder / name / wheel.name).symlink_to(wheel.resolve())
            # As on the real index, so that resolving does not take the whole wheel.
            with zipfile.ZipFile(wheel) as archive:
                record = next(each for each in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", each))
                (folder / name / f"{wheel.name}.metadata").write_bytes(archive.read(record))
            links.append(f'<a href="{wheel.name}" data-core-metadata="true">{wheel.name}</a>')
        (folder / name / "index.html").write_text("\n".join(links))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(folder))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--torch-wheels", type=Path, metavar="DIR")
    parser.add_argument("--skip-old", action="store_true")
    args, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        extra = {"ONNX_PARITY_TORCH_INDEX": serve(args.torch_wheels, folder / "index")} if args.torch_wheels else {}
        work = shutil.copytree(ROOT / "examples/segmentation", folder / "work")
        for words in (["init", "--initial-branch=main"], ["add", "."], ["commit", "-m", "first"]):
            git(work, *words)
        commit(work, "unet.py", "# One.\n")
        if not args.skip_old:
            git(folder, "clone", "--quiet", str(ROOT), "old")
            git(folder / "old", "checkout", "--quiet", RELEASE)
            rows.append(["1.0.0, any run", *job(folder / "old", work, folder / "nothing", {})])
        commit(work, "onnx-parity.yml", "paths: [unet.py]\n")
        for title, file in {"First run": "unet.py", "Later run": "unet.py", "No model touched": "notes.py"}.items():
            commit(work, file, "# Another.\n")
            rows.append([title, *job(ROOT, work, folder / "kept", extra)])
    print(tabulate(rows, ["Job", "Downloaded", "Time"], "github", colalign=["left", "right", "right"]))


if __name__ == "__main__":
    main()
