"""A model's graph in each precision: exported or converted once, or taken from the cache."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from parity.cache import footprint
from parity.cache.store import key_of
from parity.config.schema import EXPORTERS, ModelSpec, is_onnx_file
from parity.graph.info import Graph
from parity.measure.model import Model, OutOfTime
from parity.model.jobs import Export, Exported
from parity.names import TENSORRT_PROVIDERS, Precision, Provider
from parity.precision.jobs import Convert
from parity.workers.wire import Failure

_CPU_AUTOCAST = "Exported under the CPU's autocast, whose choice of fp16 operators differs a little from CUDA's."
_SHARED_CALIBRATION = (
    "int8 was calibrated on the samples that it is compared on, which flatters it. "
    "Give 8 samples or more, or a `calibration` function."
)
_HELD: dict[Precision, Precision] = {"tf32": "fp32", "amp": "fp16"}


@dataclass(frozen=True)
class Made:
    graph: Graph
    path: Path
    reused: tuple[str, ...] = ()


def impossible(spec: ModelSpec, precision: Precision, *, is_torch: bool) -> str | None:
    """Why a bare ONNX file has no graph in this precision."""
    if is_torch or precision in spec.export:
        return None
    if precision == "amp":
        return "amp is an export under autocast, which needs the PyTorch model."
    return None if "fp32" in spec.export else f"There is no fp32 graph to derive {precision} from."


class Graphs:
    def __init__(self, model: Model) -> None:
        self._model, self._spec, self._cache = model, model.spec, model.cache
        self.folder = model.folder / "graphs"
        self._made: dict[str, Made | Failure] = {}

    def of(self, precision: Precision, provider: Provider = "cpu", keep_fp32: Sequence[str] | None = None) -> Made:
        """The graph that the cell checks, or with `keep_fp32` the one that it would check. Raises Failure."""
        keep = list(self._spec.keep_fp32 if keep_fp32 is None else keep_fp32)
        own = self._spec.source(precision)
        if precision == "amp" and (own is None or own in EXPORTERS):
            made = self._autocast(own, keep)
        elif own and not (precision == "int8" and own in EXPORTERS):
            made = self.exported(own, precision if own in EXPORTERS else "fp32", f"export.{precision}")
        else:
            made = self.exported(own or self._spec.source("fp32") or "dynamo", "fp32")
            if precision != "tf32":
                made = self._converted(made, precision, keep, precision == "int8" and provider in TENSORRT_PROVIDERS)
        return _with_warnings(made, _mismatch(made.graph, precision, keep))

    @contextlib.contextmanager
    def scratch(self, precision: Precision, provider: Provider, keep_fp32: Sequence[str]) -> Iterator[Made]:
        """A graph for one experiment. It stays out of the cache, and its files go afterwards."""
        made, files, cache = dict(self._made), set(self.folder.iterdir()), self._cache
        self._cache = None
        try:
            yield self.of(precision, provider, keep_fp32)
        finally:
            self._made, self._cache = made, cache
            for file in set(self.folder.glob("*.*")) - files:
                file.unlink()

    def if_possible(self, source: str, *, optimize: bool = True) -> Made | None:
        """An fp32 export for an experiment. Raises only when time has run out."""
        try:
            return self.exported(source, "fp32", optimize=optimize)
        except Failure:
            self._model.limits()
            return None

    def reference(self) -> Made:
        """Of a bare ONNX file."""
        return self.exported(self._spec.reference or self._spec.export["fp32"], "fp32")

    def exported(self, source: str, precision: Precision, key: str = "export", *, optimize: bool = True) -> Made:
        return self._export(Export(source, "fp32" if precision == "tf32" else precision, self.folder, key, optimize))

    def _autocast(self, own: str | None, keep: list[str]) -> Made:
        """By the fp32 graph's exporter, unless the config names one. TorchScript steps in where that cannot do it."""
        first = own or self._spec.source("fp32") or "dynamo"
        job = Export("dynamo" if is_onnx_file(first) else first, "amp", self.folder, keep_fp32=keep)
        jobs = [job] if own or job.source == "torchscript" else [job, replace(job, source="torchscript")]
        jobs = [replace(each, device="cuda") for each in jobs if self._model.host.gpus] + jobs
        failures: list[Failure] = []
        for each in jobs:
            try:
                made = self._export(each)
            except OutOfTime:
                raise
            except Failure as failure:
                failures.append(failure)
                continue
            warnings = [_CPU_AUTOCAST] * (each.device == "cpu")
            warnings += [f"Exported with `torchscript` instead. {failures[0]}"] if each.source != job.source else []
            return Made(replace(made.graph, derived=True, warnings=warnings), made.path, made.reused)
        raise failures[0]

    def _export(self, job: Export) -> Made:
        model, cache = self._model, self._cache
        what = (job.source, job.precision, job.optimize, job.keep_fp32, job.device, self._spec.opset, self._spec.seed)

        def make() -> Made:
            # A function of the user's may run other programs, whose inputs cannot be seen, so it always runs.
            cached = cache and model.identity and job.source in EXPORTERS and job.device == "cpu"
            key = key_of("export", model.host.identity, model.identity, what) if cached else ""
            known = cache.peek(key, Exported) if cache and key else None
            current = known and footprint.measure(known.footprint, model.home) == known.footprint
            if cache and known and current and cache.restore(key, self.folder):
                return Made(known.graph, self.folder / known.graph.name, ("export",))
            if job.source == "dynamo":
                model.host.expect_dynamo()
            result = (model.on_gpu if job.device == "cuda" else model.in_copy)(job, "The export")
            if cache and key:
                cache.put(key, result, self.folder, [result.graph.name, *result.graph.data])
            return Made(result.graph, self.folder / result.graph.name)

        return self._once(key_of(what), make)

    def _converted(self, source: Made, precision: Precision, keep: list[str], symmetric: bool) -> Made:
        model, cache, inputs = self._model, self._cache, self._model.built.inputs
        what = (source.graph.name, precision, keep, symmetric, inputs.digest if precision == "int8" else None)

        def make() -> Made:
            key = key_of("conversion", model.host.identity, what) if cache else ""
            if cache and (known := cache.peek(key, Graph)) and cache.restore(key, self.folder):
                return Made(known, self.folder / known.name, (*source.reused, "conversion"))
            job = Convert(source.path, precision, keep, inputs, symmetric)
            graph = model.host.on_cpu(job, f"The conversion to {precision}", model.limits())
            if cache:
                cache.put(key, graph, self.folder, [graph.name, *graph.data])
            return Made(graph, self.folder / graph.name, source.reused)

        shared = precision == "int8" and inputs.calibrated_on().start == 0
        return _with_warnings(self._once(key_of(what), make), [_SHARED_CALIBRATION] * shared)

    def _once(self, key: str, make: Callable[[], Made]) -> Made:
        if key not in self._made:
            try:
                self._made[key] = make()
            except Failure as failure:
                self._model.limits()  # A job that the diagnosis' clock cut short may well succeed for another cell.
                self._made[key] = failure
        if isinstance(made := self._made[key], Failure):
            raise made
        return made


def _mismatch(graph: Graph, precision: Precision, keep: list[str]) -> list[str]:
    if graph.precision == _HELD.get(precision, precision) or (graph.derived and keep):
        return []
    return [f"This cell is {precision}, but its graph computes in {graph.precision}."]


def _with_warnings(made: Made, warnings: list[str]) -> Made:
    return replace(made, graph=replace(made.graph, warnings=[*made.graph.warnings, *warnings]))
