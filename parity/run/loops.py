"""A graph that is fed its own outputs. The provider's worker runs each step, and the model's makes the next inputs."""

import uuid
from dataclasses import replace
from pathlib import Path

from parity.core.failures import Failure
from parity.core.inputs import Inputs
from parity.model.requests import Advance
from parity.providers.run_graph import OpenSession, Run, RunStep
from parity.run.model import Model


def run_loop(model: Model, job: Run, loop: Inputs) -> tuple[Path, dict[int, str]]:
    """The folder with each step's outputs, and the step that could not be run, if any, with the reason."""
    folder, target = model.folder / "results" / uuid.uuid4().hex, job.runtime.target
    job, doing = replace(job, inputs=loop, samples=list(range(loop.count))), f"The loop on {target.provider}"
    with model.host.provider_worker(target) as provider, model.copy() as carrier:
        provider.call(OpenSession(job), doing, model.limits())
        state = loop.folder / "0"
        for step in range(loop.count):
            outputs, following = folder / str(step), folder / f"state-{step % 2}"
            if refusal := provider.call(RunStep(state, outputs), doing, model.limits()):
                return folder, {step: refusal}
            try:
                carrier.call(Advance(loop, step, state, outputs, following), "`carry`", model.limits())
            except Failure as failure:
                model.limits()
                return folder, {step: f"its outputs cannot be carried on. {str(failure).rstrip('.')}"}
            state = following
    return folder, {}
