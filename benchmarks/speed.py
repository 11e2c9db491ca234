"""Times onnx-parity beside an export script per model with `polygraphy run` per cell, and beside bare library calls.

python benchmarks/speed.py [--provider cuda] [--repeat N]. Needs `pip install polygraphy`, and a quiet machine.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml
from tabulate import tabulate

HERE = Path(__file__).parent.resolve()
CASES = HERE.parent / "tests" / "cases" / "real"
MODELS = ("resnet18", "minilm", "unet-b0")
TARGETS = {
    "Cold": 0.55,
    "Cold, --no-search": 0.4,
    "Again, nothing changed": 0.2,
    "Cold with a base, one model changed": 0.4,
}


def seconds(folder: Path, *commands: Sequence[object]) -> float:
    started = time.monotonic()
    for command in commands:
        done = subprocess.run([str(part) for part in command], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.monotonic() - started


def make_repository(folder: Path, provider: str) -> tuple[Path, Path]:
    """Two checkouts. The head's commit edits the U-Net in the file that all three models share."""
    head, base = folder / "head", folder / "base"
    head.mkdir()
    shutil.copy(CASES / "models.py", head)
    declared = yaml.safe_load((CASES / "onnx-parity.yml").read_text())["models"]
    config = {"providers": [provider], "precisions": ["fp32", "fp16"], "models": {n: declared[n] for n in MODELS}}
    (head / "onnx-parity.yml").write_text(yaml.safe_dump(config, sort_keys=False))
    shutil.copytree(head, base)
    commit = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "commit", "-am", "-"]
    seconds(head, ["git", "init"], ["git", "add", "."], commit)
    code = (head / "models.py").read_text()
    (head / "models.py").write_text(code.replace("classes=classes)", "classes=classes, activation='tanh')"))
    seconds(head, commit)
    return base, head


def peer(folder: Path, scratch: Path, provider: str) -> float:
    commands: list[Sequence[object]] = []
    for name in MODELS:
        commands.append([sys.executable, HERE / "by_hand.py", "export", name, scratch])
        for precision, tolerance in (("fp32", 1e-2), ("fp16", 1.0)):
            run = [Path(sys.executable).with_name("polygraphy"), "run", scratch / f"{name}-{precision}.onnx"]
            run += ["--onnxrt", "--providers", provider, "--atol", tolerance]
            run += [
                "--load-inputs",
                scratch / f"{name}-inputs.json",
                "--load-outputs",
                scratch / f"{name}-outputs.json",
            ]
            commands.append(run)
    return seconds(folder, *commands)


def one_round(folder: Path, provider: str, note: Callable[[str, float], None]) -> None:
    base, head = make_repository(folder, provider)
    check = [sys.executable, "-m", "parity", "check", "--out", folder / "out", "--cache-dir"]
    note("Cold, --no-search", seconds(base, [*check, folder / "cache-1", "--no-search"]))
    note("Cold", seconds(base, [*check, folder / "cache"]))
    note("Again, nothing changed", seconds(base, [*check, folder / "cache"]))
    note("Cold with a base, one model changed", seconds(head, [*check, folder / "cache-2", "--base", "HEAD^"]))
    note("peer", peer(base, folder, provider))
    note("peer on the head", peer(head, folder, provider))
    note("bare", seconds(base, [sys.executable, HERE / "by_hand.py", "bare", folder, provider]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--provider", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--repeat", type=int, default=1, help="report the median of this many rounds")
    args = parser.parse_args()
    times: dict[str, list[float]] = defaultdict(list)

    def note(what: str, taken: float) -> None:
        times[what].append(taken)
        print(f"{what}: {taken:.1f} s", file=sys.stderr, flush=True)

    seconds(
        CASES,
        [sys.executable, "-B", "-c", "import models; models.resnet18(); models.minilm(); models.minilm_samples()"],
    )
    for _ in range(args.repeat):
        with tempfile.TemporaryDirectory() as folder:
            one_round(Path(folder), args.provider, note)
    median = {what: statistics.median(taken) for what, taken in times.items()}
    rows = []
    for case, target in TARGETS.items():
        against = median["peer"] + (median["peer on the head"] if "a base" in case else 0)
        rows.append([case, f"{median[case]:.1f} s", f"{against:.1f} s", f"{median[case] / against:.2f}", target])
    rows.append(
        [
            "Bare library calls",
            f"{median['bare']:.1f} s",
            f"{median['peer']:.1f} s",
            f"{median['bare'] / median['peer']:.2f}",
        ]
    )
    print(tabulate(rows, ["Case", "Time", "Peer", "Ratio", "At most"], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
