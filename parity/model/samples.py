"""Gathering a model's samples on disk, and running the reference on each."""

import gc
import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from parity.config.limits import MAX_SAMPLES, MAX_TENSOR_BYTES
from parity.config.project import Declared
from parity.core.arrays import StoredArrays, digest_arrays, save_arrays
from parity.core.failures import Failure
from parity.core.inputs import Inputs
from parity.core.precisions import any_calibrated
from parity.core.sources import describe
from parity.model import draw, fill, loop, nested, user_code
from parity.model.calls import Call, layout_bytes, load_call, save_call
from parity.model.subject import Subject, seed_everything

_MOST_LOOPS, _MOST_STEPS = 4, 512
Staged = list[tuple[Path, str | None]]
"""Each sample's folder, and for one that the user did not ask for, what is new about it."""


def stage(subject: Subject, folder: Path, live: Iterable[Any] | None) -> Staged:
    """Writes every sample before the model runs, so that its use of random numbers cannot change them."""
    declared, parameters = subject.declared, subject.parameters
    seed_everything(declared.spec.seed + 1)
    if live is None and not declared.spec.samples:
        calls = ((parameters.call_with_named(each.arrays), each.invented) for each in draw.declared_samples(declared))
    else:
        calls = (
            (parameters.call_with(each), None) for each in live or from_function(declared, "samples", subject.home)
        )
    return _stage(subject, calls, folder)


def run_others(subject: Subject, staged: Staged, references: Path) -> Inputs:
    """Runs the samples after the first, and numbers those that the model takes."""
    spec, folder = subject.declared.spec, staged[0][0].parent
    count, rejected = 1, []
    for sample, invented in staged[1:]:
        try:
            run_reference(subject, sample, references / str(count))
        except Failure:
            if invented is None:
                raise
            rejected.append(invented)
            shutil.rmtree(sample)
        else:
            sample.rename(folder / str(count))
            count += 1
    if rejected:
        subject.warnings.append(f"Not checked, as the model itself rejects it: {', '.join(rejected)}.")
    total = count
    for call in _calibration(subject) if any_calibrated(spec.precisions) else ():
        save_call(folder / str(total), call)
        total += 1
    return _described(folder, count, total, draw.named_axes(spec.inputs))


