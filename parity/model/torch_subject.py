"""A PyTorch model under test: building it, and running it as the reference."""

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.weak import WeakIdKeyDictionary

from parity.config.project import Declared
from parity.config.schema import is_onnx_file
from parity.core.arrays import Array, Arrays
from parity.core.budgets import Noise
from parity.core.failures import Failure
from parity.core.sources import best_source, describe, is_users, stack
from parity.errors import UsageError
from parity.model import nested, norms, torch_noise
from parity.model.calls import Call, Parameters, to_array
from parity.model.noise import Disturbance, disturbances
from parity.model.subject import Subject
from parity.model.ties import OtherTies
from parity.model.weights import load_weights

_HALVES = (torch.float16, torch.bfloat16)


class TorchSubject(Subject):
    def __init__(self, declared: Declared, home: Path, factory: Callable[..., Any]) -> None:
        super().__init__(declared, home)
        self._made_at: Any = WeakIdKeyDictionary()
        with self._noting_where_modules_are_made():
            self.model = model = call_factory(declared, home, factory)
        if any(tensor.dtype in _HALVES for tensor in model.parameters()):
            self.warnings.append("The model has half-precision weights; the reference computes with them in fp32.")
            model.float()
        self._mismatch = self._load_weights()
        self._evaluate()
        self.parameters = Parameters.of(model.forward)
        # A file that was exported beforehand holds the statistics as they are.
        self._may_calibrate = not declared.spec.weights and not any(
            is_onnx_file(each) for _, each in declared.spec.all_sources
        )

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(np.array(array))

    def run(self, sample: Path, arrays: Arrays) -> dict[str, Array]:
        return self.outputs(self.call(sample, arrays))

    def outputs(self, call: Call) -> dict[str, Array]:
        with torch.no_grad():
            leaves = output_leaves(call.apply(self.model))
        self.optional.update(n for n, leaf in leaves.items() if leaf.in_object or not nested.is_tensor(leaf.value))
        return {name: to_array(leaf.value) for name, leaf in leaves.items()}

    def reference(self, sample: Path) -> dict[str, Array]:
        """Runs again if the pass made layers: they start in training mode, and without their weights."""
        before = self._structure()
        calibrating, self._may_calibrate = self._may_calibrate, False
        try:
            with norms.calibrating(self.model, self.warnings) if calibrating else contextlib.nullcontext():
                outputs = super().reference(sample)
        except Exception:
            self._require_weights()
            raise
        if self._structure() == before:
            self._require_weights()
            return outputs
        self._mismatch = self._load_weights()
        self._require_weights()
        self._evaluate()
        return super().reference(sample)

    def modules(self) -> dict[str, str | None]:
        return {path: self._source(module) for path, module in self.model.named_modules(remove_duplicate=False)}

    def weight_bytes(self) -> int:
        return sum(tensor.nbytes for _, tensor in self._tensors())

    def disturbed(self, noise: Noise, scratch: Path) -> Callable[[Path, Arrays], dict[str, Array]]:
        rounds_all = not (noise.integer or noise.ties)
        of_weights = Disturbance(noise)
        for tensor in {tensor.data_ptr(): tensor for _, tensor in self._tensors()}.values() if rounds_all else ():
            tensor.data = torch_noise.disturbed(tensor.data, of_weights)

        def run(sample: Path, arrays: Arrays) -> dict[str, Array]:
            of_weights, of_values = disturbances(noise, sample)
            call = self.call(sample, {name: of_values(arrays[name]) for name in arrays} if rounds_all else arrays)
            rounding = torch_noise.Rounding(of_weights, of_values, integer=noise.integer)
            with OtherTies(noise.level) if noise.ties else rounding:
                return self.outputs(call)

        return run

    def _tensors(self) -> Iterator[tuple[str, torch.Tensor]]:
        loose = (
            (f"{path}.{key}", value)
            for path, module in self.model.named_modules()
            for key, value in vars(module).items()
            if isinstance(value, torch.Tensor)
        )
        everything = itertools.chain(self.model.named_parameters(), self.model.named_buffers(), loose)
        return ((n, t) for n, t in everything if not (nn.parameter.is_lazy(t) or t.is_meta or t.is_sparse))

    def _structure(self) -> list[object]:
        modules = [(path, type(module), module.training) for path, module in self.model.named_modules()]
        return [*modules, *(name for name, _ in self.model.named_parameters())]

    def _evaluate(self) -> None:
        with contextlib.suppress(NotImplementedError):  # A module from torch.export has no modes.
            self.model.eval()

    def _load_weights(self) -> str | None:
        try:
            name = self.declared.spec.weights
            return load_weights(self.model, name, self.declared.root) if name else None
        except UsageError as error:
            raise Failure(self.declared.at("weights", str(error))) from None

    def _require_weights(self) -> None:
        if self._mismatch:
            raise Failure(self.declared.at("weights", self._mismatch))

    @contextlib.contextmanager
    def _noting_where_modules_are_made(self) -> Iterator[None]:
        def note(_: nn.Module, __: str, child: nn.Module | None) -> None:
            if child is not None and child not in self._made_at:
                self._made_at[child] = best_source((frame for frame in stack() if is_users(frame[0])), self.home)

        with nn.modules.module.register_module_module_registration_hook(note):
            yield

    def _source(self, module: nn.Module) -> str | None:
        """Its `forward` where that is not PyTorch's own, else the line that put it into the model."""
        code = getattr(inspect.unwrap(type(module).forward), "__code__", None) if _has_python(module) else None
        own = best_source([(code.co_filename, code.co_firstlineno)], self.home) if code else None
        return own or self._made_at.get(module)


def call_factory(declared: Declared, home: Path, factory: Callable[..., Any]) -> nn.Module:
    try:
        model = factory(**declared.spec.kwargs)
    except (Exception, SystemExit) as error:
        raise Failure(declared.at("factory", f"the factory raised {describe(error, home)}.")) from error
    if not isinstance(model, nn.Module):
        message = f"the factory returned a {type(model).__name__}. It must return a torch.nn.Module."
        raise Failure(declared.at("factory", message))
    return model


def output_leaves(result: Any) -> dict[str, nested.Leaf]:
    return {leaf.name or "output": leaf for leaf in nested.leaves(result)}


def _has_python(module: nn.Module) -> bool:
    return not isinstance(module, torch.jit.ScriptModule)
