"""Exporting the model that made the reference, by either of PyTorch's exporters or by the user's own function."""

import contextlib
import functools
import inspect
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn
from torch.jit._trace import TracerWarning as TorchTracerWarning

from parity.config.schema import EXPORTERS
from parity.core.failures import Failure, rejection
from parity.core.inputs import Inputs
from parity.core.precisions import PRECISIONS
from parity.core.sources import best_source, describe, one_line
from parity.graph.adopt import Naming
from parity.graph.binding import match_outputs
from parity.graph.info import TracerWarning
from parity.model import autocast, cuda, nested, user_code
from parity.model.calls import Call
from parity.model.requests import Export
from parity.model.subject import seed_everything
from parity.model.torch_subject import TorchSubject, output_leaves

WRAPPER = "parity_wrapped"
_FIXED_AXIS = re.compile("inferred a static shape|specialized it to be a constant")


class Flat(nn.Module):
    """The model with tensors in and tensors out, which is all that an ONNX graph can have."""

    def __init__(
        self, model: nn.Module, call: Call, outputs: Sequence[str], on_return: Callable[[Sequence[str]], None]
    ) -> None:
        super().__init__()
        self.add_module(WRAPPER, model)
        self.training = False
        self._inputs = [leaf.name for leaf in call.leaves() if nested.is_tensor(leaf.value)]
        self._call, self._outputs, self._on_return = call, outputs, on_return

    def forward(self, tensors: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        """Not `*tensors`: torch 2.9 cannot write its shape guards for that."""
        given = dict(zip(self._inputs, tensors, strict=True))
        found = output_leaves(self._call.changed(lambda name, _: given[name]).apply(getattr(self, WRAPPER)))
        names = self._outputs if all(name in found for name in self._outputs) else list(found)
        self._on_return(names)
        return tuple(_as_tensor(found[name].value) for name in names)


def _as_tensor(value: Any) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value
    if nested.is_tensor(value):
        return torch.from_numpy(value)
    if isinstance(value, bool | torch.SymBool):
        return torch.scalar_tensor(value, dtype=torch.bool)
    return torch.scalar_tensor(value, dtype=torch.int64 if isinstance(value, int | torch.SymInt) else torch.float32)


def write(subject: TorchSubject, job: Export, inputs: Inputs, outputs: Sequence[str], path: Path) -> Naming | None:
    """Changes the model as the precision needs, so it belongs in a copy of the model's worker."""
    seed_everything(subject.declared.spec.seed + 4)
    call = subject.call(inputs.folder / "0", inputs.sample(0))
    row, naming = PRECISIONS[job.precision], None
    if row.torch_dtype:
        dtype = getattr(torch, row.torch_dtype)
        subject.model.to(dtype)
        call = call.changed(lambda _, tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)
    if job.cuda == "real":
        cuda.start()
    elif job.cuda == "redirected":
        cuda.redirect()
    try:
        with contextlib.ExitStack() as stack:
            if job.on_gpu:
                cuda.move_to_gpu(subject.model)
                call = call.changed(lambda _, tensor: tensor.cuda())
            if row.autocast:
                stack.enter_context(autocast.applied(subject.model, job.keep_fp32, "cuda" if job.on_gpu else "cpu"))
            if job.source in EXPORTERS:
                naming = _with_torch(subject, call, inputs, outputs, path, job)
            else:
                _with_function(subject, call, job.key, job.source, path)
    except Failure:
        raise
    except (Exception, SystemExit) as error:
        message = f"The export with `{job.source}` failed: {describe(error, subject.home)}."
        raise rejection(message.replace(f"{WRAPPER}.", ""), error) from error
    if not path.is_file():
        raise Failure(subject.declared.at(job.key, f"`{job.source}` wrote no file at the path that it was given."))
    if row.autocast:
        _check_types(path)
    return naming


def _check_types(path: Path) -> None:
    try:
        onnx.shape_inference.infer_shapes(onnx.load(path, load_external_data=False), check_type=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        cause = one_line(str(error)).replace(f"/{WRAPPER}", "")
        raise rejection(f"Under autocast the exporter wrote a graph with mixed types: {cause}.", error) from None


def _with_torch(
    subject: TorchSubject, call: Call, inputs: Inputs, outputs: Sequence[str], path: Path, job: Export
) -> Naming:
    given = {leaf.name: leaf.value for leaf in call.leaves() if nested.is_tensor(leaf.value)}
    placeholders = {f"parity_input_{index}": name for index, name in enumerate(given)}
    returned = [outputs]  # A model may return other outputs while it is exported.
    module = Flat(subject.model, call, outputs, lambda names: returned.append(names))
    axes = {placeholder: inputs.axes.get(name, {}) for placeholder, name in placeholders.items()}
    _export(module, subject, call, (tuple(given.values()),), axes, path, job)
    names = returned[-1]
    if not set(names) <= set(outputs) or any(map(str.isdigit, names)):
        names = list(match_outputs(names, outputs, subject.optional).values())
    return Naming(
        WRAPPER, placeholders, [f"output_{name}" if name.isdigit() or name in given else name for name in names]
    )


def _export(
    module: nn.Module,
    subject: TorchSubject,
    call: Call,
    example: tuple[Any, ...],
    axes: Mapping[str, Mapping[int, str]],
    path: Path,
    job: Export,
) -> None:
    options: dict[str, Any] = {"input_names": list(axes), "opset_version": job.opset}
    if job.source == "dynamo":
        export = functools.partial(torch.onnx.export, module, example, str(path), dynamo=True, verbose=False, **options)
        try:
            export(dynamic_shapes=_dynamic_shapes(axes, lambda name: name), optimize=job.optimize)
        except torch.onnx.OnnxExporterError as error:
            if not _FIXED_AXIS.search(str(error)):
                raise
            # The model fixes an axis that is declared dynamic. A graph, unlike this error, can show where.
            export(dynamic_shapes=_dynamic_shapes(axes, lambda _: torch.export.Dim.AUTO), optimize=job.optimize)
        return
    if isinstance(subject.model, torch.jit.ScriptModule):  # The tracer cannot enter one.
        module, example = subject.model, _positional(subject, call)
    # Without `verbose`, this exporter drops each node's source line.
    options |= {"dynamic_axes": axes, "do_constant_folding": job.optimize, "verbose": True}
    torch.onnx.export(module, example, str(path), dynamo=False, **options)


def _dynamic_shapes(axes: Mapping[str, Mapping[int, str]], dim: Callable[[str], object]) -> Any:
    each_input = tuple({axis: dim(name) for axis, name in named.items()} or None for named in axes.values())
    return (each_input,) if any(each_input) else None


def _with_function(subject: TorchSubject, call: Call, key: str, target: str, path: Path) -> None:
    export = torch.onnx.export

    @functools.wraps(export)
    def keeping_source_lines(*args: Any, **options: Any) -> Any:
        return export(*args, **(options | {"verbose": True} if options.get("dynamo") is False else options))

    torch.onnx.export = keeping_source_lines
    user_code.find(subject.declared, key, target, subject.home)(subject.model, _positional(subject, call), path)


def _positional(subject: TorchSubject, call: Call) -> tuple[Any, ...]:
    """Keyword arguments in their places, with defaults in the gaps."""
    if not call.kwargs:
        return tuple(call.args.values())
    parameters = inspect.signature(subject.model.forward).parameters
    names = list(subject.parameters.positional)
    names = names[: max((index + 1 for index, name in enumerate(names) if name in call.kwargs), default=0)]
    rest = [value for name, value in call.kwargs.items() if name not in names]
    return (*(call.kwargs.get(name, parameters[name].default) for name in names), *rest)


@contextlib.contextmanager
def tracer_warnings(home: Path) -> Iterator[list[TracerWarning]]:
    """The list is filled when the block ends."""
    found: list[TracerWarning] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TorchTracerWarning)
        yield found
    for warning in caught:
        source = best_source([(warning.filename, warning.lineno)], home)
        if issubclass(warning.category, TorchTracerWarning) and source:
            entry = TracerWarning(source, one_line(str(warning.message).split(". ")[0]))
            found += [entry] * (entry not in found)
