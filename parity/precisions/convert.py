"""Deriving a reduced precision from the fp32 graph, in a worker."""

import pkgutil
import re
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

_AS_CONVERTERS_NAME = re.compile(r"_(scales?|zero_point|quantized|cast_to_fp\d+|cast_\d+)$")
"""They name what they add after its tensor, and take an input `image_scale` for the scale of `image`."""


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
        from parity.graph import adopt, files, origins, ports, selection, walk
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
        binding, own = Binding(model, self.inputs), [*model.graph.inputs, *model.graph.outputs]
        hidden = {name: f"{name}_port" for name in walk.names(own) if _AS_CONVERTERS_NAME.search(name)}
        ports.rename(model.graph, [(value, hidden[walk.name(value)]) for value in own if value.name in hidden])
        source = files.save(model, self.source.parent) if hidden else self.source
        feeds = (
            {hidden.get(name, name): values for name, values in binding.feeds(sample).items()}
            for sample in self.inputs.calibration_samples()
        )
        try:
            converted = pkgutil.resolve_name(self.function)(Conversion(source, kept, feeds, self.symmetric))
        except Failure:
            raise
        except Exception as error:
            raise rejection(f"The conversion failed: {describe(error, Path.cwd())}.", error) from error
        shown, own = {new: name for name, new in hidden.items()}, [*converted.graph.inputs, *converted.graph.outputs]
        ports.rename(converted.graph, [(value, shown[walk.name(value)]) for value in own if value.name in shown])
        return replace(adopt.stored(converted, self.source.parent), derived=True, warnings=warnings)
