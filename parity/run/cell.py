"""Measuring one cell, on either revision: its graph, its run and its verdict, as a `Cell`."""

import re
from dataclasses import replace
from pathlib import Path

from parity.core.providers import meaningless
from parity.core.report import VIEWS, Cell, Finding
from parity.core.words import quoted
from parity.errors import MachineError
from parity.lab import Trial
from parity.providers.base import LacksPrecision, Unavailable
from parity.run.attachments import Attachments
from parity.run.cell_lab import CellLab
from parity.run.model import Model
from parity.run.plan import STAND_IN, CellKey
from parity.search.screen import screen


def measure(lab: CellLab, attachments: Attachments, log: Path | None = None) -> tuple[Cell, Trial | None]:
    """The caller discards the trial."""
    trial = None
    try:
        trial = lab.run_as_declared(log)
        cell = cell_of(lab, trial)
    except LacksPrecision as error:
        cell = lab.key.cell("skipped", str(error))
        cell.warnings = [f"Skipped. {error}"]
    except Unavailable as error:
        cell = lab.key.cell("unavailable", str(error))
    except (MachineError, OSError):
        raise
    except Exception as error:
        cell = attachments.error_cell(lab.key, error)
    return cell, trial


def measure_only(lab: CellLab) -> Cell:
    """With nothing kept for a diagnosis or the report's folder."""
    cell, trial = measure(lab, Attachments(None))
    if trial:
        trial.discard()
    return cell


def cell_of(lab: CellLab, trial: Trial) -> Cell:
    verdict, run = trial.verdict, trial.run
    cell = lab.key.cell(verdict.status, verdict.reason)
    cell.findings = verdict.findings
    if not lab.is_steady:
        cell = lab.key.cell("fail", "PyTorch gives two different results for one input, so no graph can match it.")
        # What else differs is then chance, but for a graph that cannot give the outputs at all.
        broken = [finding for finding in verdict.findings if finding.kind not in VIEWS]
        cell.findings = [Finding(kind="unsteady", sizes={0: 1.0}), *broken]
    unused = [f"The graph does not take the input `{name}`." for name in run.unused_inputs]
    cell.warnings = [*lab.model.built.warnings, *trial.graph.info.warnings, *unused, *run.warnings, *verdict.warnings]
    if cell.status == "pass":
        cell.warnings += _frozen_by_tracer(lab.model, trial)
        _note_if_its_own_reference(cell, lab, trial)
    cell.outputs, cell.failed_samples, cell.proof = verdict.outputs, verdict.failed_samples, run.proof
    cell.metric, cell.interface, cell.size_bytes = (
        verdict.metric,
        trial.graph.info.interface,
        trial.graph.info.size_bytes,
    )
    cell.reused = [*trial.graph.reused, *["run"] * trial.reused]
    if not lab.is_torch:
        cell.reason, cell.warnings = _of_a_graph(cell.reason), list(map(_of_a_graph, cell.warnings))
        cell.outputs = [each.model_copy(update={"finding": _of_a_graph(each.finding)}) for each in cell.outputs]
    return cell


def _of_a_graph(prose: str) -> str:
    """A verdict's words where the reference is another graph. The user's names, which are code, stay."""

    def renamed(found: re.Match[str]) -> str:
        starts_sentence = found.start() == 0 or prose[: found.start()].endswith(". ")
        return found[1] or ("The reference" if starts_sentence else "the reference")

    return re.sub(r"(`[^`]*`)|\bPyTorch\b", renamed, prose)


def _note_if_its_own_reference(cell: Cell, lab: CellLab, trial: Trial) -> None:
    """A reduced graph that is its own reference shows what a provider does to it, and not what it lost."""
    graph = trial.graph.info
    if graph.precision == "fp32" or not (reference := lab.reference_graph()) or graph.name != reference.info.name:
        return
    caveat = (
        f"This {graph.precision} graph is held against its own run on the CPU, so what {graph.precision} cost it was "
        "not measured. Name the fp32 file with `--against`, or as `reference` in a config."
    )
    if cell.provider == "cpu":
        cell.status, cell.reason = "inconclusive", caveat
    else:
        cell.warnings.append(caveat)


def hidden_by_the_cpu(model: Model, key: CellKey, cells: dict[CellKey, Cell]) -> list[str]:
    """The CPU provider computes a half-precision graph in fp32, and so passes what would overflow anywhere else."""
    twin = replace(key, provider=STAND_IN)
    if key.provider != "cpu" or cells[key].status != "pass" or meaningless(twin.provider, twin.precision):
        return []
    if twin not in cells and not _looks_wrong(lab := CellLab(model, twin, settings_of=key)):
        return []
    emulated = cells.get(twin) or measure_only(lab)
    opening = f"The CPU computes this {key.precision} graph in fp32, which hides a fault. With every tensor rounded:"
    return [f"{opening} {emulated.reason}"] if emulated.status == "fail" else []


def _looks_wrong(lab: CellLab) -> bool:
    """Without the reruns that a verdict would take."""
    with lab.model.unless_it_fails():
        return bool(screen(lab, range(lab.inputs.count)))
    return False


def frozen_places(trial: Trial) -> list[str]:
    """Where the tracer saw a tensor become a Python value."""
    warned = trial.graph.info.tracer_warnings
    return list(dict.fromkeys(each.source for each in warned if each.source and "Python" in each.text))


def _frozen_by_tracer(model: Model, trial: Trial) -> list[str]:
    """A value that the tracer froze in the user's own code is a fault that waits for another input."""
    places = [place for place in frozen_places(trial) if (model.home / place.rpartition(":")[0]).is_file()]
    advice = "No sample shows a difference; if another input would change it, add that one."
    return [f"The tracer froze a tensor's value or size at {quoted(places)}. {advice}"] if places else []
