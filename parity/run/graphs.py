"""A model's graph in each precision: exported or converted once, or taken from the cache."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from parity.cache.store import key_of
from parity.config.schema import EXPORTERS, is_onnx_file
from parity.core.failures import Failure, NeedsGpu, OutOfMemory, TimedOut
from parity.core.precisions import PRECISIONS, Precision
from parity.core.providers import PROVIDERS, Provider
from parity.graph.info import GraphInfo
from parity.lab import ExportedGraph
from parity.model.requests import Export, ExportResult
from parity.precisions.convert import Convert
from parity.providers.base import LacksPrecision
from parity.run.model import Model

_CPU_AUTOCAST = "Exported under the CPU's autocast, made to keep in fp32 what CUDA's keeps; a few operators may differ."
_SMALL_GRAPH = 1 << 20
_REDIRECTED = "The export function asks for CUDA, and was run with its tensors on the CPU instead."
_SHARED_CALIBRATION = (
    "int8 was calibrated on the samples that it is compared on, which flatters it. "
    "Give 8 samples or more, or a `calibration` function."
)


def is_symmetric(provider: Provider, precision: Precision) -> bool:
    return PROVIDERS[provider].symmetric and PRECISIONS[precision].calibrated


class Graphs:
    """For a model with one cell's settings. What was made for one cell serves the others."""

    def __init__(self, model: Model) -> None:
        self._model, self._spec, self._cache = model, model.spec, model.cache
        self.folder = model.folder / "graphs"
        self._known, self._limits = model.graphs, model.graph_limits

    def of(
        self, precision: Precision, provider: Provider = "cpu", keep_fp32: Sequence[str] | None = None
    ) -> ExportedGraph:
        """The graph that the cell checks, or with `keep_fp32` the one that it would check. Raises Failure."""
        keep = list(self._spec.keep_fp32 if keep_fp32 is None else keep_fp32)
        own, row = self._spec.source(precision), PRECISIONS[precision]
        if row.autocast and (own is None or own in EXPORTERS):
            graph = self._autocast(precision, own, keep)
        elif own and own not in EXPORTERS:
            graph = self.exported(own, "fp32", f"export.{precision}")
        elif own and row.torch_dtype:
            graph = self.exported(own, precision)
        else:
            graph = self.exported(own or self._spec.source("fp32") or "dynamo", "fp32")
            if row.conversion:
                graph = self._converted(graph, precision, keep, is_symmetric(provider, precision))
            if row.budget.integer and not (row.calibrated or keep) and graph.info.precision == "fp32":
                raise LacksPrecision(f"The model has no layer that {precision} covers. `int8` covers convolutions.")
        return _with_warnings(graph, _mismatch(graph.info, precision, keep))

    @contextlib.contextmanager
    def scratch(self, precision: Precision, provider: Provider, keep_fp32: Sequence[str]) -> Iterator[ExportedGraph]:
        """A graph for one experiment. It stays out of the cache, and its files go afterwards."""
        known, files, cache = self._known, set(self.folder.iterdir()), self._cache
        self._known, self._cache = dict(known), None
        try:
            yield self.of(precision, provider, keep_fp32)
        finally:
            self._known, self._cache = known, cache
            for file in set(self.folder.glob("*.*")) - files:
                file.unlink()

    def exported(
        self, source: str, precision: Precision, key: str = "export", *, optimize: bool = True
    ) -> ExportedGraph:
        job = Export(source, precision, self.folder, key, optimize)
        return self._export(job) if source in EXPORTERS or is_onnx_file(source) else self._by_function(job)

    def _by_function(self, job: Export) -> ExportedGraph:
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

    def _autocast(self, precision: Precision, own: str | None, keep: list[str]) -> ExportedGraph:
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

    def _first_export(self, jobs: list[Export]) -> ExportedGraph:
        failures: list[Failure] = []
        for job in jobs:
            try:
                graph = self._export(job)
            except Failure as failure:
                self._model.limits()
                failures.append(failure)
            else:
                warnings = [f"Exported with `{job.source}` instead. {failure}" for failure in failures]
                return ExportedGraph(replace(graph.info, derived=True, warnings=warnings), graph.path, graph.reused)
        raise failures[0]

    def _export(self, job: Export) -> ExportedGraph:
        model, cache = self._model, self._cache
        job = replace(job, opset=self._spec.opset)
        what = (job.source, job.precision, job.optimize, job.keep_fp32, job.cuda, job.opset)

        def make() -> ExportedGraph:
            # A function of the user's may run other programs, whose inputs cannot be seen, so it always runs.
            cached = cache and model.identity and job.source in EXPORTERS and job.cuda != "real"
            key = key_of("export", model.host.identity, model.identity, what) if cached else ""
            known = cache.peek(key, ExportResult) if cache and key else None
            current = known and model.is_current(known.footprint)
            if cache and known and current and cache.restore(key, self.folder):
                return ExportedGraph(known.info, self.folder / known.info.name, ("export",))
            if job.source == "dynamo":
                model.host.expect_dynamo()
            result = (model.on_gpu if job.cuda == "real" else model.in_copy)(job, "The export")
            if cache and key:
                cache.put(key, result, self.folder, [result.info.name, *result.info.data])
            return ExportedGraph(result.info, self.folder / result.info.name)

        return self._once(key_of(what), make)

    def _converted(
        self, source: ExportedGraph, precision: Precision, keep: list[str], symmetric: bool
    ) -> ExportedGraph:
        model, cache, inputs = self._model, self._cache, self._model.built.inputs
        row = PRECISIONS[precision]
        what = (source.info.name, precision, keep, symmetric, inputs.digest if row.calibrated else None)

        def make() -> ExportedGraph:
            key = key_of("conversion", model.host.identity, what) if cache else ""
            if cache and (known := cache.peek(key, GraphInfo)) and cache.restore(key, self.folder):
                return ExportedGraph(known, self.folder / known.name, (*source.reused, "conversion"))
            job = Convert(source.path, row.conversion or "", keep, inputs, symmetric)
            info = model.host.on_cpu(job, f"The conversion to {precision}", model.limits())
            if cache:
                cache.put(key, info, self.folder, [info.name, *info.data])
            return ExportedGraph(info, self.folder / info.name, source.reused)

        shared = row.calibrated and inputs.calibrated_on().start == 0
        graph, before = self._once(key_of(what), make), source.info.size_bytes
        is_idle = graph.info.precision != "fp32" and not keep and graph.info.size_bytes > 0.75 * before > _SMALL_GRAPH
        idle = [f"Most of the weights lie in layers that {precision} leaves in fp32, so it saves little."]
        return _with_warnings(graph, [_SHARED_CALIBRATION] * shared + idle * (is_idle and row.budget.integer))

    def _once(self, key: str, make: Callable[[], ExportedGraph]) -> ExportedGraph:
        if key not in self._known or self._has_more_room(key):
            self._limits[key] = self._model.limits()
            try:
                self._known[key] = make()
            except Failure as failure:
                self._model.limits()  # A job that the diagnosis' clock cut short may well succeed for another cell.
                self._known[key] = failure
        if isinstance(graph := self._known[key], Failure):
            raise graph
        return graph

    def _has_more_room(self, key: str) -> bool:
        """Whether a job ran into a limit that this cell's overrides raise."""
        now, then = self._model.limits(), self._limits[key]
        stopped = isinstance(self._known[key], TimedOut | OutOfMemory)
        return stopped and (now.seconds > then.seconds or now.memory > then.memory)


def _mismatch(graph: GraphInfo, precision: Precision, keep: list[str]) -> list[str]:
    is_dynamic = (precision, graph.precision) == ("int8", "int8-dynamic")
    if graph.precision == PRECISIONS[precision].stored_as or is_dynamic or (graph.derived and keep):
        return []
    return [f"This cell is {precision}, but its graph computes in {graph.precision}."]


def _with_warnings(graph: ExportedGraph, warnings: list[str]) -> ExportedGraph:
    return replace(graph, info=replace(graph.info, warnings=[*graph.info.warnings, *warnings]))
