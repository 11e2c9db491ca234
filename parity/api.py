"""The Python API, for a module that already lives in the caller's process. Importing it loads nothing heavy."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from typing import Unpack

    from torch import nn

    from parity.core.report import Report


class _Options(TypedDict, total=False):
    samples: Iterable[Any]
    providers: str | Sequence[str]
    precisions: str | Sequence[str]
    export: str | os.PathLike[str] | Mapping[str, str]
    outputs: Mapping[str, Mapping[str, Any]]
    keep_fp32: str | Sequence[str]
    disabled_optimizers: str | Sequence[str]
    provider_options: Mapping[str, Mapping[str, Any]]
    opset: int
    seed: int
    timeout: float
    diagnosis_timeout: float
    memory_limit: float
    search: bool | int
    carry: Mapping[str, str] | str
    steps: int
    diagnose: bool


def check(model: nn.Module, example_inputs: Any, **options: Unpack[_Options]) -> Report:
    """Exports a copy of the model, runs it on each provider and precision, and returns the report.

    `example_inputs` is a tensor, a tuple of arguments or a dict of keyword arguments. `samples` gives more of them;
    axes whose sizes differ are exported dynamic. `diagnose=False` skips the search for a failure's cause. The other
    options mean what they do in onnx-parity.yml.
    """
    from torch import nn

    from parity import gate
    from parity.config.load import spec_from
    from parity.config.paths import check_files
    from parity.config.project import Declared
    from parity.core import names
    from parity.errors import UsageError
    from parity.model import live, nested
    from parity.report.printable import PrintableReport
    from parity.run import matrix
    from parity.run.plan import Options

    if not isinstance(model, nn.Module):
        raise UsageError(f"`model` is a {type(model).__name__}. Give a torch.nn.Module.")
    for name in options.keys() - _Options.__annotations__.keys():
        raise UsageError(f"unknown option `{name}`. {names.suggest(name, _Options.__annotations__)}")
    settings = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in options.items()}
    more = options.get("samples", ())
    samples = [example_inputs, *([more] if nested.is_tensor(more) or isinstance(more, Mapping) else more)]
    spec = spec_from({key: value for key, value in settings.items() if key not in ("samples", "diagnose")})
    declared = Declared(name=type(model).__name__, spec=spec, root=Path.cwd())
    check_files(declared)
    with tempfile.TemporaryDirectory(prefix="onnx-parity-") as folder:
        packed = Path(folder, "model.pickle")
        live.pack(model, samples, packed)
        report = matrix.run({declared.name: declared}, Options(diagnose=options.get("diagnose", True), live=packed))
    if matrix.INTERRUPTED in report.incomplete:
        raise KeyboardInterrupt
    return gate.decided(PrintableReport(**dict(report) | {"fail_on": "failure", "command": []}))


def assert_parity(model: nn.Module, example_inputs: Any, **options: Unpack[_Options]) -> Report:
    """Like `check`, but raises AssertionError, with the diagnosis, if a cell fails or nothing was compared."""
    __tracebackhide__ = True
    report = check(model, example_inputs, **options)
    if report.verdict == "fail" or not any(cell.status == "pass" for cell in report.cells):
        raise AssertionError(str(report))
    return report
