"""A bare ONNX file under test. Its reference is its own run on the CPU, with the runtime's graph passes off."""

import os
import re
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, ValueInfoProto, numpy_helper

from parity.config.project import Declared
from parity.config.schema import InputSpec
from parity.core import names
from parity.core.arrays import Array, Arrays, StoredArrays
from parity.core.budgets import Noise
from parity.core.failures import Failure
from parity.graph import adopt, files, walk
from parity.graph.binding import dtype_of
from parity.model.calls import Parameters
from parity.model.noise import disturbances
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
        self._dtypes = {info.name: dtype_of(info) for info in walk.real_inputs(model.graph)}
        self._bytes = 4 * sum(files.element_count(tensor) for _, tensor in walk.all_tensors(model.graph))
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

    def disturbed(self, sample: Path, noise: Noise) -> dict[str, Array]:
        """Only the weights and the inputs take the noise."""
        of_weights, of_values = disturbances(noise, sample)
        model = onnx.load(self._file)
        for _, tensor in walk.all_tensors(model.graph):
            # What is left out are the scales of a Resize and their like, which no runtime rounds.
            if len(tensor.dims) > 1:
                tensor.CopyFrom(numpy_helper.from_array(of_weights(numpy_helper.to_array(tensor)), tensor.name))
        with tempfile.TemporaryDirectory(dir=sample.parents[1]) as folder:
            self._file = Path(folder, "model.onnx")
            onnx.save(model, self._file, save_as_external_data=True)
            return self.run(sample, {name: of_values(array) for name, array in StoredArrays(sample).items()})


def _complete_inputs(declared: Declared, model: ModelProto) -> dict[str, InputSpec]:
    """Every input of the graph, with what the config leaves unsaid taken from the graph's signature."""
    infos = {info.name: info for info in walk.real_inputs(model.graph)}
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
        if spec.shape is None and not spec.file and not info.type.tensor_type.HasField("shape"):
            raise Failure(declared.at("inputs", f"the graph does not say what shape `{name}` has. Give it one."))
        defaults = {
            "shape": [settled.get(size, size) for size in _shape(info)] if info.type.tensor_type.shape.dim else None,
            "dtype": dtype.name if dtype.kind in "iub" or dtype == np.float64 else "float32",
            "range": None if spec.file else _index_range(model, name),
        }
        inputs[name] = spec.model_copy(update={k: v for k, v in defaults.items() if getattr(spec, k) is None})
    axes = {size: None for spec in inputs.values() for size in spec.shape or [] if isinstance(size, str)}
    for axis in declared.spec.dims.keys() - axes.keys():
        raise Failure(declared.at(f"dims.{axis}", f"no input has an axis named `{axis}`. {names.suggest(axis, axes)}"))
    return inputs


def _shape(info: ValueInfoProto) -> list[int | str]:
    def label(axis: int, given: str) -> str:
        return given if re.fullmatch(r"\w+", given) else f"{info.name}_{axis}" if axis else "batch"

    dims = info.type.tensor_type.shape.dim
    return [dim.dim_value if dim.dim_value > 0 else label(axis, dim.dim_param) for axis, dim in enumerate(dims)]


def _index_range(model: ModelProto, name: str) -> tuple[int, int] | None:
    """For token ids: the rows of the smallest table that they are looked up in."""
    tables = walk.constants(model.graph)
    lookups = [node for node in model.graph.node if node.op_type == "Gather" and node.input[1] == name]
    rows = [tables[node.input[0]].dims[0] for node in lookups if node.input[0] in tables]
    return (0, min(rows)) if rows else None
