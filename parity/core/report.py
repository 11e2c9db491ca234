"""`Report` and its parts: report.json, and the only thing that crosses from measuring to presenting.

Stored reports must open in every later release, so a new field needs a default.
"""

import math
from typing import Annotated, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from parity.core.failures import FailureKind
from parity.core.names import Task
from parity.core.precisions import Precision
from parity.core.providers import Provider

SCHEMA_VERSION = 1
UNFINISHED = "Not finished."
"""Opens the reason of an `error` cell that the run stopped short of. Older reports have no other mark of that."""

Status = Literal["pass", "fail", "error", "inconclusive", "skipped", "unavailable"]
Change = Literal["new", "regressed", "worse", "fixed", "unchanged", "not-compared"]
Stage = Literal["reference", "export", "optimizer", "precision", "provider"]
FailOn = Literal["regression", "failure", "never"]

# Strict JSON has no NaN or infinity: a figure that is not finite, or could not be taken, is null.
Figure = Annotated[float | None, AfterValidator(lambda x: x if x is not None and math.isfinite(x) else None)]


_T = TypeVar("_T")
Many = Annotated[list[_T], Field(fail_fast=True)]
"""Stops at the first bad item. A million of them would each get an error, and fill the memory."""


class Record(BaseModel):
    model_config = ConfigDict(populate_by_name=True)


View = Literal[
    "whole",
    "tolerance",
    "small-values",
    "slice",
    "peak",
    "spread",
    "variation",
    "direction",
    "labels",
    "boxes",
    "outlier",
    "extent",
]
"""A way to measure the difference between two outputs, the most telling first. docs/verdicts.md describes each."""
VIEWS = get_args(View)
ExcuseKind = Literal["rounding", "tie", "threshold", "clipped-fill"]
Breakage = Literal[
    "missing", "shape", "dtype", "nan", "infinite", "finite", "fill", "refused", "unsteady", "found", "metric"
]
"""What is wrong apart from the views. `found` is by the search: its `sizes` are by each input's digest."""


class Finding(Record):
    """One way in which a cell fails. The gate holds these against the base's."""

    kind: View | Breakage
    output: str | None = None
    """Null where it is the whole run's: the graph refuses a sample, or PyTorch does not repeat itself."""
    sizes: dict[int, float]
    """For each sample that shows it, how large it is, in a unit that depends on `kind` alone."""
    limit: float = 0.0
    """The largest size that would not have been a finding."""
    old: bool = False
    """The base has it too, and no smaller."""


class CellFailure(Record):
    """Why an `error` cell has no result."""

    kind: FailureKind
    signature: str = ""
    """Of a rejection: a digest of the library's error, the same in any run into it."""


class Excuse(Record):
    """A difference that is over its budget, and is no fault."""

    kind: ExcuseKind
    count: int
    """How many values, labels or boxes it covers, in all samples."""


class Output(Record):
    """One output of one cell, at its worst over all samples."""

    name: str
    view: View = "whole"
    """What `rel_error` and `budget` measure: on a failure, the view that decided."""
    rel_error: Figure = None
    """Of the whole: ‖output − reference‖ / ‖reference‖. Of labels and boxes: the share that differ."""
    whole_error: Figure = None
    """The error of the whole, whichever view decided."""
    max_abs: Figure = None
    budget: Figure = None
    """The limit on `rel_error`. Null when `rtol` and `atol` decide."""
    peak_error: Figure = None
    """`max_abs` over the reference's largest magnitude."""
    worst_sample: int | None = None
    """Counted from 0, which is the export example."""
    task: Task = "tensor"
    status: Literal["pass", "fail", "inconclusive"] | None = None
    finding: str = ""
    """What a person would see, as a phrase: "33% of pixels change class". May be empty on a pass."""
    metrics: dict[str, Figure] = {}
    """The task's own figures, such as `top1_agreement` or `iou_class_2`."""
    excuses: Many[Excuse] = []


