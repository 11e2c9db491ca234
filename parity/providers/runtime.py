"""A provider as the parent knows it, and what a worker can tell about it without running a graph."""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from parity.core.arrays import Arrays
from parity.providers.base import Session, Target, shape_ranges
from parity.workers.wire import Job


@dataclass(frozen=True)
class Runtime:
    target: Target
    implementation: str

    @classmethod
    def of(cls, target: Target) -> "Runtime":
        return cls(target, target.row.session)

    @property
    def session(self) -> type[Session]:
        found: type[Session] = pkgutil.resolve_name(self.implementation)
        return found

    def open(self, graph: Path, all_feeds: Iterable[Arrays]) -> Session:
        return self.session(graph, self.target, shape_ranges(all_feeds))


@dataclass(frozen=True)
class IdentifyDevice(Job[str | None]):
    runtime: Runtime

    def run(self) -> str | None:
        return self.runtime.session.device_identity(self.runtime.target)


@dataclass(frozen=True)
class ListPasses(Job[list[str]]):
    graph: Path
    runtime: Runtime

    def run(self) -> list[str]:
        return self.runtime.session.applied_passes(self.graph, self.runtime.target)
