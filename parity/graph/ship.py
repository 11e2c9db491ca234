"""Handing a graph over to the user, in a worker."""

from dataclasses import dataclass
from pathlib import Path

from parity.workers.wire import Job


@dataclass(frozen=True)
class Ship(Job[None]):
    """Copies a graph to where the user can take it, with its weights in `<name>.data` or, if `whole`, inside it."""

    source: Path
    target: Path
    whole: bool = False

    def run(self) -> None:
        from parity.graph import files

        save = files.save_to_ship if self.whole else files.save_for_user
        save(files.load(self.source), self.source.parent, self.target)
