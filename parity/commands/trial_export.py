"""Finds the exporter that works for a new model, by checking it on the CPU in fp32."""

import os

from parity.cache import store
from parity.commands.measuring import require_extra, stopping_once_on_a_signal
from parity.config.project import Declared
from parity.core.report import Cell
from parity.errors import MachineError
from parity.providers import installed
from parity.report.escape import log_text

_BEST_FIRST = ("pass", "inconclusive", "fail")


def working_exporter(declared: Declared) -> str | None:
    """None for the default. Says what it found; a model that fails is left for `check` to explain."""
    try:
        require_extra()
        installed.require("torch")
    except MachineError as error:
        print(f"The export was not tried. {error}")
        return None
    cells = {"dynamo": _check(declared, "dynamo")}
    if cells["dynamo"].status not in _BEST_FIRST[:2]:
        cells["torchscript"] = _check(declared, "torchscript")
    ranked = (name for status in _BEST_FIRST for name, cell in cells.items() if cell.status == status)
    best = next(ranked, "dynamo")
    for name, cell in cells.items():
        print(log_text(f"With `export: {name}`: {cell.status}. {cell.reason}"))
    return None if best == "dynamo" else best


def _check(declared: Declared, exporter: str) -> Cell:
    from parity.run import matrix
    from parity.run.plan import Options

    spec = declared.spec.model_copy(update={"providers": ["cpu"], "precisions": ["fp32"], "export": {"fp32": exporter}})
    options = Options(cache_folder=store.default_folder(os.environ).absolute(), diagnose=False, search=False)
    with stopping_once_on_a_signal():
        report = matrix.run({declared.name: declared.model_copy(update={"spec": spec})}, options)
    if matrix.INTERRUPTED in report.incomplete:
        raise KeyboardInterrupt
    return report.cells[0]
