"""A bare ONNX file under test. Its reference is its own run on the CPU, with the runtime's graph passes off."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx_ir as ir

from parity.config.project import Declared
from parity.config.schema import InputSpec
from parity.core import names
from parity.core.arrays import Array, Arrays
from parity.core.budgets import Noise
from parity.core.failures import Failure
from parity.graph import adopt, files, walk
from parity.graph.binding import dtype_of
from parity.model.calls import Parameters
from parity.model.noise import Disturbance, disturbances, untied
from parity.model.subject import Subject
from parity.providers.base import Refused, Target
from parity.providers.ort import CpuSession
from parity.providers.run_graph import brief


class OnnxSubject(Subject):
    def __init__(self, declared: Declared, home: Path, threads: int) -> None:
        key = "reference" if declared.spec.reference else "export"
        file = declared.root / (declared.spec.reference or declared.spec.export["fp32"])
        self._file, self._sessions = file, dict[int, CpuSession]()
        try:
            model = adopt.read(file)
            self._session(threads)
        except Failure as error:
            raise Failure(declared.at(key, str(error))) from None
        except Refused as error:
            cause = brief(str(error).replace(f"Load model from {file} failed:", ""))
            raise Failure(declared.at(key, f"`{file.name}` does not load on the CPU: {cause}.")) from None
        self._dtypes = {walk.name(info): dtype_of(info) for info in walk.real_inputs(model.graph)}
        self._bytes = 4 * sum(tensor.size for tensor in walk.tensors(model.graph))
        self.parameters = Parameters(list(self._dtypes), list(self._dtypes))
        if not declared.spec.samples:
            spec = declared.spec.model_copy(update={"inputs": _complete_inputs(declared, model)})
            declared = declared.model_copy(update={"spec": spec})
        super().__init__(declared, home)

    def run(self, sample: Path, arrays: Arrays) -> dict[str, Array]:
        given = arrays if set(arrays) >= set(self._dtypes) else dict(zip(self._dtypes, arrays.values(), strict=False))
        try:
            outputs = self._session().run(
                {n: given[n].astype(dtype) for n, dtype in self._dtypes.items() if n in given}
            )
        except Refused as error:
            raise Refused(brief(str(error))) from None
        return {n: array.astype(np.float32) if array.dtype == np.float16 else array for n, array in outputs.items()}

    def _session(self, threads: int = 1) -> CpuSession:
        """One for each process, as a session's threads do not survive a fork."""
        if os.getpid() not in self._sessions:
            target = Target(provider="cpu", optimize=False, threads=threads)
            self._sessions[os.getpid()] = CpuSession(self._file, target, {})
        return self._sessions[os.getpid()]

    def modules(self) -> dict[str, str | None]:
        return {}

    def weight_bytes(self) -> int:
        return self._bytes

    def disturbed(self, noise: Noise, scratch: Path) -> Callable[[Path, Arrays], dict[str, Array]]:
        """Only the weights and the inputs take the noise. Ties are broken in the inputs."""
        if noise.ties:
            return lambda sample, arrays: self.run(sample, {name: untied(arrays[name], noise) for name in arrays})
        of_weights = Disturbance(noise)
        model, source = files.load(self._file), self._file.parent

        def noisy(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
            # What is left out are the scales of a Resize and their like, which no runtime rounds.
            is_weight = len(tensor.shape) > 1 and tensor.dtype.numpy().kind == "f"
            if not is_weight:
                return tensor
            return ir.tensor(of_weights(files.array_of(tensor, source), convolved=len(tensor.shape) > 2))

        walk.replace_tensors(model.graph, noisy)
        self._file = scratch / "model.onnx"
        files.save_for_user(model, source, self._file)

        def run(sample: Path, arrays: Arrays) -> dict[str, Array]:
            of_values = disturbances(noise, sample)[1]
            return self.run(sample, {name: of_values(array) for name, array in arrays.items()})

        return run


def _complete_inputs(declared: Declared, model: ir.Model) -> dict[str, InputSpec]:
    """Every input of the graph, with what the config leaves unsaid taken from the graph's signature."""
    infos = {walk.name(info): info for info in walk.real_inputs(model.graph)}
    given = dict(declared.spec.inputs)
    unknown = [name for name in given if name not in infos]
    unnamed = [name for name in infos if name not in given]
    if unknown and len(unknown) != len(unnamed):
        message = f"the graph has no input `{unknown[0]}`. {names.suggest(unknown[0], infos)}"
        raise Failure(declared.at(f"inputs.{unknown[0]}", message))
    given |= {name: given[other] for name, other in zip(unnamed, unknown, strict=False)}
    settled: dict[int | str, int | str] = {}
    for name, info in infos.items():
        shape = given[name].shape if name in given else None
        settled |= {own: size for own, size in zip(_shape(info), shape or [], strict=False) if isinstance(own, str)}
    inputs = {}
    for name, info in infos.items():
        spec, dtype = given.get(name, InputSpec()), dtype_of(info)
        if spec.shape is None and not spec.file and info.shape is None:
            raise Failure(declared.at("inputs", f"the graph does not say what shape `{name}` has. Give it one."))
        defaults = {
            "shape": [settled.get(size, size) for size in _shape(info)] if info.shape else None,
            "dtype": dtype.name if dtype.kind in "iub" or dtype == np.float64 else "float32",
            "range": None if spec.file else _index_range(model, name),
        }
        inputs[name] = spec.model_copy(update={k: v for k, v in defaults.items() if getattr(spec, k) is None})
    axes = {size: None for spec in inputs.values() for size in spec.shape or [] if isinstance(size, str)}
    for axis in declared.spec.dims.keys() - axes.keys():
        raise Failure(declared.at(f"dims.{axis}", f"no input has an axis named `{axis}`. {names.suggest(axis, axes)}"))
    return inputs


def _shape(info: ir.Value) -> list[int | str]:
    def label(axis: int, given: object) -> str:
        return (
            given
            if isinstance(given, str) and re.fullmatch(r"\w+", given)
            else f"{walk.name(info)}_{axis}"
            if axis
            else "batch"
        )

    sizes = [size if isinstance(size, int) else size.value for size in info.shape or ()]
    return [size if isinstance(size, int) and size > 0 else label(axis, size) for axis, size in enumerate(sizes)]


def _index_range(model: ir.Model, name: str) -> tuple[int, int] | None:
    """For token ids: the rows of the smallest table that they are looked up in."""
    tables = walk.constants(model.graph)
    lookups = [walk.names(node.inputs) for node in model.graph if node.op_type == "Gather"]
    rows = [tables[table].shape.numpy()[0] for table, index in lookups if index == name and table in tables]
    return (0, min(rows)) if rows else None
