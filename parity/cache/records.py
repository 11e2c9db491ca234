"""What each commit's cells gave under that commit's own packages, for when a later revision has changed them."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from parity.cache.store import Cache, key_of
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS
from parity.core.report import SCHEMA_VERSION, Cell


@dataclass(frozen=True)
class Record:
    cell: Cell
    inputs: str | None
    """The samples' digest."""


@dataclass(frozen=True)
class Records:
    cache: Cache
    commit: str
    root: str
    """The config's folder, within the repository."""

    def keep(self, record: Record) -> None:
        cell = record.cell.model_copy(update={"picture": None, "diagnosis": None})
        self.cache.put(self._key(cell), Record(cell, record.inputs), Path(), [])

    def find(self, like: Cell) -> Record | None:
        return self.cache.peek(self._key(like), Record)

    def take_over(self, earlier: "Records", models: Iterable[str]) -> None:
        for model, provider, precision in itertools.product(models, PROVIDERS, PRECISIONS):
            if record := earlier.find(Cell(model=model, provider=provider, precision=precision, status="skipped")):
                self.keep(record)

    def _key(self, cell: Cell) -> str:
        version = (metadata.version("onnx-parity"), SCHEMA_VERSION)
        return key_of("record", version, self.commit, self.root, cell.model, cell.provider, cell.precision)
