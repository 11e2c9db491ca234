"""A model's graph in each precision: exported or converted once, or taken from the cache."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from parity.cache import footprint
from parity.cache.store import key_of
from parity.config.schema import EXPORTERS, ModelSpec, is_onnx_file
from parity.core.failures import Failure, NeedsGpu, OutOfMemory, TimedOut
from parity.core.precisions import PRECISIONS, Precision
from parity.core.providers import PROVIDERS, Provider
from parity.graph.info import Graph
from parity.measure.model import Model
from parity.model.jobs import Export, Exported
from parity.precisions.jobs import Convert
from parity.workers.worker import Limits

_CPU_AUTOCAST = "Exported under the CPU's autocast, made to keep in fp32 what CUDA's keeps; a few operators may differ."
_REDIRECTED = "The export function asks for CUDA, and was run with its tensors on the CPU instead."
_SHARED_CALIBRATION = (
    "int8 was calibrated on the samples that it is compared on, which flatters it. "
    "Give 8 samples or more, or a `calibration` function."
)


@dataclass(frozen=True)
class Made:
    graph: Graph
    path: Path
    reused: tuple[str, ...] = ()


def impossible(spec: ModelSpec, precision: Precision, *, is_torch: bool) -> str | None:
    """Why a bare ONNX file has no graph in this precision."""
    if is_torch or precision in spec.export:
        return None
    if PRECISIONS[precision].autocast:
        return f"{precision} is an export under autocast, which needs the PyTorch model."
    return None if "fp32" in spec.export else f"There is no fp32 graph to derive {precision} from."


def is_symmetric(provider: Provider, precision: Precision) -> bool:
    return PROVIDERS[provider].symmetric and PRECISIONS[precision].calibrated


class Graphs:
    def __init__(self, model: Model) -> None:
        self._model, self._spec, self._cache = model, model.spec, model.cache
        self.folder = model.folder / "graphs"
        self._made: dict[str, Made | Failure] = {}
        self._limits: dict[str, Limits] = {}

    def under(self, model: Model) -> "Graphs":
        """For the same model with one cell's settings. What was made for one cell serves the others."""
        view = Graphs(model)
        view._made, view._limits = self._made, self._limits
        return view

    def of(self, precision: Precision, provider: Provider = "cpu", keep_fp32: Sequence[str] | None = None) -> Made:
        """The graph that the cell checks, or with `keep_fp32` the one that it would check. Raises Failure."""
        keep = list(self._spec.keep_fp32 if keep_fp32 is None else keep_fp32)
        own, row = self._spec.source(precision), PRECISIONS[precision]
        if row.autocast and (own is None or own in EXPORTERS):
            made = self._autocast(precision, own, keep)
        elif own and own not in EXPORTERS:
            made = self.exported(own, "fp32", f"export.{precision}")
        elif own and row.torch_dtype:
            made = self.exported(own, precision)
        else:
            made = self.exported(own or self._spec.source("fp32") or "dynamo", "fp32")
            if row.conversion:
                made = self._converted(made, precision, keep, is_symmetric(provider, precision))
        return _with_warnings(made, _mismatch(made.graph, precision, keep))

    @contextlib.contextmanager
    def scratch(self, precision: Precision, provider: Provider, keep_fp32: Sequence[str]) -> Iterator[Made]:
        """A graph for one experiment. It stays out of the cache, and its files go afterwards."""
        made, files, cache = self._made, set(self.folder.iterdir()), self._cache
        self._made, self._cache = dict(made), None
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
        job = Export(source, precision, self.folder, key, optimize)
        return self._export(job) if source in EXPORTERS or is_onnx_file(source) else self._by_function(job)

    def _by_function(self, job: Export) -> Made:
        """One that asks for CUDA gets it, since the graph that it writes may depend on the device."""
        model = self._model
        if not model.asks_for_cuda:
            try:
                return self._export(job)
            except NeedsGpu as failure:
                if not model.host.gpus:
                    raise model.explained(failure) from None
        try:
            return self._export(replace(job, cuda="real", on_gpu=model.asks_for_cuda))
        except NeedsGpu as failure:
            return _with_warnings(self._export(replace(job, cuda="redirected")), [f"{_REDIRECTED} {failure}"])

    def _autocast(self, precision: Precision, own: str | None, keep: list[str]) -> Made:
        """By the fp32 graph's exporter, unless the config names one. TorchScript steps in where that cannot do it."""
        first = own or self._spec.source("fp32") or "dynamo"
        job = Export("dynamo" if is_onnx_file(first) else first, precision, self.folder, keep_fp32=keep)
        jobs = [job] if own or job.source == "torchscript" else [job, replace(job, source="torchscript")]
        why = "This machine has no GPU that can be used."
        if self._model.host.gpus:
            try:
                return self._first_export([replace(each, cuda="real", on_gpu=True) for each in jobs])
            except Failure as failure:
                self._model.limits()
                why = f"CUDA's could not be used: {failure}"
            if job.source not in EXPORTERS:
                jobs[0] = replace(job, cuda="redirected")
        return _with_warnings(self._first_export(jobs), [f"{_CPU_AUTOCAST} {why}"])

    def _first_export(self, jobs: list[Export]) -> Made:
        failures: list[Failure] = []
        for job in jobs:
            try:
                made = self._export(job)
            except Failure as failure:
                self._model.limits()
                failures.append(failure)
            else:
                warnings = [f"Exported with `{job.source}` instead. {failure}" for failure in failures]
                return Made(replace(made.graph, derived=True, warnings=warnings), made.path, made.reused)
        raise failures[0]

    def _export(self, job: Export) -> Made:
        model, cache = self._model, self._cache
        job = replace(job, opset=self._spec.opset)
        what = (job.source, job.precision, job.optimize, job.keep_fp32, job.cuda, job.opset)

        def make() -> Made:
            # A function of the user's may run other programs, whose inputs cannot be seen, so it always runs.
            cached = cache and model.identity and job.source in EXPORTERS and job.cuda != "real"
            key = key_of("export", model.host.identity, model.identity, what) if cached else ""
            known = cache.peek(key, Exported) if cache and key else None
            current = known and footprint.measure(known.footprint, model.home) == known.footprint
            if cache and known and current and cache.restore(key, self.folder):
                return Made(known.graph, self.folder / known.graph.name, ("export",))
            if job.source == "dynamo":
                model.host.expect_dynamo()
            result = (model.on_gpu if job.cuda == "real" else model.in_copy)(job, "The export")
            if cache and key:
                cache.put(key, result, self.folder, [result.graph.name, *result.graph.data])
            return Made(result.graph, self.folder / result.graph.name)

        return self._once(key_of(what), make)

    def _converted(self, source: Made, precision: Precision, keep: list[str], symmetric: bool) -> Made:
        model, cache, inputs = self._model, self._cache, self._model.built.inputs
        row = PRECISIONS[precision]
        what = (source.graph.name, precision, keep, symmetric, inputs.digest if row.calibrated else None)

        def make() -> Made:
            key = key_of("conversion", model.host.identity, what) if cache else ""
            if cache and (known := cache.peek(key, Graph)) and cache.restore(key, self.folder):
                return Made(known, self.folder / known.name, (*source.reused, "conversion"))
            job = Convert(source.path, row.conversion or "", keep, inputs, symmetric)
            graph = model.host.on_cpu(job, f"The conversion to {precision}", model.limits())
            if cache:
                cache.put(key, graph, self.folder, [graph.name, *graph.data])
            return Made(graph, self.folder / graph.name, source.reused)

        shared = row.calibrated and inputs.calibrated_on().start == 0
        return _with_warnings(self._once(key_of(what), make), [_SHARED_CALIBRATION] * shared)

    def _once(self, key: str, make: Callable[[], Made]) -> Made:
        if key not in self._made or self._has_more_room(key):
            self._limits[key] = self._model.limits()
            try:
                self._made[key] = make()
            except Failure as failure:
                self._model.limits()  # A job that the diagnosis' clock cut short may well succeed for another cell.
                self._made[key] = failure
        if isinstance(made := self._made[key], Failure):
            raise made
        return made

    def _has_more_room(self, key: str) -> bool:
        """Whether a job ran into a limit that this cell's overrides raise."""
        now, then = self._model.limits(), self._limits[key]
        stopped = isinstance(self._made[key], TimedOut | OutOfMemory)
        return stopped and (now.seconds > then.seconds or now.memory > then.memory)


def _mismatch(graph: Graph, precision: Precision, keep: list[str]) -> list[str]:
    if graph.precision == PRECISIONS[precision].stored_as or (graph.derived and keep):
        return []
    return [f"This cell is {precision}, but its graph computes in {graph.precision}."]


def _with_warnings(made: Made, warnings: list[str]) -> Made:
    return replace(made, graph=replace(made.graph, warnings=[*made.graph.warnings, *warnings]))
