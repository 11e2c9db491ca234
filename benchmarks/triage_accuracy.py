"""Precision and recall of the triage judge on labelled threads.

    python benchmarks/triage_accuracy.py tests/unit/triage/threads/*.jsonl

Each line of a file is a saved thread with a `label` of `resolved` or `unresolved`.
"""

import argparse
import json
from pathlib import Path

from parity.triage.judge import judge
from parity.triage.saved import load_threads


def score(path: Path, show_mistakes: bool) -> None:
    records = (json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line)
    resolved = {record["id"] for record in records if record["label"] == "resolved"}
    verdicts = {name: judge(thread) for name, thread in load_threads(path)}
    labelled = {name for name, verdict in verdicts.items() if verdict.resolved}
    right = len(labelled & resolved)
    print(
        f"{path.name}: {len(verdicts)} threads, "
        f"precision {right / max(len(labelled), 1):.2f} ({right}/{len(labelled)}), "
        f"recall {right / max(len(resolved), 1):.2f} ({right}/{len(resolved)})"
    )
    for name in sorted(labelled ^ resolved, key=str) if show_mistakes else ():
        print(f"  {name} {'missed' if name in resolved else 'wrongly labelled'}: {verdicts[name].sentence or ''}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Precision and recall of the triage judge on labelled threads.")
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE.jsonl")
    parser.add_argument(
        "--mistakes", action="store_true", help="list them; a set that you tune on is no longer held out"
    )
    args = parser.parse_args()
    for file in args.files:
        score(file, args.mistakes)
