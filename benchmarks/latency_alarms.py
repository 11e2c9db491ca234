"""How often a latency limit raises an alarm for a model against itself, and for one that takes twice as long.

python benchmarks/latency_alarms.py [--runs 20] [--limit 25%]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import yaml
from tabulate import tabulate

from parity.core.report import Report

WIDTHS = (64, 256, 512, 768)


def write_graph(file: Path, width: int, layers: int, seed: int) -> None:
    steps = " ".join(f"y{at} = MatMul(x{at}, w) x{at + 1} = Tanh(y{at})" for at in range(layers))
    signature = f"(float[128, {width}] x0) => (float[128, {width}] y)"
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : 18]> g {signature} {{ {steps} y = Neg(x{layers}) }}'
    )
    weight = np.linalg.qr(np.random.default_rng(seed).normal(size=(width, width)))[0].astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(model, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--limit", default="25%")
    args = parser.parse_args()
    names = [f"{kind}-{run}" for run in range(args.runs) for kind in ("same", "doubled")]
    settings = {"providers": ["cpu"], "precisions": ["fp32"], "search": False, "limits": {"latency": args.limit}}
    with tempfile.TemporaryDirectory() as scratch:
        folder, git = Path(scratch), ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        (folder / "onnx-parity.yml").write_text(
            yaml.safe_dump(settings | {"models": {name: {"export": f"{name}.onnx"} for name in names}})
        )
        for factor in (1, 2):
            for number, name in enumerate(names):
                layers = 8 * (factor if name.startswith("doubled") else 1)
                write_graph(folder / f"{name}.onnx", WIDTHS[number // 2 % len(WIDTHS)], layers, number)
            for command in (["init"], ["add", "."], ["commit", "-m", "-"]):
                subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)
        subprocess.run(
            [sys.executable, "-m", "parity", "check", "--base=HEAD^", "--no-cache"], cwd=folder, stdout=sys.stderr
        )
        report = Report.model_validate_json((folder / "parity-report" / "report.json").read_text())
    alarms = {notice.model for notice in report.notices if notice.kind == "latency"}
    rows = []
    for kind in ("same", "doubled"):
        cells = [cell for cell in report.cells if cell.model.startswith(kind)]
        ratios, times = (
            [cell.latency_ms / cell.base.latency_ms for cell in cells],
            [cell.base.latency_ms for cell in cells],
        )
        count = sum(cell.model in alarms for cell in cells)
        rows.append(
            [
                kind,
                f"{count} of {len(cells)}",
                f"{min(ratios):.2f} to {max(ratios):.2f}",
                f"{min(times):.2g} to {max(times):.2g}",
            ]
        )
    print(tabulate(rows, ["Model", "Notices", "Ratio to the base", "Base, in ms"], "github"))


if __name__ == "__main__":
    main()
