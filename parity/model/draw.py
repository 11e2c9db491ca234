"""The samples that `inputs` declares: drawn from the seed, or read from files. Imports no torch."""

import itertools
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from parity.config.project import Declared
from parity.config.schema import InputSpec
from parity.core.arrays import Array
from parity.core.failures import Failure
from parity.errors import UsageError
from parity.model import fill
from parity.model.input_files import files_of, read_input

Sizes = dict[str, int]
_FEWEST_SAMPLES = 3
_CALIBRATION_SAMPLES = (16, 128)
_CALIBRATION_ELEMENTS = 1 << 14


@dataclass(frozen=True)
class Drawn:
    arrays: dict[str, Array]
    invented: str | None = None
    """Set for sizes that the user did not ask for, which the model is free to reject: `batch=3`."""


def named_axes(inputs: Mapping[str, InputSpec]) -> dict[str, dict[int, str]]:
    return {
        name: {axis: size for axis, size in enumerate(spec.shape or []) if isinstance(size, str)}
        for name, spec in inputs.items()
    }


def declared_samples(declared: Declared) -> Iterator[Drawn]:
    if any(spec.file for spec in declared.spec.inputs.values()):
        return _from_files(declared)
    return (Drawn(_draw_all(declared, sizes, index), note) for index, (sizes, note) in enumerate(_plan(declared)))


def calibration_samples(declared: Declared) -> Iterator[dict[str, Array]]:
    """More samples of the declared sizes, where all inputs are drawn. Small ones need more to show their range."""
    if not declared.spec.inputs or any(spec.file for spec in declared.spec.inputs.values()):
        return
    elements, declared_sizes = 0, [sizes for sizes, invented in _plan(declared) if invented is None]
    for index, sizes in zip(range(_CALIBRATION_SAMPLES[1]), itertools.cycle(declared_sizes), strict=False):
        if index >= _CALIBRATION_SAMPLES[0] and elements >= _CALIBRATION_ELEMENTS:
            return
        sample = _draw_all(declared, sizes, 1_000_000 + index)
        elements += sum(array.size for array in sample.values())
        yield sample


def _sizes(declared: Declared) -> dict[str, list[int]]:
    """At least two sizes for each named axis."""
    sizes: dict[str, list[int]] = {}
    for name, axes in named_axes(declared.spec.inputs).items():
        is_image = len(declared.spec.inputs[name].shape or []) >= 4
        for axis, label in axes.items():
            default = [2, 1, 3] if axis == 0 else [64, 96] if is_image and axis > 1 else [16, 24]
            sizes.setdefault(label, list(dict.fromkeys(declared.spec.dims.get(label, default))))
    return {label: given if len(given) > 1 else [*given, max(1, 2 * given[0])] for label, given in sizes.items()}


def _plan(declared: Declared) -> list[tuple[Sizes, str | None]]:
    """The example, other values at its size, the declared sizes side by side, and then each axis varied alone."""
    sizes, dims = _sizes(declared), declared.spec.dims
    example = {label: given[0] for label, given in sizes.items()}
    plan: list[tuple[Sizes, str | None]] = [(example, None), (example, None)]
    for row in range(1, max(map(len, dims.values()), default=0)):
        plan.append((example | {label: given[min(row, len(given) - 1)] for label, given in dims.items()}, None))
    for label, given in sizes.items():
        alone = [example | {label: size} for size in (given[1:2] if label in dims else given[1:])]
        plan += [(each, f"{label}={each[label]}") for each in alone if each not in [known for known, _ in plan]]
    certain = sum(note is None for _, note in plan)
    return plan + [(example, None)] * (_FEWEST_SAMPLES - certain)


def _from_files(declared: Declared) -> Iterator[Drawn]:
    inputs = declared.spec.inputs
    try:
        files = {name: files_of(spec, declared.root) for name, spec in inputs.items() if spec.file}
    except UsageError as error:
        raise Failure(declared.at("inputs", str(error))) from None
    count = max(map(len, files.values()))
    if uneven := [name for name, found in files.items() if len(found) not in (1, count)]:
        message = f"`{uneven[0]}` has {len(files[uneven[0]])} files and another input has {count}. Give each as many."
        raise Failure(declared.at(f"inputs.{uneven[0]}.file", message))
    axes, planned = named_axes(inputs), _sizes(declared)
    first: dict[str, Array] = {}
    seen: dict[str, set[int]] = {label: set() for label in planned}
    for index in range(count if len(files) == len(inputs) else max(count, _FEWEST_SAMPLES)):
        read = {}
        for name, found in files.items():
            try:
                read[name] = read_input(name, inputs[name], found[index % len(found)])
            except UsageError as error:
                raise Failure(declared.at(f"inputs.{name}.file", str(error))) from None
        sizes = {label: given[0] for label, given in planned.items()}
        sizes |= {label: array.shape[axis] for name, array in read.items() for axis, label in axes[name].items()}
        sample = _draw_all(declared, sizes, index) | read
        first = first or {name: sample[name] for name in inputs}
        for label, size in sizes.items():
            seen[label].add(size)
        yield Drawn({name: sample[name] for name in inputs})
    for label, sizes_seen in seen.items():
        asked = [size for size in declared.spec.dims.get(label, []) if size not in sizes_seen]
        for size in asked or ([2 * max(sizes_seen)] if len(sizes_seen) == 1 else []):
            resized = {
                name: fill.tiled(
                    array, [size if axes[name].get(at) == label else own for at, own in enumerate(array.shape)]
                )
                for name, array in first.items()
            }
            yield Drawn(resized, None if asked else f"{label}={size}")


def _draw_all(declared: Declared, sizes: Sizes, index: int) -> dict[str, Array]:
    """Each input has its own stream, so that adding one leaves the others as they were."""
    drawn = {}
    for name, spec in itertools.filterfalse(lambda item: item[1].file, declared.spec.inputs.items()):
        shape = [sizes[size] if isinstance(size, str) else size for size in spec.shape or []]
        drawn[name] = fill.drawn(
            spec, shape, np.random.default_rng([declared.spec.seed, index, zlib.crc32(name.encode())])
        )
    return drawn
