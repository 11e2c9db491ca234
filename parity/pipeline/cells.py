"""Measuring the cells of one model at one revision."""

import hashlib
import os
import re
import time
import traceback
from pathlib import Path

from parity.compare.pictures import picture
from parity.errors import MachineError
from parity.files import write_atomically
from parity.graph.jobs import Ship
from parity.measure.graphs import Graphs, is_symmetric
from parity.measure.model import Model
from parity.measure.trials import Trial, target_for, try_out
from parity.pipeline.plan import Slot
from parity.providers.base import LacksPrecision, Unavailable
from parity.providers.native_log import plain
from parity.report.schema import Cell, Picture
from parity.sources import one_line
from parity.words import quoted
from parity.workers.secrets import redact
from parity.workers.wire import Failure

_LONGEST_LOG = 8 << 20


def measure(model: Model, graphs: Graphs, slot: Slot, log: Path | None = None) -> tuple[Cell, Trial | None]:
    started = time.monotonic()
    trial = None
    try:
        made = graphs.of(slot.precision, slot.provider)
        trial = try_out(model, made, target_for(model, slot.provider, slot.precision), slot.precision, log=log)
        cell = _judged(model, slot, trial)
    except LacksPrecision as error:
        cell = slot.cell("skipped", str(error))
        cell.warnings = [f"Skipped. {error}"]
    except Unavailable as error:
        cell = slot.cell("unavailable", str(error))
    except Failure as failure:
        cell = slot.cell("error", str(failure))
    except (MachineError, OSError):
        raise
    except Exception as error:
        cell = slot.cell("error", own_fault(error))
    cell.seconds = round(time.monotonic() - started, 2)
    return cell, trial


def own_fault(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__}: {one_line(str(error))} (at {Path(place.filename).name}:{place.lineno})"
    return f"onnx-parity itself failed: {cause}. Please report this as a bug."


def _judged(model: Model, slot: Slot, trial: Trial) -> Cell:
    verdict, ran = trial.verdict, trial.ran
    cell = slot.cell(verdict.status, verdict.reason)
    if model.consistency.status == "fail":
        cell = slot.cell("fail", "PyTorch gives two different results for one input, so no graph can match it.")
    unused = [f"The graph does not take the input `{name}`." for name in ran.unused_inputs]
    cell.warnings = [*model.built.warnings, *trial.made.graph.warnings, *unused, *ran.warnings, *verdict.warnings]
    if cell.status == "pass":
        cell.warnings += _frozen_by_tracer(model, trial)
    cell.outputs, cell.failed_samples, cell.proof = verdict.outputs, verdict.failed_samples, ran.proof
    cell.reused = [*trial.made.reused, *["run"] * trial.reused]
    return cell


def _frozen_by_tracer(model: Model, trial: Trial) -> list[str]:
    """A value that the tracer froze in the user's own code is a fault that waits for another input."""
    places = [each.source for each in trial.made.graph.tracer_warnings if each.source and "Python" in each.text]
    places = [place for place in dict.fromkeys(places) if (model.home / place.rpartition(":")[0]).is_file()]
    advice = "No sample shows a difference; if another input would change it, add that one."
    return [f"The tracer froze a tensor's value or size at {quoted(places)}. {advice}"] if places else []


def picture_of(model: Model, trial: Trial) -> Picture | None:
    return picture(trial.pairs, trial.verdict, model.spec.outputs) if model.spec.pictures else None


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