class Culprit(Record):
    module: str | None = None
    """The PyTorch module path. Empty for the model's own `forward`, null for a bare ONNX file."""
    node: str | None = None
    op: str | None = None
    source: str | None = None
    """`file:line`. Relative to the repository's root (outside git, the config's folder) for the user's own files."""
    own_error: Figure = None


class Fix(Record):
    """Each list that is not empty is the whole new value of the model's config key of that name."""

    keep_fp32: Many[str] = []
    disabled_optimizers: Many[str] = []
    nodes: Many[str] = []
    """Not a config key: the ONNX nodes that `keep_fp32` selects, for use in an export script."""
    select: str | None = None
    """Set where the fix must be an override: one gives the cell these keys, or other precisions would get them too."""
    verified: bool = False
    rel_error: Figure = None
    """The cell's error when rerun with the fix."""
    unseen: int = 0
    """On how many inputs it was verified that had no part in choosing it."""
    weights_left: Figure = None
    """The share of the weights that `keep_fp32` leaves to the low precision."""
    nodes_left: Figure = None

    @property
    def settings(self) -> dict[str, list[str]]:
        """The config's keys that it sets."""
        keys = {"keep_fp32": self.keep_fp32, "disabled_optimizers": self.disabled_optimizers}
        return {key: names for key, names in keys.items() if names}


class DepthPoint(Record):
    """One node, in execution order. A null error is NaN or infinite."""

    node: str
    op: str = ""
    module: str | None = None
    own: Figure = None
    accumulated: Figure = None
    culprit: bool = False


class Diagnosis(Record):
    stage: Stage | None = None
    """Null when nothing could be established; `summary` then says why."""
    summary: str = ""
    culprits: Many[Culprit] = []
    fix: Fix | None = None
    reproducer: str | None = None
    """A folder, relative to the report's."""
    depth: Many[DepthPoint] = []
    """At most a few hundred points."""


class Proof(Record):
    """What really ran."""

    runtime: str = ""
    """Such as `CUDAExecutionProvider` or `tensorrt_rtx`."""
    nodes: dict[str, int] = {}
    """How many nodes each execution provider took."""
    cpu_fallback_nodes: int = 0
    tf32: bool = False
    versions: dict[str, str] = {}
    gpu: str | None = None
    device: str | None = None
    """Where the runtime picks the device: its name. A software adapter is called one."""
    types: dict[str, int] = {}
    """How many computing nodes or layers ran in each type. Empty where the runtime does not let that be known."""


class Picture(Record):
    """Base64 PNG thumbnails of one sample's masks or boxes."""

    output: str
    sample: int
    input: str | None = None
    reference: str
    result: str
    difference: str


class Counterexample(Record):
    """An input that the search found, and on which the graph is wrong."""

    file: str | None = None
    """An .npz with each input under its name, relative to the report's folder."""
    description: str
    """Such as "wrong when `height` is odd"."""
    declared: bool
    """Whether it lies inside the declared inputs, and so fails the cell."""


class Coverage(Record):
    """What the search tried, beside the user's samples."""

    inputs: int
    sizes: dict[str, tuple[int, int]] = {}
    """The smallest and largest of each dynamic axis."""
    values: Many[str] = []
    """The kinds of values, such as `zeros` and `ties`."""
    unreached: Many[str] = []
    """The `file:line` of each branch in the user's code whose other side no input took."""


class Score(Record):
    """By the user's `metric`. Higher is better."""

    function: str
    reference: Figure
    value: Figure
    max_drop: float | None = None
    decides: bool = False
    """It took the place of the numeric budget."""

    @property
    def drop(self) -> float:
        return math.inf if self.reference is None or self.value is None else self.reference - self.value


class Port(Record):
    name: str
    type: str
    shape: Many[int | None] | None = None
    """A dynamic axis is null, and so is the shape where the graph does not state it."""


class Interface(Record):
    """What whoever loads the file relies on."""

    inputs: Many[Port]
    outputs: Many[Port]
    opset: int
    custom_operators: Many[str] = []


