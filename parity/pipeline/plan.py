"""Which cells a run has, and which of them need no measuring."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from parity import providers
from parity.config.project import Declared
from parity.measure.graphs import impossible
from parity.names import Precision, Provider
from parity.providers import machine
from parity.report.schema import Cell, Status


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    """Where kept graphs and reproducers go."""
    cache_folder: Path | None = None
    diagnose: bool = True
    keep_graphs: bool = False
    live: Path | None = None
    """The Python API's pickled model."""


@dataclass(frozen=True)
class Slot:
    model: str
    provider: Provider
    precision: Precision

    def cell(self, status: Status, reason: str) -> Cell:
        return Cell(model=self.model, provider=self.provider, precision=self.precision, status=status, reason=reason)


def slots(declared: Declared) -> list[Slot]:
    chosen = declared.spec.providers or machine.default_providers()
    return [Slot(declared.name, provider, precision) for provider in chosen for precision in declared.spec.precisions]


def foregone(slot: Slot, declared: Declared, options: Options) -> Cell | None:
    """The cell, if it is skipped or its provider is known to be missing."""
    is_torch = bool(declared.spec.factory or options.live)
    if reason := providers.meaningless(slot.provider, slot.precision):
        return slot.cell("skipped", reason)
    if reason := impossible(declared.spec, slot.precision, is_torch=is_torch):
        return slot.cell("skipped", reason)
    return slot.cell("unavailable", reason) if (reason := machine.obstacle(slot.provider)) else None


def shard(models: Iterable[str], index: int, count: int) -> set[str]:
    """Dealt out by name, so that the order in the config does not matter. `index` starts at 1."""
    return set(sorted(models)[index - 1 :: count])
