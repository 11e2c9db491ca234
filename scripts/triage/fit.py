"""Fits the triage judge and measures it. Needs scikit-learn, and the clones that `archives.py` names.

python scripts/triage/fit.py CLONES              # writes parity/triage/weights.json.gz
python scripts/triage/fit.py CLONES --measure    # the figures of docs/triage.md
"""

import argparse
import gzip
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import labelled
from fitting import fit
from labelled import Labelled

from parity.triage.judge import judge, verdict
from parity.triage.weigh import WEIGHTS


def show(title: str, threads: Sequence[Labelled], answers: Sequence[bool]) -> None:
    for which, needs_clear in (("clear", True), ("all", False)):
        pairs = [
            (each.resolved, said) for each, said in zip(threads, answers, strict=True) if each.clear >= needs_clear
        ]
        right, found, due = sum(map(all, pairs)), sum(said for _, said in pairs), sum(truth for truth, _ in pairs)
        precision, recall = f"{right / max(found, 1):.2f} ({right}/{found})", f"{right / due:.2f} ({right}/{due})"
        print(f"{title}, {which}: {len(pairs)} threads, precision {precision}, recall {recall}", flush=True)


def write(threads: Sequence[Labelled]) -> None:
    model, readings = fit(threads)
    WEIGHTS.write_bytes(gzip.compress(json.dumps(asdict(model), separators=(",", ":")).encode(), mtime=0))
    for project in sorted({each.project for each in threads}):
        own = [at for at, each in enumerate(threads) if each.project == project]
        answers = [verdict(readings[at], model).resolved for at in own]
        show(f"Cross-validated, {project or 'written'}", [threads[at] for at in own], answers)


def measure(threads: Sequence[Labelled]) -> None:
    aside = [each for each in threads if each.aside]
    short = [each for each in aside if len(each.thread.replies) <= 8]
    for title, some in (("Set aside", aside), ("Set aside, at most 8 comments", short)):
        show(title, some, [judge(each.thread).resolved for each in some])
    for project in sorted({each.project for each in aside}):
        model, _ = fit([each for each in threads if each.project != project and not each.aside])
        own = [each for each in threads if each.project == project]
        show(f"Fitted without {project}", own, [judge(each.thread, model).resolved for each in own])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--measure", action="store_true", help="on threads that had no part in the fitting")
    args = parser.parse_args()
    everything = labelled.load(args.clones)
    if args.measure:
        measure(everything)
    else:
        write([each for each in everything if not each.aside])
