"""The model that this worker holds, and the jobs that use it."""

import contextlib
import dataclasses
import itertools
import math
import os
import re
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from parity.baseline.imports import redirect_imports
from parity.cache.footprint import Footprint, Recorder, measure, of_libraries
from parity.cache.store import key_of
from parity.config.limits import MAX_SAMPLES
from parity.config.output_rules import unmatched
from parity.config.schema import EXPORTERS, is_onnx_file
from parity.core import arrays, names
from parity.core.failures import Failure, NeedsGpu
from parity.core.inputs import Inputs
from parity.graph.adopt import adopt
from parity.model import loop, samples, user_code
from parity.model.requests import (
    AdoptSamples,
    Advance,
    Build,
    BuildOnGpu,
    BuiltModel,
    Export,
    ExportResult,
    Rerun,
    RunSamples,
)
from parity.model.subject import Subject, seed_everything

if TYPE_CHECKING:
    from parity.model.torch_subject import TorchSubject

_NO_PART_IN_AN_EXPORT = {
    *("providers", "provider_options", "precisions", "outputs", "keep_fp32", "disabled_optimizers", "overrides"),
    *("timeout", "diagnosis_timeout", "memory_limit", "pictures", "search", "metric", "limits", "paths"),
}
"""Every other key is in the export's cache key, and so is any that is added."""
_MOST_NICE = 12
_ABOUT_CUDA = re.compile(r"\b(CUDA|NVIDIA|GPUs?)\b|\bcuda\b(?![-_])")


@dataclasses.dataclass(frozen=True)
class LoadedModel:
    subject: Subject
    inputs: Inputs
    outputs: list[str]
    recorder: Recorder | None
    identified: set[str]
    """The part of the footprint that the model's identity covers. A cached export is checked against the rest."""

    @property
    def torch(self) -> "TorchSubject":
        from parity.model.torch_subject import TorchSubject

        assert isinstance(self.subject, TorchSubject)
        return self.subject

    def later_footprint(self) -> Footprint:
        """What this copy of the worker has depended on that the model's identity does not cover."""
        return measure(self.recorder.keys() - self.identified, self.subject.home) if self.recorder else {}


@dataclasses.dataclass(frozen=True)
class _Started:
    job: Build
    subject: Subject
    recorder: Recorder | None
    staged: samples.Staged


_started: list[_Started] = []
_loaded: list[LoadedModel] = []


def loaded() -> LoadedModel:
    return _loaded[0]


@contextlib.contextmanager
def _noticing_cuda() -> Iterator[None]:
    """Tells a failure of the user's code for want of CUDA from its other failures."""
    try:
        yield
    except Failure as failure:
        cause = failure.__cause__
        frames = traceback.extract_tb(cause.__traceback__)[-1:] if cause else []
        if any(_ABOUT_CUDA.search(f"{cause} {frame.line}") or "/torch/cuda/" in frame.filename for frame in frames):
            raise NeedsGpu(str(failure)) from cause
        raise


def _enter(job: Build) -> None:
    user_code.enter(job.declared.root)
    if job.tree.stands_for:
        redirect_imports(job.tree.stands_for, job.tree.home)
    if job.cuda == "redirected":
        from parity.model import cuda

        cuda.redirect()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(job.threads)


@_noticing_cuda()
def build_on_gpu(job: BuildOnGpu) -> None:
    from parity.model import live
    from parity.model.torch_subject import call_factory

    declared, home = job.build.declared, job.build.tree.home
    _enter(job.build)
    model = call_factory(declared, home, _factory(job.build))
    seed_everything(declared.spec.seed + 1)
    given = samples.from_function(declared, "samples", home) if declared.spec.samples and not job.build.given else ()
    live.pack(model, list(itertools.islice(given, MAX_SAMPLES + 1)), job.into)


@_noticing_cuda()
def build(job: Build) -> None:
    declared = job.declared
    _enter(job)
    recorder = Recorder(job.tree.home, job.folder.parents[1]) if job.identify and declared.spec.factory else None
    subject, live_samples = _load(job)
    staged = [] if job.given else samples.stage(subject, job.folder / "inputs", live_samples)
    seed_everything(declared.spec.seed + 2)
    example = job.given.folder / "0" if job.given else staged[0][0]
    samples.run_reference(subject, example, job.folder / "reference" / "0")
    _started.append(_Started(job, subject, recorder, staged))


