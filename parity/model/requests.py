"""What the parent can ask of a model's worker. `Build`, `RunSamples` and `AdoptSamples` come first, in that order."""

import importlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from parity.cache.footprint import Footprint
from parity.config.project import Declared
from parity.config.schema import InputSpec
from parity.core.budgets import Noise
from parity.core.inputs import Inputs
from parity.core.precisions import Precision
from parity.graph.info import GraphInfo
from parity.workers.wire import Job

Cuda = Literal["hidden", "redirected", "real"]
"""What becomes of a tensor that the user's code sends to CUDA: an error, it stays on the CPU, or it goes there."""


@dataclass(frozen=True)
class Preload(Job[None]):
    """Imports once what every copy of this worker will need."""

    modules: tuple[str, ...]

    def run(self) -> None:
        for name in self.modules:
            importlib.import_module(name)


@dataclass(frozen=True)
class WarmUp(Job[None]):
    def run(self) -> None:
        from parity.model import preload

        preload.warm_up()


@dataclass(frozen=True)
class Tree:
    """The files of one revision."""

    home: Path
    """The repository's root, or outside git the config's folder."""
    stands_for: Path | None = None
    """For the base: the checkout whose modules must come from `home` instead."""


@dataclass(frozen=True)
class BuiltModel:
    inputs: Inputs
    outputs: list[str]
    """Those of the export example."""
    optional: list[str]
    weight_bytes: int
    warnings: list[str]
    specs: dict[str, InputSpec]
    """The config's `inputs`, completed from a bare file's signature."""
    loops: list[Inputs]


@dataclass(frozen=True)
class Build(Job[None]):
    """Builds the model, writes its samples to `inputs/` under the folder, and runs the export example."""

    declared: Declared
    tree: Tree
    folder: Path
    threads: int
    identify: bool
    strict_rules: bool = True
    """Whether a rule that matches no output is an error. It need not be where several models share the rules."""
    given: Inputs | None = None
    """The samples of an earlier build, to use instead of the model's own."""
    live: Path | None = None
    """A model and its samples, pickled by the Python API or by `BuildOnGpu`."""
    cuda: Cuda = "hidden"

    handler = "parity.model.loaded:build"


@dataclass(frozen=True)
class BuildOnGpu(Job[None]):
    """For code that needs CUDA itself: calls the factory and the samples function, and pickles what they give."""

    build: Build
    into: Path

    handler = "parity.model.loaded:build_on_gpu"


@dataclass(frozen=True)
class RunSamples(Job[BuiltModel]):
    """Completes `reference/`, and then runs the example once more into `again/0`."""

    handler = "parity.model.loaded:run_samples"


@dataclass(frozen=True)
class AdoptSamples(Job[str | None]):
    """Readies a worker for the jobs below. Returns, if asked for, a digest of all that makes the model what it is."""

    built: BuiltModel

    handler = "parity.model.loaded:adopt_samples"


@dataclass(frozen=True)
class ExportResult:
    info: GraphInfo
    footprint: Footprint = field(default_factory=dict)
    """What it depended on that the model's identity does not cover."""


@dataclass(frozen=True)
class Export(Job[ExportResult]):
    source: str
    """An exporter's name, an .onnx file or a function."""
    precision: Precision
    """Its row says whether to convert the model first, or to export under autocast. fp32 leaves the model as it is."""
    folder: Path
    key: str = "export"
    optimize: bool = True
    keep_fp32: list[str] = field(default_factory=list)
    """For amp: modules to leave out of autocast."""
    cuda: Cuda = "hidden"
    on_gpu: bool = False
    """The model and the example are moved to the GPU first."""
    opset: int | None = None

    handler = "parity.model.loaded:export"


@dataclass(frozen=True)
class Rerun(Job[None]):
    """Runs one sample of the reference again, or a whole loop, to learn what rounding can do to it."""

    into: Path
    """Gets a subfolder for each sample."""
    inputs: Inputs
    sample: int
    noise: Noise

    handler = "parity.model.loaded:rerun"


@dataclass(frozen=True)
class RunMore(Job[list[int]]):
    """Runs the reference on samples that the user did not give. Returns those that could have been theirs."""

    inputs: Inputs
    samples: list[int]

    handler = "parity.model.more_samples:run_all"


@dataclass(frozen=True)
class Advance(Job[None]):
    """Makes a graph's next inputs from its outputs at one step of a loop, and adds to those what was chosen."""

    loop: Inputs
    step: int
    inputs: Path
    outputs: Path
    following: Path

    handler = "parity.model.loaded:advance"


@dataclass(frozen=True)
class ScoreReference(Job[tuple[float | None, float | None]]):
    """The metric of the reference, and of noise in place of its outputs if the function can score that."""

    function: str

    handler = "parity.model.metric:score_reference"


@dataclass(frozen=True)
class Scored:
    value: float | None
    """None if it is not finite."""


@dataclass(frozen=True)
class ContinueMetric(Job[Scored | None]):
    """Runs the metric until it ends, or calls `predict`. That sample is then in `inputs`, and the reply is None.

    The next such job in the same worker answers the call with what is in `outputs`.
    """

    function: str
    inputs: Path
    outputs: Path

    handler = "parity.model.metric:go_on"
