"""Measures the error of healthy exports at each precision: the figures behind the budgets in docs/verdicts.md.

    python benchmarks/healthy_levels.py [--model NAME ...]

Needs the `dev` dependency group, and downloads about 600 MB of weights. Other arguments go to `onnx-parity check`.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from tabulate import tabulate

from parity.core.report import Cell, Report

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILGPT2 = "distilbert/distilgpt2"
SENTENCES = [
    "The export matches on this sentence.",
    "A model is checked on other values and other sizes than those it was exported with.",
    "Rain is expected in the north on Tuesday, and the wind will ease by evening.",
    "She put the kettle on and opened the letter that had been waiting since March.",
    "Prices rose by three percent last year, the slowest pace since the index began.",
    "To reset the device, hold the button down until the light turns green.",
    "The committee will meet again next week to vote on the proposal.",
    "Two trains leave the station at noon, one going east and the other west.",
]


def timm_model(name: str) -> Any:
    import timm

    return timm.create_model(name, pretrained=True)


def minilm() -> Any:
    from transformers import AutoModel

    return AutoModel.from_pretrained(MINILM)


def distilgpt2() -> Any:
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(DISTILGPT2, use_cache=False)


def _tokenised(name: str) -> Iterator[dict[str, Any]]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    for start in range(0, len(SENTENCES), 2):
        yield dict(tokenizer(SENTENCES[start : start + 2], padding=True, return_tensors="pt"))


def minilm_samples() -> Iterator[dict[str, Any]]:
    return _tokenised(MINILM)


def distilgpt2_samples() -> Iterator[dict[str, Any]]:
    return _tokenised(DISTILGPT2)


def _entry(factory: str, task: str, side: int | None = None, **kwargs: object) -> dict[str, object]:
    here = Path(__file__).resolve()
    inputs = {"inputs": {"x": {"shape": [1, 3, side, side]}}} if side else {"samples": f"{here}:{factory}_samples"}
    file = here.parents[1] / "tests/cases/real/models.py" if factory == "unet" else here
    return {"factory": f"{file}:{factory}", "kwargs": kwargs, "outputs": {"*": {"task": task}}, **inputs}


CONFIG = {
    "providers": ["cpu", "emulated"],
    "precisions": ["fp32", "fp16", "bf16", "int8", "int8-dynamic", "int4"],
    "models": {
        "resnet18": _entry("timm_model", "classification", 224, name="resnet18.a1_in1k"),
        "resnet50": _entry("timm_model", "classification", 224, name="resnet50.a1_in1k"),
        "minilm": _entry("minilm", "embedding"),
        "distilgpt2": _entry("distilgpt2", "classification"),
        "unet-b0": _entry("unet", "segmentation", 256, encoder="timm-efficientnet-b0", classes=2),
        "unet-b2": _entry("unet", "segmentation", 512, encoder="timm-efficientnet-b2", classes=5),
    },
}


def _levels(cell: Cell) -> str:
    figures = [(output.whole_error, output.peak_error) for output in cell.outputs]
    if not figures or any(relative is None or peak is None for relative, peak in figures):
        return cell.status
    relative, peak = (max(column) for column in zip(*figures, strict=True))
    return f"{relative:.1e} / {peak:.1e}" + ("" if cell.status == "pass" else f" ({cell.status})")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "onnx-parity.yml")
        config.write_text(yaml.safe_dump(CONFIG, sort_keys=False))
        command = [
            "check",
            "--config",
            str(config),
            "--out",
            scratch + "/report",
            "--no-diagnose",
            "--no-search",
            "--fail-on",
            "never",
        ]
        subprocess.run([sys.executable, "-m", "parity", *command, *sys.argv[1:]], stdout=sys.stderr, check=True)
        report = Report.model_validate(json.loads(Path(scratch, "report", "report.json").read_text()))
    cells = [cell for cell in report.cells if cell.status != "skipped"]
    rows: dict[str, dict[str, str]] = {}
    for cell in cells:
        rows.setdefault(cell.model, {"Model": cell.model})[f"{cell.provider} · {cell.precision}"] = _levels(cell)
    print("Relative error / peak error, at the worst sample and output\n")
    print(tabulate(list(rows.values()), headers="keys", tablefmt="github"), end="\n\n")
    for cell in cells:
        print(f"{cell.model} · {cell.provider} · {cell.precision}: {cell.reason}")


if __name__ == "__main__":
    main()
