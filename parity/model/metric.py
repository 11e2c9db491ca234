"""The user's metric, beside the model. A graph runs in another worker, so there the function waits in a thread."""

import contextlib
import math
import queue
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from parity.core.arrays import Array, Arrays, StoredArrays
from parity.core.failures import Failure
from parity.core.sources import describe
from parity.core.words import quoted
from parity.model import user_code
from parity.model.calls import Call, load_call, save_call
from parity.model.loaded import loaded
from parity.model.requests import ContinueMetric, Scored, ScoreReference
from parity.model.subject import seed_everything

_events: queue.SimpleQueue[Call | None] = queue.SimpleQueue()
"""From the function's thread: each call of `predict`, and None once it has ended."""
_answers: queue.SimpleQueue[Arrays] = queue.SimpleQueue()
_running: list[Callable[[], float | None]] = []


def score_reference(job: ScoreReference) -> tuple[float | None, float | None]:
    model, layouts = loaded(), list[dict[str, tuple[tuple[int, ...], np.dtype[Any]]]]()
    folder = model.inputs.folder.with_name("metric")

    def of_reference(call: Call) -> Arrays:
        save_call(folder, call)
        outputs = model.subject.reference(folder)
        layouts.append({name: (each.shape, each.dtype) for name, each in outputs.items()})
        return outputs

    score, blind = _score(job.function, of_reference), None
    if not layouts:
        raise _failure(job.function, "never calls `predict`, so it would score every graph alike")
    random = np.random.default_rng(0)

    def of_noise(_: Call) -> Arrays:
        return {name: random.normal(size=shape).astype(dtype) for name, (shape, dtype) in layouts.pop(0).items()}

    with contextlib.suppress(Failure):
        blind = _score(job.function, of_noise)
    return score, blind


def go_on(job: ContinueMetric) -> Scored | None:
    if _running:
        _answers.put(StoredArrays(job.outputs))
    else:
        future = ThreadPoolExecutor(1).submit(_score, job.function, _of_graph)
        future.add_done_callback(lambda _: _events.put(None))
        _running.append(future.result)
    if (call := _events.get()) is None:
        return Scored(_running[0]())
    save_call(job.inputs, call)
    return None


def _of_graph(call: Call) -> Arrays:
    _events.put(call)
    return _answers.get()


def _score(target: str, run: Callable[[Call], Arrays]) -> float | None:
    model, one_at_a_time = loaded(), threading.Lock()
    subject, names, example = model.subject, model.inputs.names, load_call(model.inputs.folder / "0")

    def predict(sample: Any) -> dict[str, Any]:
        given = {leaf.name: leaf.value for leaf in subject.parameters.call_with(sample).leaves()}
        if not isinstance(sample, Mapping) and len(given) == len(names):
            given = dict(zip(names, given.values(), strict=True))
        if missing := [name for name in names if name not in (*given, *model.inputs.constants)]:
            raise _failure(target, f"calls `predict` without {quoted(missing, 8)}. Pass what a sample holds")
        call = example.filled(given)
        with one_at_a_time:
            return {name: subject.tensor(_as_in_pytorch(each, name)) for name, each in run(call).items()}

    function = user_code.find(subject.declared, "metric", target, subject.home)
    seed_everything(subject.declared.spec.seed)
    try:
        given = function(predict)
    except Failure:
        raise
    except (Exception, SystemExit) as error:
        raise _failure(target, f"raised {describe(error, subject.home)}") from error
    try:
        value = float(None if isinstance(given, str | Mapping) else given)  # type: ignore[arg-type]
    except (TypeError, ValueError, RuntimeError):
        raise _failure(target, f"returns a {type(given).__name__}. Return one number, higher if better") from None
    return value if math.isfinite(value) else None


def _as_in_pytorch(values: Array, name: str) -> Array:
    """A graph may return halves where PyTorch has float32."""
    like = loaded().inputs.reference(0).get(name) if values.dtype == np.float16 else None
    return values if like is None else values.astype(like.dtype)


def _failure(target: str, what: str) -> Failure:
    return Failure(loaded().subject.declared.at("metric", f"the metric `{target}` {what}."))
