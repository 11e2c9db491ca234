"""Fits the triage judge and measures it. Needs scikit-learn, torch, and the clones that `archives.py` names.

python scripts/triage/fit.py CLONES                    # writes parity/triage/weights.json.gz
python scripts/triage/fit.py CLONES --measure          # on the threads that were set aside
python scripts/triage/fit.py CLONES --without Neovim   # on a project's threads, after a fit to the other projects
"""

import argparse
import gzip
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path

import archives
import labelled
import numpy as np
import training
from labelled import Labelled
from linear import Corpus, fit_settles

from parity.triage.judge import judge, verdict
from parity.triage.thread import Thread
from parity.triage.weigh import WEIGHTS, Model, Reading, fitted

_FOLDS = 5


def show(title: str, threads: Sequence[Labelled], answers: Sequence[bool]) -> None:
    for which, needs_clear in (("clear", True), ("all", False)):
        pairs = [
            (each.resolved, said) for each, said in zip(threads, answers, strict=True) if each.clear >= needs_clear
        ]
        right, found, due = sum(map(all, pairs)), sum(said for _, said in pairs), sum(truth for truth, _ in pairs)
        precision, recall = f"{right / max(found, 1):.2f} ({right}/{found})", f"{right / due:.2f} ({right}/{due})"
        print(f"{title}, {which}: {len(pairs)} threads, precision {precision}, recall {recall}", flush=True)


def held_out(threads: Sequence[Labelled], corpus: Corpus, start: training.Net) -> list[list[Reading]]:
    """Each thread as read by classifiers that were fitted without it, as a user's thread will be."""
    readings: list[list[Reading]] = [[] for _ in threads]
    for fold in range(_FOLDS):
        held = np.arange(len(threads)) % _FOLDS == fold
        for at, reading in corpus.held_out(held):
            readings[at].append(reading)
        net = training.trained(start, compress(threads, ~held))
        for at in np.flatnonzero(held).tolist():
            scores = net.read(net.example(threads[at]))
            readings[at] = [replace(each, in_thread=odds) for each, odds in zip(readings[at], scores, strict=True)]
    return readings


def write(threads: Sequence[Labelled], text: Sequence[Thread]) -> None:
    corpus, start = Corpus(threads), training.pretrained(text)
    readings = held_out(threads, corpus, start)
    network = training.trained(start, threads).stored()
    model = Model(**corpus.stored(), settles=fit_settles(threads, readings), network=network)
    WEIGHTS.write_bytes(gzip.compress(json.dumps(asdict(model), separators=(",", ":")).encode(), mtime=0))
    for project in sorted({each.project for each in threads}):
        own = [at for at, each in enumerate(threads) if each.project == project]
        answers = [verdict(readings[at], model).resolved for at in own]
        show(f"Cross-validated, {project or 'written'}", [threads[at] for at in own], answers)


def measure(threads: Sequence[Labelled], model: Model) -> None:
    answers = {each.name: judge(each.thread, model).resolved for each in threads}
    projects = sorted({each.project for each in threads})
    groups = {name: [each for each in threads if each.project == name] for name in projects}
    groups["Together"] = list(threads)
    groups["At most 8 comments"] = [each for each in threads if len(each.thread.replies) <= 8]
    for title, some in groups.items():
        show(title, some, [answers[each.name] for each in some])


def refitted(threads: Sequence[Labelled], text: Sequence[Thread]) -> Model:
    """The last classifier, which sees scores and no words, is kept as it is."""
    network = training.trained(training.pretrained(text), threads).stored()
    return Model(**Corpus(threads).stored(), settles=fitted().settles, network=network)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--measure", action="store_true")
    projects = sorted({source.project for source in archives.SOURCES.values()})
    parser.add_argument("--without", nargs="+", default=(), choices=projects)
    args = parser.parse_args()
    real = dict(archives.threads(args.clones))
    everything = labelled.load(real)
    threads = [each for each in everything if not each.aside and each.project not in args.without]
    unlabelled = sorted(real.keys() - {each.name for each in everything})
    text = [each.thread for each in threads]
    text += [real[name] for name in unlabelled if labelled.project_of(name) not in args.without]
    if args.measure:
        measure([each for each in everything if each.aside], fitted())
    elif args.without:
        measure([each for each in everything if each.project in args.without], refitted(threads, text))
    else:
        write(threads, text)


if __name__ == "__main__":
    main()
