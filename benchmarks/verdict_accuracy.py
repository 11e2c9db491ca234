"""Counts the verdict's two kinds of mistake: planted faults that pass, and healthy cells that fail.

    python -m benchmarks.verdict_accuracy [--seeds 0,1] [--model NAME ...] [--providers A,B] [--precisions A,B]

Each model is run on each provider and precision. A cell in which a person would see nothing is healthy. Faults are
then planted in its outputs and in its graph, and those count that a person would plainly see: see planted/sight.py.
Needs the `dev` dependency group, and downloads about 500 MB of weights for the models that are not `shapes-*`.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from tabulate import tabulate

from benchmarks.planted import faults, shapes
from benchmarks.planted.sight import PLAINNESS
from parity.compare.judge import judge
from parity.compare.pairs import Pair
from parity.config.load import spec_from
from parity.config.project import Declared
from parity.core.failures import Failure
from parity.core.precisions import PRECISIONS
from parity.core.providers import precisions_of
from parity.lab import Trial
from parity.model.requests import Tree
from parity.run.cell_lab import CellLab
from parity.run.host import Host
from parity.run.model import Model, RevisionContext
from parity.run.plan import CellKey
from parity.run.trials import run_and_judge

ROOT = Path(__file__).resolve().parents[1]
PROVIDERS = ("cpu", "emulated", "openvino", "webgpu")
MEASURED = tuple(name for name in PRECISIONS if name != "amp")
_GRAPH_FAULTS = 4
_NOT_HEALTHY = {("shapes", "openvino", "int8")}
"""Given the same input as ONNX Runtime, OpenVINO gets this network's quantised convolution after a Concat 15% wrong."""


def _shapes(head: str, task: str) -> dict[str, object]:
    module = "benchmarks.planted.shapes"
    keys = {"factory": f"{module}:Shapes", "kwargs": {"head": head}, "samples": f"{module}:samples"}
    return keys | {"outputs": {"*": {"task": task}}, "export": "torchscript"}


def _resnet(head: str, task: str) -> dict[str, object]:
    module = "benchmarks.planted.pretrained"
    keys = {"factory": f"{module}:ResNet", "kwargs": {"head": head}, "samples": f"{module}:images"}
    return keys | {"outputs": {"*": {"task": task}}}


def _text(name: str, task: str) -> dict[str, object]:
    keys = {"factory": f"benchmarks.healthy_levels:{name}", "samples": f"benchmarks.planted.pretrained:{name}_texts"}
    return {**keys, "outputs": {"*": {"task": task}}}


MODELS = {
    "shapes-logits": ("mask", _shapes("logits", "segmentation")),
    "shapes-labels": ("labels", _shapes("labels", "tensor")),
    "shapes-boxes": ("boxes", _shapes("boxes", "detection")),
    "shapes-raw": ("raw", _shapes("raw", "tensor")),
    "resnet18-logits": ("classes", _resnet("logits", "classification")),
    "resnet18-probabilities": ("classes", _resnet("probabilities", "tensor")),
    "resnet18-ranking": ("ranking", _resnet("ranking", "tensor")),
    "resnet18-features": ("vectors", _resnet("features", "tensor")),
    "minilm": ("vectors", _text("minilm", "tensor")),
    "distilgpt2": ("classes", _text("distilgpt2", "classification")),
}


@dataclass(frozen=True)
class Case:
    kind: str
    """`healthy`, `borderline` or `damaged` as it is, or with a fault planted in its `outputs` or its `graph`."""
    precision: str
    what: str
    status: str
    reason: str

    @property
    def is_mistake(self) -> bool:
        return self.kind != "borderline" and self.status == ("fail" if self.kind == "healthy" else "pass")


def measure(
    seed: int, names: Sequence[str], providers: Sequence[str], precisions: Sequence[str] = MEASURED
) -> Iterator[Case]:
    cells = [(name, each) for name in providers for each in precisions_of(name) if each in precisions]
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "shapes.pt")
        if any(name.startswith("shapes") for name in names):
            shapes.train(seed, weights)
        with Host(Path(folder), models=1, revisions=1, needs_torch=True, needs_gpu=False) as host:
            for name in names:
                kind, keys = MODELS[name]
                spec = spec_from(keys | {"seed": seed, "weights": str(weights) if name.startswith("shapes") else None})
                declared = Declared(name=name, spec=spec, root=ROOT)
                with Model.open(RevisionContext(host, None, Tree(ROOT)), declared, Path(folder, name)) as model:
                    yield from _of_one_model(model, kind, cells)


