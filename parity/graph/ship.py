"""Handing a graph over to the user, in a worker."""

from dataclasses import dataclass
from pathlib import Path

from parity.workers.wire import Job


@dataclass(frozen=True)
class Ship(Job[None]):
    """Copies a graph to where the user can take it, with its weights in `<name>.data`."""

    source: Path
    target: Path

    def run(self) -> None:
        from parity.graph import files

        files.save_for_user(files.load(self.source), self.source.parent, self.target)