def with_loops(subject: Subject, inputs: Inputs) -> tuple[Inputs, list[Inputs]]:
    """Runs a loop from each of the first samples. An axis that grows in one is dynamic."""
    spec, loops = subject.declared.spec, []
    for index in range(min(inputs.count, _MOST_LOOPS, max(1, _MOST_STEPS // spec.steps))):
        folder = inputs.folder.with_name("loops") / str(index)
        loop.unroll(subject, inputs.folder / str(index), folder)
        loops.append(inputs.other(folder, spec.steps))
    every = [each.folder / str(index) for each in (inputs, *loops) for index in range(each.count)]
    named = draw.named_axes(spec.inputs)
    axes = {name: axes | named.get(name, {}) for name, axes in _varying_axes(every).items()}
    return replace(inputs, axes=axes), [replace(each, axes=axes, is_loop=True) for each in loops]


def run_reference(subject: Subject, sample: Path, into: Path) -> None:
    declared = subject.declared
    try:
        outputs = subject.reference(sample)
    except Failure:
        raise
    except (Exception, SystemExit) as error:
        given = ", ".join(f"{name}: {array.dtype}{list(array.shape)}" for name, array in StoredArrays(sample).items())
        key = "samples" if declared.spec.samples else "inputs"
        lone = f".{next(iter(declared.spec.inputs))}.shape" if len(declared.spec.inputs) == 1 else ""
        message = f"the model cannot run sample {into.name} ({given}): {describe(error, subject.home)}."
        if not isinstance(error, KeyError | NameError | ImportError | OSError):
            message += f" Check that the shapes and types in `{key}` fit it."
        raise Failure(declared.at(key + lone, message)) from error
    if not outputs:
        raise Failure(declared.at("factory", "the model returns no tensor, so there is nothing to compare."))
    _check_sizes(subject, outputs)
    save_arrays(into, outputs)
    gc.collect(1)  # Workers collect seldom, and a model's reference cycles may hold large tensors.


def _stage(subject: Subject, calls: Iterable[tuple[Call, str | None]], folder: Path) -> Staged:
    declared, staged = subject.declared, []
    for index, (call, invented) in enumerate(calls):
        if index == MAX_SAMPLES:
            raise Failure(declared.at("samples", f"there are more than {MAX_SAMPLES:,} samples. Give fewer."))
        sample = folder / str(index)
        _check_sizes(subject, {leaf.name: leaf.value for leaf in call.leaves()})
        save_call(sample, call)
        staged.append((sample, invented))
        names, first = list(StoredArrays(sample)), list(StoredArrays(staged[0][0]))
        if set(names) != set(first):
            message = f"sample {index} has the inputs {names}, and sample 0 has {first}. One graph cannot take both."
            raise Failure(declared.at("samples", message))
    if not staged:
        raise Failure(declared.at("samples", "the function gave no sample. Return or yield at least one."))
    if len(staged) == 1:
        only = staged[0][0]
        if other := fill.nearby(StoredArrays(only), declared.spec.seed):
            save_call(folder / "1", load_call(only).filled(other))
            staged.append((folder / "1", "other values near the only sample"))
        else:
            subject.warnings.append("Only the export example was checked. Give more samples.")
    return staged


def from_function(declared: Declared, key: str, home: Path) -> Iterator[Any]:
    function = user_code.find(declared, key, getattr(declared.spec, key), home)
    try:
        given = function()
        yield from [given] if nested.is_tensor(given) or isinstance(given, Mapping) else given
    except (Exception, SystemExit) as error:
        raise Failure(declared.at(key, f"`{key}` raised {describe(error, home)}.")) from error


def _calibration(subject: Subject) -> Iterator[Call]:
    seed_everything(subject.declared.spec.seed + 3)
    if subject.declared.spec.calibration:
        samples = from_function(subject.declared, "calibration", subject.home)
        return (subject.parameters.call_with(sample) for sample, _ in zip(samples, range(MAX_SAMPLES), strict=False))
    return map(subject.parameters.call_with_named, draw.calibration_samples(subject.declared))


def _check_sizes(subject: Subject, tensors: Mapping[str, Any]) -> None:
    for name, tensor in tensors.items():
        if getattr(tensor, "nbytes", 0) > MAX_TENSOR_BYTES:
            message = f"`{name}` is larger than the limit of {MAX_TENSOR_BYTES >> 30} GiB. Use smaller inputs."
            raise Failure(subject.declared.at("", message))


def _described(folder: Path, count: int, total: int, named: Mapping[str, dict[int, str]]) -> Inputs:
    samples = [folder / str(index) for index in range(total)]
    digest = hashlib.sha256(digest_arrays(map(StoredArrays, samples)).encode())
    digest.update(f"{count}".encode())
    for sample in samples:
        digest.update(layout_bytes(sample))
    names = list(StoredArrays(samples[0]))
    constants = [leaf.name for leaf in load_call(samples[0]).leaves()]
    axes = {name: axes | named.get(name, {}) for name, axes in _varying_axes(samples).items()}
    return Inputs(folder, count, names, constants, axes, digest.hexdigest(), total - count)


def _varying_axes(samples: list[Path]) -> dict[str, dict[int, str]]:
    """Axes whose sizes go together in every sample share a name."""
    shapes = defaultdict(list)
    for sample in samples:
        for name, array in StoredArrays(sample).items():
            shapes[name].append(array.shape)
    labels: dict[tuple[int, ...], str] = {}
    axes: dict[str, dict[int, str]] = {name: {} for name in shapes}
    for name, seen in shapes.items():
        for axis, sizes in enumerate(zip(*(shape for shape in seen if len(shape) == len(seen[0])), strict=True)):
            if len(set(sizes)) > 1:
                axes[name][axis] = labels.setdefault(sizes, f"{name.replace('.', '_')}_axis_{axis}")
    return axes
