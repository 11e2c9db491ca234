"""One cell's run, in a worker."""

import pkgutil
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from parity import providers
from parity.arrays import Arrays, save_arrays
from parity.model.inputs import Inputs
from parity.providers.base import Refused, Session, Target, Unavailable
from parity.report.schema import Proof
from parity.sources import one_line
from parity.workers.wire import Failure, Job


@dataclass(frozen=True)
class Runtime:
    """A provider as the parent knows it, for a worker to open."""

    target: Target
    implementation: str

    @classmethod
    def of(cls, target: Target) -> "Runtime":
        return cls(target, providers.IMPLEMENTATIONS[target.provider])

    def open(self, graph: Path, all_feeds: Iterable[Arrays]) -> Session:
        from parity.running.binding import shape_ranges

        session: Session = pkgutil.resolve_name(self.implementation)(graph, self.target, shape_ranges(all_feeds))
        return session


@dataclass(frozen=True)
class Ran:
    unavailable: str | None = None
    """Why the provider cannot run here. Nothing else is set then."""
    proof: Proof | None = None
    refusals: dict[int, str] = field(default_factory=dict)
    """The samples that the graph could not run, each with the runtime's message."""
    unused_inputs: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Run(Job[Ran]):
    graph: Path
    runtime: Runtime
    inputs: Inputs
    count: int
    """How many samples to run, from the first."""
    outputs: list[str]
    optional: list[str]
    into: Path
    """Gets a subfolder for each sample that ran, with the outputs under the model's names."""

    def run(self) -> Ran:
        from parity.graph import files
        from parity.running.binding import Binding, match_outputs

        binding = Binding(files.load(self.graph), self.inputs)
        try:
            session = self.runtime.open(self.graph, (binding.feeds(self.inputs.sample(i)) for i in range(self.count)))
        except Unavailable as error:
            return Ran(unavailable=str(error))
        except Refused as error:
            raise Failure(f"The graph does not load on {self.runtime.target.provider}: {self._brief(error)}.") from None
        refusals = {}
        self.into.mkdir(parents=True, exist_ok=True)
        with session:
            for index in range(self.count):
                try:
                    results = session.run(binding.feeds(self.inputs.sample(index)))
                except Refused as error:
                    refusals[index] = self._brief(error)
                    continue
                names = match_outputs(list(results), self.outputs, self.optional)
                save_arrays(self.into / str(index), {names[name]: array for name, array in results.items()})
            used = {*binding.sources.values(), *self.inputs.constants}
            unused = [name for name in self.inputs.names if name not in used]
            return Ran(proof=session.proof, refusals=refusals, unused_inputs=unused, warnings=session.warnings())

    def _brief(self, error: Refused) -> str:
        return brief(str(error).replace(f"Load model from {self.graph} failed:", ""))


def brief(message: str) -> str:
    """A runtime's message without its error codes."""
    text = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : ", "", " ".join(message.split()))
    return one_line(text.removesuffix(" Please fix either the inputs/outputs or the model."))
