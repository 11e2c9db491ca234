"""Which cells a run has, and which of them need no measuring."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from parity.config.project import Declared
from parity.core.failures import Failure
from parity.core.precisions import PRECISIONS, Precision
from parity.core.providers import PROVIDERS, Provider, default_providers, meaningless, precisions_of
from parity.measure.graphs import impossible
from parity.providers import machine
from parity.providers.nvidia import gpus
from parity.report.schema import Cell, CellFailure, Notice, Status
from parity.words import quoted

STAND_IN = next(name for name, row in PROVIDERS.items() if row.predicts)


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

    def error(self, failure: Failure) -> Cell:
        kind = CellFailure(kind=failure.kind, signature=failure.signature)
        return self.cell("error", str(failure)).model_copy(update={"failure": kind})


def slots(declared: Declared) -> list[Slot]:
    return [
        Slot(declared.name, provider, precision)
        for provider in declared.spec.providers or _unnamed_providers()
        for precision in declared.spec.precisions
    ]


def _unnamed_providers() -> list[Provider]:
    usable = [name for name in default_providers() if not PROVIDERS[name].nvidia or not machine.obstacle(name)]
    return usable if any(PROVIDERS[name].nvidia for name in usable) else [*usable, STAND_IN]


def stand_ins(declared: Declared, idle: Collection[Slot]) -> list[Slot]:
    """The predictions to make for a GPU that is there, in each precision whose GPU cells are all `idle`."""
    planned = slots(declared)
    on_gpu = [slot for slot in planned if PROVIDERS[slot.provider].nvidia]
    if not on_gpu or any(slot.provider == STAND_IN for slot in planned) or not gpus.is_there():
        return []
    covered = {slot.precision for slot in on_gpu if slot not in idle}
    precisions = [each for each in declared.spec.precisions if each in precisions_of(STAND_IN) and each not in covered]
    return [Slot(declared.name, STAND_IN, precision) for precision in precisions]


def _took_a_gpu(cell: Cell) -> bool:
    return bool(PROVIDERS[cell.provider].nvidia) and cell.status not in ("unavailable", "skipped")


def foregone(slot: Slot, declared: Declared, options: Options) -> Cell | None:
    """The cell, if it is skipped or its provider is known to be missing."""
    is_torch, row = bool(declared.spec.factory or options.live), PRECISIONS[slot.precision]
    if reason := meaningless(slot.provider, slot.precision):
        return slot.cell("skipped", reason)
    spec = declared.spec_for(slot.provider, slot.precision)
    if reason := impossible(spec, slot.precision, is_torch=is_torch):
        return slot.cell("skipped", reason)
    own = spec.provider_options.get(slot.provider, {})
    if reason := machine.obstacle(slot.provider, row.stored_as, own):
        return slot.cell("unavailable", reason)
    # A GPU with no TF32 runs that graph in plain fp32, so its user has nothing to miss.
    return slot.cell("skipped", reason) if (reason := machine.obstacle(slot.provider, row.format, own)) else None


def without_broken_defaults(cells: list[Cell], models: Mapping[str, Declared]) -> tuple[list[Cell], list[Notice]]:
    """A GPU provider that no one named, and that does not work, is left out. A notice says why."""
    kept, causes = [], {}
    if gpus.is_there() and not all(each.spec.providers for each in models.values()):
        causes = {("cuda", cause): None for cause in machine.obstacles("cuda")[:1]}
    for cell in cells:
        if cell.status == "unavailable" and PROVIDERS[cell.provider].nvidia and not models[cell.model].spec.providers:
            causes[cell.provider, cell.reason] = None
        else:
            kept.append(cell)
    used = {cell.provider for cell in kept if _took_a_gpu(cell)}
    opening = "" if used else "This machine's GPU was not used: "
    texts = (f"{opening}`{name}` was left out{' in part' * (name in used)}. {cause}" for name, cause in causes)
    return kept, [Notice(kind="other", text=text) for text in texts]


def shard(models: Iterable[str], index: int, count: int) -> set[str]:
    """Dealt out by name, so that the order in the config does not matter. `index` starts at 1."""
    return set(sorted(models)[index - 1 :: count])


def mended(cells: list[Cell]) -> list[Notice]:
    """An entry that has outlived its failure would let that failure come back unseen."""
    passing: dict[tuple[str, str], list[str]] = {}
    for cell in cells:
        if cell.known_failure and cell.status == "pass":
            passing.setdefault((cell.model, cell.known_failure), []).append(f"{cell.provider}/{cell.precision}")
    return [
        Notice(
            kind="other",
            model=model,
            text=f"`{model}` passes in {quoted(names)}, where it has a `known_failure` ({reason}). "
            "Remove or narrow that override, or it will not gate if it fails again.",
        )
        for (model, reason), names in passing.items()
    ]
