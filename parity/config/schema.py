"""The keys of onnx-parity.yml. The descriptions here become the JSON Schema and the config reference."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    StrictInt,
    model_validator,
)

from parity.config.limits import MAX_SAMPLES
from parity.core import names
from parity.core.names import Task
from parity.core.precisions import Precision, precision_name
from parity.core.providers import Provider, provider_name

Dtype = Literal["float32", "float64", "float16", "int64", "int32", "int16", "int8", "uint8", "bool"]
EXPORTERS = ("dynamo", "torchscript")
DEFAULT_PRECISIONS: list[Precision] = ["fp32", "fp16"]
DTYPE_BYTES = {
    "float32": 4,
    "float64": 8,
    "float16": 2,
    "int64": 8,
    "int32": 4,
    "int16": 2,
    "int8": 1,
    "uint8": 1,
    "bool": 1,
}
DTYPE_SPELLINGS = {
    "float": "float32",
    "fp32": "float32",
    "double": "float64",
    "fp64": "float64",
    "half": "float16",
    "fp16": "float16",
    "long": "int64",
    "int": "int64",
    "short": "int16",
    "byte": "uint8",
    "boolean": "bool",
}


def dtype_name(word: object) -> str:
    bare = re.sub(r"(?i)^(torch|numpy|np)\.", "", str(word).strip())
    # PyTorch's `int` is 32 bits wide; Python's and NumPy's is 64.
    is_torch_int = str(word).strip().lower() == "torch.int"
    return "int32" if is_torch_int else names.canonical(bare, "dtype", get_args(Dtype), DTYPE_SPELLINGS)


def task_name(word: object) -> str:
    return names.canonical(word, "task", names.TASKS)


def is_onnx_file(source: str) -> bool:
    return source.lower().endswith(".onnx")


ProviderName = Annotated[Provider, BeforeValidator(provider_name)]
PrecisionName = Annotated[Precision, BeforeValidator(precision_name)]
TaskName = Annotated[Task, BeforeValidator(task_name)]
DtypeName = Annotated[Dtype, BeforeValidator(dtype_name)]
Search = StrictBool | Annotated[StrictInt, Field(ge=0, le=MAX_SAMPLES)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False, ser_json_inf_nan="constants"
    )


class InputSpec(Section):
    """One argument of the model: drawn from the seed, or read from files."""

    shape: list[int | str] | None = None
    """Sizes, or names for dynamic axes. With `file`, the shape that each file must have."""
    dtype: DtypeName | None = None
    """Defaults to float32, or to the type in an array file, where float64 becomes float32."""
    range: tuple[float, float] | None = None
    """Draw uniformly from low up to but not including high. Without it, floats are normal and integers are 0 or 1."""
    allow_nan: bool = False
    """Whether real inputs can hold NaN, so that the search tries some."""
    file: str | None = None
    """A .npy, .npz, .safetensors or .pt file or an image, or a glob of them. Each file is one sample."""
    key: str | None = None
    """The array to take from a file that holds several. Defaults to the input's name."""
    resize: tuple[PositiveInt, PositiveInt] | None = None
    """Height and width for images."""
    mean: list[float] | None = Field(None, min_length=1)
    """Subtracted from each channel of an image, after scaling it to 0..1."""
    std: list[PositiveFloat] | None = Field(None, min_length=1)
    """Divides each channel of an image, after `mean`."""


class OutputRule(Section):
    """How to judge the outputs that a name or glob selects. Later rules override earlier ones, key by key."""

    task: TaskName | None = None
    """What the output means. Defaults to `tensor`."""
    rtol: float | None = Field(None, ge=0)
    """As in `numpy.allclose`. Replaces the default budget."""
    atol: float | None = Field(None, ge=0)
    """As in `numpy.allclose`. Replaces the default budget."""
    max_error: float | None = Field(None, ge=0)
    """The limit on ‖output − reference‖ / ‖reference‖. Replaces the default budget."""
    score_threshold: float | None = None
    """The detector's score cut, so that a box right at it is no alarm. Without it, a rerun must show the tie."""
    ignore: bool | None = None
    """The output need not be exported, and is not compared. For one that serves training only."""
    mask: str | None = None
    """The name of an input, such as `attention_mask`. The output is compared only where that is not zero."""