def _of_one_model(model: Model, kind: str, cells: Sequence[tuple[str, str]]) -> Iterator[Case]:
    random = np.random.default_rng([model.spec.seed, *model.declared.name.encode()])
    for provider, precision in cells:
        where = f"seed {model.spec.seed}, {model.declared.name} · {provider} · {precision}"
        if (model.declared.name.partition("-")[0], provider, precision) in _NOT_HEALTHY:
            continue
        lab = CellLab(model, CellKey(model.declared.name, provider, precision))
        try:
            trial = lab.run_as_declared()
        except Failure as failure:
            print(f"{where} did not run: {failure}", file=sys.stderr)
            continue
        plainness = _plainness(kind, trial.pairs)
        state = "healthy" if plainness < 0.25 else "borderline" if plainness < 1 else "damaged"
        yield Case(state, precision, where, trial.verdict.status, trial.verdict.reason)
        if trial.verdict.status == "pass" and state == "healthy":
            for name, pairs in _with_wrong_outputs(kind, trial.pairs, random):
                verdict = judge(pairs, precision, model.spec.outputs, lab.rerun)
                yield Case("outputs", precision, f"{where}: {name}", verdict.status, verdict.reason)
            for name, wrong in _with_wrong_graphs(model, trial, random) if provider in PROVIDERS[:2] else ():
                if _plainness(kind, wrong.pairs) >= 1:
                    yield Case("graph", precision, f"{where}: {name}", wrong.verdict.status, wrong.verdict.reason)
        trial.discard()


def _plainness(kind: str, pairs: Sequence[Pair]) -> float:
    return max(PLAINNESS[kind](pair.result, pair.reference) if pair.result else np.inf for pair in pairs)


def _with_wrong_outputs(kind: str, pairs: list[Pair], random: np.random.Generator) -> Iterator[tuple[str, list[Pair]]]:
    at = int(random.integers(len(pairs)))
    stale = ("it is the previous sample's", pairs[at - 1].result)
    for name, outputs in (stale, *faults.in_outputs(kind, pairs[at].result, random)):
        if PLAINNESS[kind](outputs, pairs[at].reference) >= 1:
            yield f"in sample {at}, {name}", [*pairs[:at], replace(pairs[at], result=outputs), *pairs[at + 1 :]]


def _with_wrong_graphs(model: Model, trial: Trial, random: np.random.Generator) -> Iterator[tuple[str, Trial]]:
    for _ in range(_GRAPH_FAULTS):
        graph, file = onnx.load(trial.graph.path), model.folder / "planted.onnx"
        name = faults.in_graph(graph, random)
        onnx.save(graph, file)
        try:
            wrong = run_and_judge(model, replace(trial.graph, path=file), trial.target, trial.target.precision)
        except Failure:
            continue
        yield name, wrong
        wrong.discard()


def summary(cases: Sequence[Case]) -> str:
    def row(name: str, among: Sequence[Case]) -> list[str]:
        total, wrong = Counter(case.kind for case in among), Counter(case.kind for case in among if case.is_mistake)
        return [name, *(f"{wrong[kind]} of {total[kind]:,}" for kind in ("healthy", "outputs", "graph", "damaged"))]

    precisions = sorted({case.precision for case in cases})
    rows = [*(row(each, [case for case in cases if case.precision == each]) for each in precisions), row("All", cases)]
    headers = ["Precision", "False alarms", "Missed in outputs", "Missed in graphs", "Missed damage"]
    unsure = sum(case.status == "inconclusive" for case in cases)
    borderline = dict(Counter(case.status for case in cases if case.kind == "borderline"))
    return f"{tabulate(rows, headers, tablefmt='github')}\n\nInconclusive: {unsure}. Borderline: {borderline}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", default="0")
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--providers", default=",".join(PROVIDERS))
    parser.add_argument("--precisions", default=",".join(MEASURED))
    args, cases = parser.parse_args(), []
    for seed in args.seeds.split(","):
        for case in measure(
            int(seed), args.model or list(MODELS), args.providers.split(","), args.precisions.split(",")
        ):
            cases.append(case)
            if case.is_mistake or case.kind in ("borderline", "damaged"):
                mark = "MISTAKE " * case.is_mistake
                print(f"{mark}{case.kind}, {case.status}: {case.what}. {case.reason}", file=sys.stderr, flush=True)
    print(summary(cases))


if __name__ == "__main__":
    main()
