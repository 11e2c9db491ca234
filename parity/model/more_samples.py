"""Further sets of samples for a model that is built already, each in a folder of its own. Imports no torch."""

import contextlib
import signal
from collections.abc import Iterator

import numpy as np

from parity.core.arrays import Arrays
from parity.core.failures import Failure
from parity.core.inputs import Inputs
from parity.model import samples
from parity.model.loaded import loaded
from parity.model.requests import RunMore

_ENDLESS_SECONDS = 60


def run_all(job: RunMore) -> list[int]:
    return [index for index in job.samples if run(job.inputs, index)]


def run(inputs: Inputs, index: int) -> bool:
    """Whether this could be the user's input: the reference takes it, and gives numbers as it does for theirs."""
    model = loaded()
    try:
        with time_limit():
            samples.run_reference(model.subject, inputs.folder / str(index), inputs.references / str(index))
    except Failure:
        return False
    finite = [_is_finite(each) for each in (inputs.sample(index), model.inputs.reference(0), inputs.reference(index))]
    return finite != [True, True, False]


def _is_finite(named: Arrays) -> bool:
    return all(each.dtype.kind != "f" or np.isfinite(each).all() for each in named.values())


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """For a loop that never ends on a strange input, such as one that waits for zeros to converge."""

    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(_ENDLESS_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