class BaseCell(Record):
    """The same cell on the base revision."""

    status: Status
    reason: str = ""
    outputs: Many[Output] = []
    findings: Many[Finding] = []
    metric: Score | None = None
    size_bytes: int | None = None
    latency_ms: Figure = None


class Cell(Record):
    model: str
    provider: Provider
    precision: Precision
    status: Status
    change: Change | None = None
    reason: str = ""
    warnings: Many[str] = []
    outputs: Many[Output] = []
    findings: Many[Finding] = []
    failure: CellFailure | None = None
    known_failure: str | None = None
    """The config's reason for expecting this cell to fail. It then does not gate."""
    failed_samples: Many[int] = []
    counterexample: Counterexample | None = None
    coverage: Coverage | None = None
    """Null if the cell was not searched."""
    metric: Score | None = None
    interface: Interface | None = None
    size_bytes: int | None = None
    """The graph with its weights."""
    latency_ms: Figure = None
    """Of the export example, on one thread. Null unless `limits` asks for it."""
    diagnosis: Diagnosis | None = None
    base: BaseCell | None = None
    proof: Proof | None = None
    picture: Picture | None = None
    graph: str | None = None
    """With `--keep-graphs`, the file that was checked, relative to the report's folder."""
    log: str | None = None
    """The log of the engine's build, relative to the report's folder."""
    traceback: str | None = None
    """Of an error in the user's code or in ours, relative to the report's folder."""
    reused: Many[str] = []
    """The steps that came from the cache: `export`, `conversion`, `run`."""
    seconds: float = 0.0

    @model_validator(mode="after")
    def _from_an_older_report(self) -> Self:
        if self.status == "error" and not self.failure and self.reason.startswith(UNFINISHED):
            self.failure = CellFailure(kind="unfinished")
        return self

    @property
    def failing(self) -> bool:
        return self.status in ("fail", "error")

    @property
    def unfinished(self) -> bool:
        """It gates like any error, but says nothing about the model."""
        return self.failure is not None and self.failure.kind == "unfinished"


class Revision(Record):
    commit: str | None = None
    ref: str | None = None


class Notice(Record):
    """Something that the reviewer should know although no cell fails for it."""

    kind: Literal[
        "loosened", "removed", "interface", "size", "latency", "base-unmeasured", "reference-changed", "other"
    ]
    model: str | None = None
    text: str
    gates: bool = False
    """It passes one of the config's `limits`."""


class Environment(Record):
    versions: dict[str, str] = {}
    gpus: Many[str] = []
    platform: str = ""


class Shard(Record):
    index: int
    """From 1."""
    count: int
    models: Many[str] = []
    """Every model of the whole run, in the config's order: the same list in each shard."""
    matrix: str | None = None
    """A digest of those models' declarations, as the flags narrowed them."""


class Report(Record):
    schema_version: int = Field(SCHEMA_VERSION, alias="schema")
    verdict: Literal["pass", "fail"]
    cells: Many[Cell]
    fail_on: FailOn | None = None
    """Null means the default: `regression` where cells were compared with a base, else `failure`."""
    allow_missing: bool = False
    head: Revision = Revision()
    """On a pull request, its head commit rather than the test merge."""
    base: Revision | None = None
    notices: Many[Notice] = []
    incomplete: Many[str] = []
    """Why this report does not cover all that was asked, such as a missing shard. Never a pass."""
    untouched: Many[str] = []
    """The models that were not measured, as nothing under their `paths` changed."""
    accepted: str | None = None
    """The pull request's label by which a maintainer lets its failures through. Only `comment` sets it."""
    config: str | None = None
    """Its path in the repository."""
    shard: Shard | None = None
    command: Many[str] = ["onnx-parity", "check"]
    """How to run this again, before `--providers`, `--precisions` and `--model`. Empty for the Python API."""
    environment: Environment = Environment()
    seconds: float = 0.0

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, indent=1)
