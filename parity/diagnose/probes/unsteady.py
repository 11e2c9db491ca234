"""Finding the modules that give two results for one input: by drawing random numbers, or by keeping state."""

import pickle
import random
from typing import Any

import numpy as np
import torch

from parity.core.report import Culprit
from parity.diagnose.probes import eager
from parity.diagnose.requests import FindUnsteady
from parity.diagnose.results import Blame
from parity.model import nested
from parity.model.calls import Call
from parity.model.hooks import hooked
from parity.model.loaded import loaded

_TOLERANCE = 1e-5
_RANDOM = "It draws random numbers in eval mode, as `F.dropout` does without `training=self.training`."
_STATEFUL = "It keeps state between calls, which a graph cannot do: pass the state in and return it."


class _Search:
    """Calls each module a second time as it returns. Inner modules return first, and clear those around them."""

    def __init__(self) -> None:
        self._subject = loaded().torch
        self._open: list[tuple[Call, int]] = []
        self._repeating = False
        self.found: list[tuple[Culprit, bool]] = []

    def enter(self, _: str, arguments: Any) -> None:
        if not self._repeating:
            args, kwargs = arguments
            self._open.append((_copy(Call({str(i): arg for i, arg in enumerate(args)}, kwargs)), len(self.found)))

    def leave(self, path: str, result: Any) -> None:
        if self._repeating:
            return
        call, found_before = self._open.pop()
        if len(self.found) > found_before:
            return
        self._repeating = True
        try:
            self._repeat(path, call, [tensor.clone() for tensor in nested.tensors(result) if torch.is_tensor(tensor)])
        finally:
            self._repeating = False

    def _repeat(self, path: str, call: Call, first: list[torch.Tensor]) -> None:
        module, generators = self._subject.model.get_submodule(path), _generator_states()
        second = [tensor for tensor in nested.tensors(_copy(call).apply(module)) if torch.is_tensor(tensor)]
        if len(first) == len(second) and all(map(_same, first, second)):
            return
        is_random = generators != _generator_states()
        runs = [eager.record(module, _copy(call), self._subject.home) for _ in range(2)]
        step = next((a for a, b in zip(*runs, strict=False) if a.sketch.distance(b.sketch) > _TOLERANCE), None)
        op = step.name if step and step.kind == "op" else None
        source = (step and step.source) or self._subject.modules()[path]
        self.found.append((Culprit(module=path, op=op, source=source), is_random))


def locate(_: FindUnsteady) -> Blame:
    state, search = loaded(), _Search()
    model = state.torch.model
    # Another sample goes first, for state that only remembers the last call.
    state.subject.run(state.inputs.folder / str(state.inputs.count - 1), state.inputs.sample(state.inputs.count - 1))
    with torch.no_grad(), hooked(model, search.enter, search.leave):
        state.torch.call(state.inputs.folder / "0", state.inputs.sample(0)).apply(model)
    if not search.found:
        return Blame()
    culprits = {culprit.module: culprit for culprit, _ in search.found}
    return Blame(list(culprits.values()), _RANDOM if search.found[0][1] else _STATEFUL)


def _copy(call: Call) -> Call:
    return call.changed(lambda _, tensor: tensor.clone(), torch.is_tensor)


def _same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=_TOLERANCE, atol=0, equal_nan=True)


def _generator_states() -> bytes:
    return pickle.dumps((torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()))
