"""The model that this worker holds, and the jobs that use it."""

import dataclasses
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from parity import arrays, names
from parity.baseline.imports import redirect_imports
from parity.cache.footprint import Recorder, measure, of_libraries
from parity.cache.store import key_of
from parity.compare.rules import unmatched
from parity.config.schema import EXPORTERS, is_onnx_file
from parity.graph.adopt import adopt
from parity.model import samples, user_code
from parity.model.inputs import Inputs
from parity.model.jobs import Build, Built, Export, Exported, Rerun
from parity.model.subject import Subject, seed_everything, with_noise
from parity.workers.wire import Failure

if TYPE_CHECKING:
    from parity.model.torch_subject import TorchSubject


@dataclasses.dataclass(frozen=True)
class Held:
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

    def sample(self, index: int) -> Path:
        return self.inputs.folder / str(index)


@dataclasses.dataclass(frozen=True)
class _Started:
    job: Build
    subject: Subject
    recorder: Recorder | None
    staged: samples.Staged


_started: list[_Started] = []
_held: list[Held] = []


def held() -> Held:
    return _held[0]


def build(job: Build) -> None:
    declared = job.declared
    user_code.enter(declared.root)
    if job.tree.stands_for:
        redirect_imports(job.tree.stands_for, job.tree.home)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(job.threads)
    recorder = Recorder(job.tree.home, job.folder.parents[1]) if job.identify and declared.spec.factory else None
    subject, live_samples = _load(job)
    staged = [] if job.given else samples.stage(subject, job.folder / "inputs", live_samples)
    seed_everything(declared.spec.seed + 2)
    example = job.given.folder / "0" if job.given else staged[0][0]
    samples.run_reference(subject, example, job.folder / "reference" / "0")
    _started.append(_Started(job, subject, recorder, staged))


def run_samples() -> Built:
    (started,) = _started
    job, subject, references = started.job, started.subject, started.job.folder / "reference"
    if inputs := job.given:
        for index in map(str, range(1, inputs.count)):
            samples.run_reference(subject, inputs.folder / index, references / index)
    else:
        inputs = samples.run_others(subject, started.staged, references)
    samples.run_reference(subject, inputs.folder / "0", job.folder / "again" / "0")

    outputs = list({name: None for index in range(inputs.count) for name in arrays.sample(references, index)})
    for pattern in unmatched(job.declared.spec.outputs, outputs):
        message = f"the rule for `{pattern}` matches none of the model's outputs. {names.suggest(pattern, outputs)}"
        if job.strict_rules:
            raise Failure(job.declared.at(f"outputs.{pattern}", message))
        subject.warnings.append(f"In `outputs`, {message}")
    first = list(arrays.sample(references, 0))
    return Built(inputs, first, sorted(subject.optional), subject.weight_bytes(), subject.warnings)


def hold(built: Built) -> str | None:
    (started,) = _started
    subject, recorder, inputs = started.subject, started.recorder, built.inputs
    used = recorder.keys() if recorder else set()
    own = used - of_libraries(used)  # Which library modules are loaded varies with the warm-up.
    _held.append(Held(subject, inputs, built.outputs, recorder, own))
    if not recorder:
        return None
    results = (arrays.sample(started.job.folder / "reference", index) for index in range(inputs.count))
    facts = (inputs.digest, inputs.axes, subject.modules(), arrays.digest_arrays(results))
    return key_of(measure(own, subject.home), held().torch.state_digest(), *facts)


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
        return TorchSubject(declared, home, lambda: model), given
    factory = user_code.find(declared, "factory", declared.spec.factory or "", home)
    seed_everything(declared.spec.seed)
    return TorchSubject(declared, home, factory), None


def export(job: Export) -> Exported:
    state = held()
    subject, declared = state.subject, state.subject.declared
    job.folder.mkdir(parents=True, exist_ok=True)
    if is_onnx_file(job.source):
        return Exported(adopt(declared.root / job.source, job.folder, subject.modules(), subject.home))
    from parity.model import export as exporters

    with tempfile.TemporaryDirectory(dir=job.folder) as scratch, exporters.tracer_warnings(subject.home) as traced:
        path = Path(scratch, "model.onnx")
        exporters.write(state.torch, job, state.inputs, state.outputs, path)
        graph = adopt(path, job.folder, subject.modules(), subject.home, exporters.WRAPPER)
    recorded = state.recorder.keys() if state.recorder and job.source in EXPORTERS else set()
    used = measure(recorded - state.identified, subject.home)
    return Exported(dataclasses.replace(graph, tracer_warnings=traced), used)


def rerun(job: Rerun) -> None:
    state = held()
    seed_everything(job.seed)
    generator = np.random.default_rng(job.seed)
    if job.noise is None:
        state.subject.use_fp64()
    else:
        state.subject.add_noise(job.noise)
    for index in range(job.count):
        given = state.inputs.sample(index)
        if job.noise is None:
            values = {n: array.astype(np.float64) if array.dtype.kind == "f" else array for n, array in given.items()}
        else:
            values = with_noise(given, job.noise, generator)
        arrays.save_arrays(job.into / str(index), state.subject.run(state.sample(index), values))
