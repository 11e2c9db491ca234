"""Deriving a reduced precision from the fp32 graph, in a worker."""

import pkgutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from parity.core import names
from parity.core.arrays import Array
from parity.core.failures import Failure, rejection
from parity.core.inputs import Inputs
from parity.core.sources import describe
from parity.graph.info import GraphInfo
from parity.workers.wire import Job


@dataclass(frozen=True)
class Conversion:
    """What a precision's function takes. It returns the new model, having written its weights beside the source."""

    source: Path
    kept: Collection[str]
    """The nodes to leave in fp32."""
    calibration: Iterable[dict[str, Array]]
    symmetric: bool


@dataclass(frozen=True)
class Convert(Job[GraphInfo]):
    source: Path
    function: str
    keep_fp32: list[str]
    inputs: Inputs
    symmetric: bool = False

    def run(self) -> GraphInfo:
        from parity.graph import adopt, files, origins, selection, walk
        from parity.graph.binding import Binding

        model = files.load(self.source)
        matches = selection.selected(model, self.keep_fp32)
        kept = {name for nodes in matches.values() for name in nodes}
        modules = sorted({origins.scope_of(node) or walk.name(node) for node in model.graph.all_nodes()})
        warnings = [
            f"`keep_fp32` entry `{pattern}` matches no module or node. {names.suggest(pattern, modules)}"
            for pattern, nodes in matches.items()
            if not nodes
        ]
        feeds = map(Binding(model, self.inputs).feeds, self.inputs.calibration_samples())
        try:
            converted = pkgutil.resolve_name(self.function)(Conversion(self.source, kept, feeds, self.symmetric))
        except Failure:
            raise
        except Exception as error:
            raise rejection(f"The conversion failed: {describe(error, Path.cwd())}.", error) from error
        return replace(adopt.stored(converted, self.source.parent), derived=True, warnings=warnings)
