"""Measuring the cells of one model at one revision."""

import hashlib
import os
import re
import time
import traceback
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from parity.compare.pictures import picture
from parity.config.project import Declared
from parity.core.failures import Failure
from parity.core.providers import meaningless
from parity.errors import MachineError
from parity.files import write_atomically
from parity.graph.jobs import Ship
from parity.measure.graphs import Graphs, is_symmetric
from parity.measure.model import Model
from parity.measure.trials import Trial, rules_for, target_for, try_out
from parity.pipeline.plan import STAND_IN, Slot
from parity.providers.base import LacksPrecision, Unavailable
from parity.providers.native_log import plain
from parity.report.schema import VIEWS, Cell, Finding, Picture
from parity.sources import one_line
from parity.words import quoted
from parity.workers.secrets import redact

_LONGEST_LOG = 8 << 20


def for_cell(model: Model, graphs: Graphs, slot: Slot) -> tuple[Model, Graphs]:
    view = model.under(model.declared.spec_for(slot.provider, slot.precision))
    return view, graphs.under(view)


def measure(model: Model, graphs: Graphs, slot: Slot, log: Path | None = None) -> tuple[Cell, Trial | None]:
    """Takes the model and its graphs as `for_cell` gives them."""
    started = time.monotonic()
    trial = None
    try:
        made = graphs.of(slot.precision, slot.provider)
        trial = try_out(model, made, target_for(model, slot.provider, slot.precision), slot.precision, log=log)
        cell = _judged(model, graphs, slot, trial)
    except LacksPrecision as error:
        cell = slot.cell("skipped", str(error))
        cell.warnings = [f"Skipped. {error}"]
    except Unavailable as error:
        cell = slot.cell("unavailable", str(error))
    except Failure as failure:
        cell = slot.error(failure)
    except (MachineError, OSError):
        raise
    except Exception as error:
        cell = slot.error(Failure(own_fault(error)))
    cell.seconds = round(time.monotonic() - started, 2)
    return cell, trial


def own_fault(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__}: {one_line(str(error))} (at {Path(place.filename).name}:{place.lineno})"
    return f"onnx-parity itself failed: {cause}. Please report this as a bug."


def _judged(model: Model, graphs: Graphs, slot: Slot, trial: Trial) -> Cell:
    verdict, ran = trial.verdict, trial.ran
    cell = slot.cell(verdict.status, verdict.reason)
    cell.findings = verdict.findings
    if model.consistency.status == "fail":
        cell = slot.cell("fail", "PyTorch gives two different results for one input, so no graph can match it.")
        # What else differs is then chance, but for a graph that cannot give the outputs at all.
        broken = [finding for finding in verdict.findings if finding.kind not in VIEWS]
        cell.findings = [Finding(kind="unsteady", sizes={0: 1.0}), *broken]
    unused = [f"The graph does not take the input `{name}`." for name in ran.unused_inputs]
    cell.warnings = [*model.built.warnings, *trial.made.graph.warnings, *unused, *ran.warnings, *verdict.warnings]
    if cell.status == "pass":
        cell.warnings += _frozen_by_tracer(model, trial)
        _held_against_itself(cell, model, graphs, trial)
    cell.outputs, cell.failed_samples, cell.proof = verdict.outputs, verdict.failed_samples, ran.proof
    cell.reused = [*trial.made.reused, *["run"] * trial.reused]
    return cell


def _held_against_itself(cell: Cell, model: Model, graphs: Graphs, trial: Trial) -> None:
    """A reduced graph that is its own reference shows what a provider does to it, and not what it lost."""
    graph = trial.made.graph
    if model.is_torch or graph.precision == "fp32" or graph.name != graphs.reference().graph.name:
        return
    caveat = (
        f"This {graph.precision} graph is held against its own run on the CPU, so what {graph.precision} cost it was "
        "not measured. Name the fp32 file with `--against`, or as `reference` in a config."
    )
    if cell.provider == "cpu":
        cell.status, cell.reason = "inconclusive", caveat
    else:
        cell.warnings.append(caveat)


def hidden_by_the_cpu(model: Model, graphs: Graphs, slot: Slot, cells: Mapping[Slot, Cell]) -> list[str]:
    """The CPU provider computes a half-precision graph in fp32, and so passes what would overflow anywhere else."""
    twin = replace(slot, provider=STAND_IN)
    if slot.provider != "cpu" or cells[slot].status != "pass" or meaningless(twin.provider, twin.precision):
        return []
    emulated = cells.get(twin)
    if emulated is None:
        emulated, trial = measure(*for_cell(model, graphs, slot), twin)
        if trial:
            trial.discard()
    opening = f"The CPU computes this {slot.precision} graph in fp32, which hides a fault. With every tensor rounded:"
    return [f"{opening} {emulated.reason}"] if emulated.status == "fail" else []


def with_known_failure(cell: Cell, declared: Declared) -> Cell:
    reason = declared.spec_for(cell.provider, cell.precision).known_failure
    return cell.model_copy(update={"known_failure": reason})


def _frozen_by_tracer(model: Model, trial: Trial) -> list[str]:
    """A value that the tracer froze in the user's own code is a fault that waits for another input."""
    places = [each.source for each in trial.made.graph.tracer_warnings if each.source and "Python" in each.text]
    places = [place for place in dict.fromkeys(places) if (model.home / place.rpartition(":")[0]).is_file()]
    advice = "No sample shows a difference; if another input would change it, add that one."
    return [f"The tracer froze a tensor's value or size at {quoted(places)}. {advice}"] if places else []


def picture_of(model: Model, trial: Trial) -> Picture | None:
    return picture(trial.pairs, trial.verdict, rules_for(model, trial.pairs)) if model.spec.pictures else None


def keep_graph(model: Model, slot: Slot, trial: Trial, out: Path) -> str:
    """Returns the graph's path within `out`. TensorRT's int8 is a graph of its own."""
    own = is_symmetric(slot.provider, slot.precision)
    path = Path("graphs", file_name(slot.model), f"{slot.precision}{'-tensorrt' if own else ''}.onnx")
    model.host.on_cpu(Ship(trial.made.path, out.absolute() / path), "Keeping the graph", model.limits())
    return path.as_posix()


def keep_log(slot: Slot, log: Path, out: Path) -> str | None:
    """Returns its path within `out`, if the runtime said anything. Of a very long log, the end is kept."""
    if not log.exists() or not (text := plain(log.read_bytes()[-_LONGEST_LOG:])):
        return None
    path = Path("logs", f"{file_name(slot.model)}-{slot.provider}-{slot.precision}.log")
    write_atomically(out / path, redact(text, os.environ))
    return path.as_posix()


def file_name(model: str) -> str:
    """A model's name is the user's text, so it may be no safe name for a file."""
    safe = re.sub(r"[^\w.-]|^\.", "_", model, flags=re.ASCII)[:80]
    return safe if safe == model else f"{safe}-{hashlib.sha256(model.encode(errors='replace')).hexdigest()[:8]}"
