"""Counts the healthy cells that the search fails or warns of, on the models of verdict_accuracy.py.

    python -m benchmarks.search_alarms [--seed N]

Other arguments go to `onnx-parity check`. A cell is healthy if it passes its own samples.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.planted import shapes
from benchmarks.verdict_accuracy import MODELS, ROOT
from parity.report.load import load_report

_OF_THE_SEARCH = ("Outside the declared", "It overflows on", "No input took", "The search is missing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    args, for_check = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shapes.train(args.seed, folder / "shapes.pt")
        (folder / "benchmarks").symlink_to(ROOT / "benchmarks")
        models = {
            name: keys | ({"weights": "shapes.pt"} if "shapes" in name else {}) for name, (_, keys) in MODELS.items()
        }
        config = {"providers": ["cpu", "emulated"], "precisions": ["fp32", "fp16", "bf16", "int8"], "seed": args.seed}
        (folder / "onnx-parity.yml").write_text(yaml.safe_dump(config | {"models": models}))
        command = [
            sys.executable,
            "-m",
            "parity",
            "check",
            "--no-cache",
            "--no-diagnose",
            "--fail-on=never",
            *for_check,
        ]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        cells = [cell for cell in load_report(folder / "parity-report/report.json").cells if cell.coverage]
    failed = [cell for cell in cells if cell.failing]
    warned = [(cell, text) for cell in cells for text in cell.warnings if text.startswith(_OF_THE_SEARCH)]
    for cell, text in [*((cell, cell.reason) for cell in failed), *warned]:
        print(f"{cell.model} · {cell.provider} · {cell.precision}: {text}")
    print(f"Of {len(cells)} healthy cells, the search fails {len(failed)} and gives {len(warned)} warnings.")


if __name__ == "__main__":
    main()
