"""The search as a step of one cell: its inputs, its place in the cache, and what a find does to it."""

import functools
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from parity.cache.footprint import Footprint
from parity.cache.store import key_of
from parity.core.arrays import Arrays
from parity.core.inputs import Inputs
from parity.core.report import Cell, Counterexample, Coverage, Finding
from parity.core.words import capital, quoted
from parity.lab import Trial
from parity.run.attachments import Attachments
from parity.run.cell import frozen_places, measure
from parity.run.cell_lab import CellLab
from parity.run.model import Model
from parity.search.requests import Explore, Explored
from parity.search.searcher import Searcher, SearchResult, recheck
from parity.search.space import Space


@dataclass
class Measured:
    """A cell, and what its diagnosis and the base need."""

    lab: CellLab
    cell: Cell
    trial: Trial | None
    failing_inputs: list[Arrays] = field(default_factory=list)
    advice: str | None = None
    """What only the trial's outputs could show, to stand before the diagnosis."""


@dataclass(frozen=True)
class _Fruitless:
    coverage: Coverage
    headroom: float | None
    footprint: Footprint
    """What the model depended on while it ran the search's inputs."""


class ModelSearch:
    """The cells of a model share its inputs."""

    def __init__(self, model: Model, attachments: Attachments) -> None:
        self._model, self._attachments = model, attachments
        self._explored: dict[int | None, tuple[Explored, Inputs]] = {}

    @functools.cached_property
    def _space(self) -> Space:
        built, spec = self._model.built, self._model.spec
        return Space.of(built.inputs, built.specs, spec.dims, spec.seed)

    def measure(self, lab: CellLab, log: Path | None = None, *, searching: bool) -> Measured:
        """The cell on its samples and, if it passes those, on the search's. The caller discards the trial."""
        measured = first = Measured(lab, *measure(lab, self._attachments, log))
        if first.cell.status == "pass" and searching and lab.spec.search:
            with self._attachments.optional(first.cell, "The search"):
                measured = self._search(first)
        if first.trial and first is not measured:
            first.trial.discard()
        return measured

    def _search(self, passed: Measured) -> Measured:
        """A find among the declared inputs becomes one more sample, on which the cell is measured again."""
        lab, cell = passed.lab, passed.cell
        result = self._result(lab)
        if find := result.find:
            file = self._attachments.counterexample(lab.key, find.arrays)
            example = Counterexample(file=file, description=find.description, declared=find.declared)
            if find.declared:
                failed, trial = measure(lab := lab.on(find.inputs), self._attachments)
                failed.reason = f"{capital(find.description)}. {failed.reason}"
                failed.findings = [Finding(kind="found", sizes=result.sizes)]
                failed.counterexample, failed.coverage, failed.reused = example, result.coverage, cell.reused
                return Measured(lab, failed, trial, result.failing)
            cell.counterexample = example
            saved = f" The input is `{file}`." if file else ""
            cell.warnings.append(f"Outside the declared inputs, the graph is {find.description}.{saved}")
        if result.headroom:
            cell.warnings.append(f"It overflows on inputs {result.headroom:g} times larger than yours.")
        told = frozen_places(passed.trial) if passed.trial else []
        if places := [place for place in result.coverage.unreached if place not in told]:
            cell.warnings.append(
                f"No input took the other side of the branch at {quoted(places)}, which the export froze."
            )
        cell.coverage = result.coverage
        return passed

    def _result(self, lab: CellLab) -> SearchResult:
        """Only a search that found nothing is kept."""
        model, count, graph = self._model, None if lab.spec.search is True else lab.spec.search, lab.graph()
        device = model.host.device_identity(lab.target, model.limits()) if model.cache else None
        cache = model.cache if model.identity and device is not None else None
        settings = (count, graph and graph.info.name, lab.target, lab.spec.output_rules, lab.is_decided_by_metric)
        key = key_of("search", model.host.identity, model.identity, device, settings)
        if cache and (known := cache.peek(key, _Fruitless)) and model.is_current(known.footprint):
            return SearchResult(known.coverage, headroom=known.headroom)
        if count not in self._explored:
            folder = model.folder / "sets" / uuid.uuid4().hex
            explored = model.in_copy(Explore(self._space, count, folder), "Choosing the search's inputs")
            self._explored[count] = explored, model.built.inputs.other(folder, 1 + len(explored.recipes))
        explored, inputs = self._explored[count]
        result = Searcher(lab, self._space, explored, inputs).search()
        if cache and not result.find:
            cache.put(key, _Fruitless(result.coverage, result.headroom, explored.footprint), Path(), [])
        return result


def with_inputs_of_the_head(cell: Cell, lab: CellLab, samples: Sequence[Arrays]) -> Cell:
    """The base's cell, once it has run the inputs that fail the pull request's."""
    if cell.status not in ("pass", "fail") or not samples or not (sizes := recheck(lab, samples)):
        return cell
    reason = cell.reason if cell.failing else "It is wrong on inputs that the search found."
    findings = [*cell.findings, Finding(kind="found", sizes=sizes)]
    return cell.model_copy(update={"status": "fail", "reason": reason, "findings": findings, "outputs": []})