@_noticing_cuda()
def run_samples(_: RunSamples) -> BuiltModel:
    (started,) = _started
    job, subject, references = started.job, started.subject, started.job.folder / "reference"
    inputs = samples.run_others(subject, started.staged, references)
    samples.run_reference(subject, inputs.folder / "0", job.folder / "again" / "0")

    inputs, loops = samples.with_loops(subject, inputs) if job.declared.spec.carry else (inputs, [])
    outputs = list({name: None for index in range(inputs.count) for name in arrays.sample(references, index)})
    for pattern in unmatched(job.declared.spec.outputs, outputs):
        message = f"the rule for `{pattern}` matches none of the model's outputs. {names.suggest(pattern, outputs)}"
        if job.strict_rules:
            raise Failure(job.declared.at(f"outputs.{pattern}", message))
        subject.warnings.append(f"In `outputs`, {message}")
    for pattern, rule in job.declared.spec.outputs.items():
        if job.strict_rules and rule.mask and rule.mask not in inputs.names:
            message = f"the model has no input `{rule.mask}`. {names.suggest(rule.mask, inputs.names)}"
            raise Failure(job.declared.at(f"outputs.{pattern}.mask", message))
    for override in job.declared.spec.overrides:
        # One that selects models by a glob may be meant for another model's outputs.
        if all(each.startswith(f"{job.declared.name}/") for each in override.select):
            subject.warnings += [
                f"In `overrides`, the rule for `{pattern}` matches no output. {names.suggest(pattern, outputs)}"
                for pattern in unmatched(override.outputs, outputs)
            ]
    first = list(arrays.sample(references, 0))
    return BuiltModel(
        inputs,
        first,
        sorted(subject.optional),
        subject.weight_bytes(),
        subject.warnings,
        subject.declared.spec.inputs,
        loops,
    )


def adopt_samples(job: AdoptSamples) -> str | None:
    built = job.built
    (started,) = _started
    subject, recorder, inputs = started.subject, started.recorder, built.inputs
    used = recorder.keys() if recorder else set()
    own = used - of_libraries(used)  # Which library modules are loaded varies with the warm-up.
    _loaded.append(LoadedModel(subject, inputs, built.outputs, recorder, own))
    if not recorder:
        return None
    from parity.model.contents import digest_contents

    if (contents := digest_contents(loaded().torch.model)) is None:
        return None
    declaration = started.job.declared.spec.model_dump(exclude=_NO_PART_IN_AN_EXPORT)
    results = (arrays.sample(started.job.folder / "reference", index) for index in range(inputs.count))
    facts = (inputs.digest, inputs.axes, subject.modules(), arrays.digest_arrays(results))
    return key_of(measure(own, subject.home), declaration, contents, *facts)


def _load(job: Build) -> tuple[Subject, list[Any] | None]:
    declared, home = job.declared, job.tree.home
    seed_everything(declared.spec.seed)
    if not (job.live or declared.spec.factory):
        from parity.model.onnx_subject import OnnxSubject

        return OnnxSubject(declared, home, job.threads), None
    from parity.model import live
    from parity.model.torch_subject import TorchSubject

    if job.live:
        model, given = live.unpack(job.live)
        return TorchSubject(declared, home, lambda **_: model), given or None
    return TorchSubject(declared, home, _factory(job)), None


def _factory(job: Build) -> Callable[..., Any]:
    """Seeded before its module is imported, and again for the call."""
    seed_everything(job.declared.spec.seed)
    factory = user_code.find(job.declared, "factory", job.declared.spec.factory or "", job.tree.home)
    seed_everything(job.declared.spec.seed)
    return factory


@_noticing_cuda()
def export(job: Export) -> ExportResult:
    state = loaded()
    subject, declared = state.subject, state.subject.declared
    job.folder.mkdir(parents=True, exist_ok=True)
    if is_onnx_file(job.source):
        return ExportResult(adopt(declared.root / job.source, job.folder, subject.modules(), subject.home))
    from parity.model import export as exporters

    # The largest model decides when the run ends, so the others' exports give way to it.
    os.nice(max(0, round(_MOST_NICE - 3 * math.log2(1 + len(subject.modules()) / 64))))

    with tempfile.TemporaryDirectory(dir=job.folder) as scratch, exporters.tracer_warnings(subject.home) as traced:
        path = Path(scratch, "model.onnx")
        naming = exporters.write(state.torch, job, state.inputs, state.outputs, path)
        graph = adopt(path, job.folder, subject.modules(), subject.home, naming)
    used = state.later_footprint() if job.source in EXPORTERS else {}
    return ExportResult(dataclasses.replace(graph, tracer_warnings=traced), used)


def rerun(job: Rerun) -> None:
    subject = loaded().subject
    with tempfile.TemporaryDirectory(dir=job.inputs.folder.parent) as scratch:
        run = subject.disturbed(job.noise, Path(scratch))
        if job.inputs.is_loop:
            loop.rerun(subject, job.inputs, run, job.into)
        else:
            arrays.save_arrays(
                job.into / str(job.sample), run(job.inputs.folder / str(job.sample), job.inputs.sample(job.sample))
            )


def advance(job: Advance) -> None:
    given, outputs = (
        {name: np.array(array) for name, array in arrays.StoredArrays(each).items()}
        for each in (job.inputs, job.outputs)
    )
    sample, truth = job.loop.folder / str(job.step), job.loop.reference(job.step)
    following, with_choices = loop.advance(loaded().subject, sample, given, outputs, truth)
    arrays.save_arrays(job.following, following)
    arrays.save_arrays(job.outputs, with_choices)
