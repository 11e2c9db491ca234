"""Which cells a run has, and which of them need no measuring."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from parity.config.project import Declared
from parity.config.schema import ModelSpec
from parity.core.failures import Failure
from parity.core.precisions import PRECISIONS, Precision
from parity.core.providers import PROVIDERS, Provider, default_providers, meaningless, precisions_of
from parity.core.report import Cell, CellFailure, Notice, Status
from parity.providers import machine
from parity.providers.nvidia import gpus

STAND_IN = next(name for name, row in PROVIDERS.items() if row.predicts)


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    """Where kept graphs and reproducers go."""
    cache_folder: Path | None = None
    diagnose: bool = True
    search: bool = True
    keep_graphs: bool = False
    live: Path | None = None
    """The Python API's pickled model."""


@dataclass(frozen=True)
class CellKey:
    model: str
    provider: Provider
    precision: Precision

    def cell(self, status: Status, reason: str) -> Cell:
        return Cell(model=self.model, provider=self.provider, precision=self.precision, status=status, reason=reason)

    def error(self, failure: Failure) -> Cell:
        kind = CellFailure(kind=failure.kind, signature=failure.signature)
        return self.cell("error", str(failure)).model_copy(update={"failure": kind})


def keys(declared: Declared) -> list[CellKey]:
    return [
        CellKey(declared.name, provider, precision)
        for provider in declared.spec.providers or _unnamed_providers()
        for precision in declared.spec.precisions
    ]


def _unnamed_providers() -> list[Provider]:
    usable = [name for name in default_providers() if not PROVIDERS[name].nvidia or not machine.obstacle(name)]
    return usable if any(PROVIDERS[name].nvidia for name in usable) else [*usable, STAND_IN]


def stand_ins(declared: Declared, idle: Collection[CellKey]) -> list[CellKey]:
    """The predictions to make for a GPU that is there, in each precision whose GPU cells are all `idle`."""
    planned = keys(declared)
    on_gpu = [key for key in planned if PROVIDERS[key.provider].nvidia]
    if not on_gpu or any(key.provider == STAND_IN for key in planned) or not gpus.is_there():
        return []
    covered = {key.precision for key in on_gpu if key not in idle}
    precisions = [each for each in declared.spec.precisions if each in precisions_of(STAND_IN) and each not in covered]
    return [CellKey(declared.name, STAND_IN, precision) for precision in precisions]


def _took_a_gpu(cell: Cell) -> bool:
    return bool(PROVIDERS[cell.provider].nvidia) and cell.status not in ("unavailable", "skipped")


def decided_without_running(key: CellKey, declared: Declared, options: Options) -> Cell | None:
    """The cell, if it is skipped or its provider is known to be missing."""
    is_torch, row = bool(declared.spec.factory or options.live), PRECISIONS[key.precision]
    if reason := meaningless(key.provider, key.precision):
        return key.cell("skipped", reason)
    spec = declared.spec_for(key.provider, key.precision)
    if reason := impossible(spec, key.precision, is_torch=is_torch):
        return key.cell("skipped", reason)
    own = spec.provider_options.get(key.provider, {})
    if reason := machine.obstacle(key.provider, row.stored_as, own):
        return key.cell("unavailable", reason)
    # A GPU with no TF32 runs that graph in plain fp32, so its user has nothing to miss.
    return key.cell("skipped", reason) if (reason := machine.obstacle(key.provider, row.format, own)) else None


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


def impossible(spec: ModelSpec, precision: Precision, *, is_torch: bool) -> str | None:
    """Why a bare ONNX file has no graph in this precision."""
    if is_torch or precision in spec.export:
        return None
    if PRECISIONS[precision].autocast:
        return f"{precision} is an export under autocast, which needs the PyTorch model."
    return None if "fp32" in spec.export else f"There is no fp32 graph to derive {precision} from."
