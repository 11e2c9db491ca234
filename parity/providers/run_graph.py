"""Running a graph's samples on a provider, in a worker."""

import contextlib
import re
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from parity.core.arrays import Arrays, StoredArrays, save_arrays
from parity.core.failures import BadOptions, Failure, lacks_memory, rejection
from parity.core.inputs import Inputs
from parity.core.report import Proof
from parity.core.sources import one_line
from parity.core.words import quoted
from parity.providers.base import Refused, Session
from parity.providers.native_log import stderr_into
from parity.providers.runtime import Runtime
from parity.workers.wire import Job

if TYPE_CHECKING:
    from parity.graph.binding import Binding


@dataclass(frozen=True)
class RunResult:
    proof: Proof
    refusals: dict[int, str] = field(default_factory=dict)
    """The samples that the graph could not run, each with the runtime's message."""
    unused_inputs: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    seconds_per_sample: float = 0.0


@dataclass(frozen=True)
class Run(Job[RunResult]):
    graph: Path
    runtime: Runtime
    inputs: Inputs
    samples: list[int]
    outputs: list[str]
    optional: list[str]
    into: Path
    """Gets a subfolder for each sample that ran, with the outputs under the model's names."""
    log: Path | None = None
    """Gets what the runtime says, as it says it, so that a crash or a timeout loses none of it."""

    def run(self) -> RunResult:
        with contextlib.ExitStack() as stack:
            if self.log:
                stack.enter_context(stderr_into(stack.enter_context(self.log.open("ab"))))
            return self._run()

    def _run(self) -> RunResult:
        opened, refusals = self.open(), {}
        self.into.mkdir(parents=True, exist_ok=True)
        started = time.monotonic()
        with opened.session as session:
            for index in self.samples:
                if error := opened.run(self.inputs.sample(index), self.into / str(index)):
                    refusals[index] = self.brief(error)
                    if index == 0 or lacks_memory(error):
                        which = f"sample {index}" if index else "the first sample"
                        provider = self.runtime.target.provider
                        message = f"The graph loads on {provider}, but cannot run {which}: {refusals[index]}."
                        raise rejection(message, error) from None
            used = {*opened.binding.sources.values(), *self.inputs.constants}
            unused = [name for name in self.inputs.names if name not in used]
            seconds = (time.monotonic() - started) / len(self.samples)
            return RunResult(session.proof, refusals, unused, session.warnings(), seconds)

    def open(self) -> "_Opened":
        from parity.graph import files
        from parity.graph.binding import Binding

        binding = Binding(files.load(self.graph), self.inputs)
        return _Opened(
            self, binding, self._open(lambda: (binding.feeds(self.inputs.sample(at)) for at in self.samples))
        )

    def _open(self, all_feeds: Callable[[], Iterable[Arrays]]) -> Session:
        target = self.runtime.target
        try:
            return self.runtime.open(self.graph, all_feeds())
        except Refused as error:
            cause = self.brief(error)
            failure = rejection(f"The graph does not load on {target.provider}: {cause}.", error)
        # An engine's second build would take as long as the first.
        if target.options and not target.row.builds_engines:
            plain = replace(self.runtime, target=target.model_copy(update={"options": {}}))
            with contextlib.suppress(Refused, Failure), plain.open(self.graph, all_feeds()):
                failure = BadOptions(
                    f"{target.provider} loads the graph, but not with the options {quoted(target.options)}: {cause}. "
                    "Check their names and values."
                )
        raise failure

    def brief(self, error: Refused) -> str:
        print(error, file=sys.stderr, flush=True)  # The log gets it whole.
        return brief(str(error).replace(f"Load model from {self.graph} failed:", ""))


@dataclass(frozen=True)
class _Opened:
    job: Run
    binding: "Binding"
    session: Session

    def run(self, sample: Arrays, into: Path) -> Refused | None:
        from parity.graph.binding import match_outputs

        try:
            results = self.session.run(self.binding.feeds(sample))
        except Refused as error:
            return error
        names = match_outputs(list(results), self.job.outputs, self.job.optional)
        save_arrays(into, {names[name]: array for name, array in results.items()})
        return None


_kept_open: list[_Opened] = []


@dataclass(frozen=True)
class OpenSession(Job[None]):
    """Loads the graph for the shapes of these samples, and keeps it for `RunStep`."""

    like: Run

    def run(self) -> None:
        _kept_open.append(self.like.open())


@dataclass(frozen=True)
class RunStep(Job[str | None]):
    """Returns the runtime's message if it refuses the inputs."""

    inputs: Path
    into: Path

    def run(self) -> str | None:
        error = _kept_open[0].run(StoredArrays(self.inputs), self.into)
        return _kept_open[0].job.brief(error) if error else None


def brief(message: str) -> str:
    """A runtime's message without its error codes."""
    text = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : ", "", " ".join(message.split()))
    return one_line(text.removesuffix(" Please fix either the inputs/outputs or the model."))
