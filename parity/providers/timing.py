"""Timing graphs against each other on one provider, in a worker."""

import contextlib
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from parity.core.arrays import Arrays
from parity.core.failures import Failure
from parity.core.inputs import Inputs
from parity.providers.base import Refused, Session
from parity.providers.run_graph import brief
from parity.providers.runtime import Runtime
from parity.workers.wire import Job

_ROUNDS = 5
_ROUND_SECONDS = 0.3
_FEWEST_TURNS, _MOST_TURNS = 2, 500


@dataclass(frozen=True)
class Timed:
    graph: Path
    runtime: Runtime


@dataclass(frozen=True)
class TimeInTurn(Job[list[list[float]]]):
    """For each graph, its milliseconds on the export example in each round.

    The graphs take turns call by call, so that whatever slows the machine slows them alike. Each round loads them
    anew, since where a session's memory happens to lie moves its time by several percent.
    """

    graphs: list[Timed]
    inputs: Inputs

    def run(self) -> list[list[float]]:
        from parity.graph import files
        from parity.graph.binding import Binding

        feeds = [Binding(files.load(each.graph), self.inputs).feeds(self.inputs.sample(0)) for each in self.graphs]
        loads = 1 if self.graphs[0].runtime.target.row.builds_engines else _ROUNDS
        rounds = []
        try:
            for _ in range(loads):
                with contextlib.ExitStack() as stack:
                    opened = [
                        (stack.enter_context(each.runtime.open(each.graph, [given])), given)
                        for each, given in zip(self.graphs, feeds, strict=True)
                    ]
                    rounds += [_one_round(opened) for _ in range(_ROUNDS // loads)]
        except Refused as error:
            raise Failure(f"{brief(str(error))}.") from None
        return [list(times) for times in zip(*rounds, strict=True)]


def _one_round(opened: Sequence[tuple[Session, Arrays]]) -> list[float]:
    for session, feeds in opened:
        session.run(feeds)
    times: list[list[float]] = [[] for _ in opened]
    deadline = time.monotonic() + _ROUND_SECONDS * len(opened)
    for turn in range(_MOST_TURNS):
        for (session, feeds), own in list(zip(opened, times, strict=True))[:: -1 if turn % 2 else 1]:
            started = time.perf_counter()
            session.run(feeds)
            own.append(1000 * (time.perf_counter() - started))
        if turn + 1 >= _FEWEST_TURNS and time.monotonic() > deadline:
            break
    return [statistics.median_low(own) for own in times]