class Metric(Section):
    """Your own measure of a model, such as its accuracy on a validation set."""

    function: str
    """`f(predict)`, returning a number that is higher for a better model. `predict` takes a sample, and returns the
    outputs by name."""
    max_drop: float | None = Field(None, ge=0)
    """How far below PyTorch's score a cell may fall. Below fp32, it decides in place of the numeric budget."""


class Limits(Section):
    """How far a pull request may move a model from the base's. Passing one fails the check."""

    size: float | None = Field(None, ge=0)
    """How much the graph with its weights may grow, such as `10%`."""
    latency: float | None = Field(None, ge=0)
    """How much slower it may get, such as `25%`. Only this has latency measured."""
    interface: Literal["stable", "any"] = "any"
    """With `stable`, no change may break whoever loads the file."""


class Override(Section):
    """Settings for some cells only. Later overrides win."""

    select: list[str] = Field(min_length=1)
    """`model/provider/precision`, each a name or a glob, or a list of these. Parts left out at the end are `*`."""
    known_failure: str | None = None
    """Why these cells are expected to fail. They are still run and shown, and do not gate."""
    outputs: dict[str, OutputRule] = {}
    """Rules that come after the model's own."""
    export: dict[PrecisionName, str] = {}
    """Replaces the model's entries for these precisions."""
    provider_options: dict[ProviderName, dict[str, str]] = {}
    """Replaces the model's options for these providers."""
    keep_fp32: list[str] | None = None
    """Replaces the model's list."""
    disabled_optimizers: list[str] | None = None
    """Replaces the model's list."""
    opset: int | None = Field(None, ge=7)
    """Replaces the model's."""
    timeout: float | None = Field(None, gt=0, le=1_000_000)
    """Replaces the model's, for the cell's own steps."""
    diagnosis_timeout: float | None = Field(None, gt=0, le=1_000_000)
    """Replaces the model's."""
    memory_limit: float | None = Field(None, gt=0)
    """Replaces the model's, for the cell's own steps."""
    pictures: bool | None = None
    """Replaces the model's."""
    search: Search | None = None
    """Replaces the model's."""
    metric: Metric | None = None
    """Replaces the model's."""
    limits: Limits | None = None
    """Replaces the model's."""

    def selects(self, model: str, provider: str | None = None, precision: str | None = None) -> bool:
        """With no provider and precision: whether it may select any cell of the model."""
        return any(
            all(name is None or name == glob or fnmatchcase(name, glob) for name, glob in parts)
            for parts in (zip((model, provider, precision), selection(each), strict=True) for each in self.select)
        )


def selection(select: str) -> list[str]:
    """Its three globs. A model's name may hold slashes of its own."""
    return [*select.rsplit("/", 2), "*", "*"][:3]


