"""How time and memory grow with the weights, the models, the samples, the outputs and the cells.

python benchmarks/scale.py [CASE ...]. The first case needs about 12 GiB of memory and 10 GiB in the temporary folder.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import yaml
from tabulate import tabulate

MODELS = """
import torch
from torch import nn

class Norm(nn.Module):
    def forward(self, x):
        x = x * 300 * 300
        return x * torch.rsqrt((x * x).mean(-1, keepdim=True))

def stack(layers, width, overflows):
    model = nn.Sequential(*(nn.Linear(width, width) for _ in range(layers)))
    return model.insert(layers - 1, Norm()) if overflows else model

def conv():
    return nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 8, 1))
"""
EMULATED = {"providers": ["cpu", "emulated"], "precisions": ["fp32", "fp16"]}


def stack(layers: int, width: int, *, overflows: bool) -> dict:
    kwargs = {"layers": layers, "width": width, "overflows": overflows}
    return {"factory": "models.py:stack", "kwargs": kwargs, "inputs": {"x": {"shape": [4, width]}}}


def conv(*, side: int = 256, samples: int = 3) -> dict:
    return {"factory": "models.py:conv", "samples": f"models.py:samples_{samples}_{side}"}


CASES = {
    "2.2 GB of weights": EMULATED | {"models": {"large": stack(33, 4096, overflows=True)}},
    "5 models": {"models": {f"m{index}": conv() | {"seed": index} for index in range(5)}},
    "50 models": {"models": {f"m{index}": conv() | {"seed": index} for index in range(50)}},
    "50 samples": {"models": {"m": conv(samples=50)}},
    "500 samples": {"models": {"m": conv(samples=500)}},
    "32 MiB an output": {"models": {"m": conv(side=1024)}},
    "320 MiB an output": {"models": {"m": conv(side=3238)}},
    "500 cells": EMULATED
    | {"export": "torchscript", "models": {f"m{n}": stack(2, 8, overflows=n % 10 == 9) for n in range(125)}},
}


def write_case(folder: Path, config: dict) -> None:
    code = MODELS
    for name in {model["samples"].partition(":")[2] for model in config["models"].values() if "samples" in model}:
        _, count, side = name.split("_")
        code += f"\ndef {name}():\n    return (torch.randn(1, 3, {side}, {side}) for _ in range({count}))\n"
    (folder / "models.py").write_text(code)
    plain = json.loads(json.dumps({"providers": ["cpu"], "precisions": ["fp32"]} | config))
    (folder / "onnx-parity.yml").write_text(yaml.safe_dump(plain, sort_keys=False))


def run(folder: Path) -> tuple[float, int, int]:
    """The seconds, and the peak resident bytes of the parent and of the largest worker."""
    started, parent_peak, worker_peak = time.monotonic(), 0, 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, "-m", "parity", "check", "--no-cache"], cwd=folder, **quiet) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent_peak = max(parent_peak, peak_of(process))
                worker_peak = max(worker_peak, *map(peak_of, process.children(recursive=True)), 0)
            time.sleep(0.05)
    return time.monotonic() - started, parent_peak, worker_peak


def peak_of(process: psutil.Process) -> int:
    try:
        return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    except (OSError, IndexError):
        return 0


def main() -> None:
    rows = []
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_case(folder, CASES[name])
            seconds, *peaks = run(folder)
            cells = json.loads((folder / "parity-report" / "report.json").read_text())["cells"]
            found = Counter(cell["status"] for cell in cells)
            found["fixes"] = sum(bool((cell["diagnosis"] or {}).get("fix")) for cell in cells)
            result = ", ".join(f"{count} {what}" for what, count in found.items() if count)
            comment = f"{(folder / 'parity-report' / 'comment.md').stat().st_size / 1000:.0f} kB"
            rows.append([name, f"{seconds:.0f} s", *(f"{peak / 1e9:.2f} GB" for peak in peaks), result, comment])
            print(*rows[-1], sep=" · ", file=sys.stderr, flush=True)
    print(tabulate(rows, ["Case", "Time", "Parent", "Largest worker", "Cells", "Comment"], "github"))


if __name__ == "__main__":
    main()