class Settings(Section):
    """Keys that stand at the top level, for every model, or under one model."""

    providers: list[ProviderName] | None = Field(None, min_length=1)
    """Defaults to `cpu` and the NVIDIA providers that this machine has, with `emulated` where no GPU runs."""
    provider_options: dict[ProviderName, dict[str, str]] = {}
    """Options by provider. They can also stand in `providers`, as `cuda: {device_id: 1}`."""
    precisions: list[PrecisionName] = Field(DEFAULT_PRECISIONS, min_length=1)
    """The precisions to check."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the weights, the inputs and Python's, NumPy's and PyTorch's generators."""
    opset: int | None = Field(None, ge=7)
    """The ONNX opset. Defaults to the exporter's own."""
    timeout: float = Field(600, gt=0, le=1_000_000)
    """Seconds for each step: building the model, an export, a conversion, one cell's run."""
    diagnosis_timeout: float = Field(300, gt=0, le=1_000_000)
    """Seconds for explaining one failing cell."""
    memory_limit: float | None = Field(None, gt=0)
    """GiB for each worker process. Defaults to what the machine has."""
    export: dict[PrecisionName, str] = {}
    """`dynamo` (the default), `torchscript`, an .onnx file, a function `f(model, example, path)`, or a mapping from
    precision to any of these. A precision with no entry is derived from fp32."""
    outputs: dict[str, OutputRule] = {}
    """Rules by output name or glob."""
    keep_fp32: list[str] = []
    """Module paths or node names, as globs, that a derived precision leaves in fp32."""
    disabled_optimizers: list[str] = []
    """ONNX Runtime graph passes to switch off."""
    pictures: bool = True
    """Whether the report holds thumbnails of inputs, masks and boxes."""
    search: Search = True
    """Whether to look for an input that breaks the graph, or how many further inputs to try."""
    limits: Limits = Limits()
    """How far a pull request may move the size, the latency and the interface from the base's."""
    paths: list[str] | None = Field(None, min_length=1)
    """Files, folders or globs. With a base, a model is measured only if one of these changed, or a file that it names,
    the config or the dependencies."""
    overrides: list[Override] = []
    """Settings for some cells only. A model's own come after those of the top level."""


class ModelSpec(Settings):
    """One model."""

    factory: str | None = None
    """`file.py:callable` or `package.module:callable`, returning an `nn.Module`."""
    kwargs: dict[str, Any] = {}
    """Keyword arguments for the factory."""
    weights: str | None = None
    """A safetensors file or a [checkpoint](#checkpoints)."""
    inputs: dict[str, InputSpec] = {}
    """Passed to `forward` by name when the names are its parameters, otherwise in order."""
    dims: dict[str, Annotated[list[NonNegativeInt], Field(min_length=1)]] = {}
    """The sizes to run for each named axis. The first is the export example."""
    samples: str | None = None
    """A function that returns or yields real inputs, instead of `inputs`. The first is the export example."""
    calibration: str | None = None
    """A function like `samples`, whose inputs calibrate int8."""
    carry: dict[str, str] | str | None = None
    """Feeds the model its own outputs: `{output: input}`, or a function `f(inputs, outputs)` for the next inputs."""
    steps: int = Field(16, ge=2, le=MAX_SAMPLES)
    """With `carry`: how many calls the loop has."""
    metric: Metric | None = None
    """Your own function, which scores PyTorch and each cell."""
    reference: str | None = None
    """With no factory: the .onnx file whose run on the CPU is the reference. Defaults to the fp32 export."""

    @property
    def axes(self) -> list[str]:
        """The dynamic axes that `inputs` names."""
        shapes = (item.shape or [] for item in self.inputs.values())
        return list(dict.fromkeys(axis for shape in shapes for axis in shape if isinstance(axis, str)))

    @property
    def output_rules(self) -> list[dict[str, OutputRule]]:
        """Of one cell's spec, like `known_failure`: see `Declared.spec_for`."""
        return [self.outputs, *(override.outputs for override in self.overrides)]

    @property
    def known_failure(self) -> str | None:
        return next((each.known_failure for each in reversed(self.overrides) if each.known_failure), None)

    @property
    def all_sources(self) -> list[tuple[Precision, str]]:
        """Every `export` entry that some cell may have."""
        return [
            entry for export in (self.export, *(each.export for each in self.overrides)) for entry in export.items()
        ]

    def source(self, precision: Precision) -> str | None:
        """How this precision's graph is exported, or None when it is derived from the fp32 graph."""
        return self.export.get(precision, "dynamo" if precision == "fp32" else None)


class Config(Settings):
    """onnx-parity.yml."""

    models: dict[str, ModelSpec]
    """The models, by name."""

    @model_validator(mode="after")
    def _hand_down_settings(self) -> Self:
        for name, model in self.models.items():
            model.overrides = [each for each in (*self.overrides, *model.overrides) if each.selects(name)]
            for key in self.model_fields_set - model.model_fields_set - {"models"}:
                setattr(model, key, getattr(self, key))
            model.provider_options = self.provider_options | model.provider_options
        return self
