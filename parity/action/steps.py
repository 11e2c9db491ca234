"""The steps of action.yml. `prepare` and `publish` have the token; only `measure` runs the repository's code."""

import argparse
import glob
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from parity.action import caches, container, credentials, libraries, light, outcome, processes
from parity.action.inputs import Inputs
from parity.action.installer import Installer
from parity.action.job import Job
from parity.action.measure import measure as measure_models
from parity.action.prefetch import prefetch
from parity.action.state import State
from parity.baseline.commits import repository_root
from parity.errors import ExitCode, ParityError, UsageError
from parity.github.forks import refuse_fork_code
from parity.github.workflow import Workflow
from parity.workers.secrets import worker_environment

Environ = Mapping[str, str]


def main(argv: Sequence[str]) -> int:
    steps = {"prepare": prepare, "measure": measure, "publish": publish, "cleanup": cleanup}
    parser = argparse.ArgumentParser(prog="entrypoint.py", description="Runs one step of action.yml.")
    parser.add_argument("step", choices=[*steps, "job"])
    parser.add_argument("job", nargs="?", default="{}", help="for `job`: what to run, as JSON")
    args = parser.parse_args(argv)
    processes.interrupt_once()
    try:
        return Job(**json.loads(args.job)).run() if args.step == "job" else steps[args.step](os.environ)
    except (ParityError, OSError) as error:
        # A job runs while workflow commands are stopped.
        Workflow({} if args.step == "job" else os.environ).say("error", str(error))
        return _exit_code(error)
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED


def prepare(environ: Environ) -> int:
    """All that needs the token or must be trusted is done here, before any of the repository's code has run."""
    inputs, token = Inputs.from_environ(environ), environ.get("INPUT_TOKEN", "").strip()
    if inputs["mode"] == "check":
        refuse_fork_code(environ)
    clean = worker_environment(environ)
    withheld = sorted(environ.keys() - clean.keys())
    if refused := [name for name in inputs.listed("env") if name in withheld]:
        raise UsageError(f"`{refused[0]}` holds a GitHub token or commands the runner. Take it out of the input `env`.")
    state = State.create(environ, inputs, withheld)
    Workflow(environ).set_outputs(
        {"state": state.folder, "report-dir": state.report, "artifact-name": state.artifact_name}
    )
    # Apart from the job's Python, which the `install` commands may change.
    if libraries.missing(wanted := libraries.requirements()):
        libraries.install_apart(wanted, Installer(clean, state.folder / "tools"), state.libraries)
    if inputs["mode"] == "check" and (root := repository_root(state.directory)):
        git_env = credentials.git_environment(root, token, environ)
        base = prefetch(state.directory, inputs["base"] or None, environ, git_env)
        Workflow(environ).set_outputs(caches.github_outputs(state, environ, base))
    return ExitCode.PASS


def measure(environ: Environ) -> int:
    """Succeeds whatever the verdict, so that the report is uploaded and posted. `publish` fails the job."""
    state, workflow = _state(environ), Workflow(environ)
    if state.inputs["mode"] not in ("check", "merge"):
        return ExitCode.PASS
    clean = {name: value for name, value in worker_environment(environ).items() if name not in state.withheld}
    try:
        with workflow.commands_stopped():
            if state.inputs["mode"] == "check":
                code = measure_models(state, clean)
            else:
                code = light.run(state, "parity", ["merge", f"--out={state.report}", *_reports(state)], clean)
        code = outcome.settle(state.report, code, environ=environ)
    except KeyboardInterrupt:
        workflow.set_outputs({"code": int(outcome.settle(state.report, ExitCode.INTERRUPTED, outcome.CANCELLED))})
        raise
    except (ParityError, OSError) as error:
        workflow.say("error", str(error))
        code = outcome.settle(state.report, _exit_code(error), str(error))
    workflow.set_outputs({"code": int(code)})
    if state.artifact_name and not state.inputs["shard"] and (state.report / "report.html").is_file():
        # An artifact that is not zipped takes its file's name.
        page = shutil.copyfile(state.report / "report.html", state.folder / f"{state.artifact_name}.html")
        workflow.set_outputs({"page": page, "page-name": page.name})
    try:
        outcome.copy_out(state.report, state.directory / "parity-report")
    except OSError as error:
        workflow.say("warning", f"The report was not copied to parity-report/ ({error}). Use the output `report`.")
    return ExitCode.PASS


def publish(environ: Environ) -> int:
    state, workflow = _state(environ), Workflow(environ)
    inputs = state.inputs
    if inputs["mode"] == "triage":
        return light.run(state, "parity", inputs.triage_arguments(), environ)
    if inputs["mode"] == "comment":
        reports, gate = _reports(state), int(ExitCode.PASS)
        if len(reports) > 1:
            raise UsageError(f"`reports` matches {len(reports)} files. Name one, or join them with `mode: merge`.")
    else:
        # With no code, the step before was killed.
        gate = int(environ.get("PARITY_CODE") or outcome.settle(state.report, ExitCode.INTERRUPTED, outcome.CANCELLED))
        reports = [str(state.report / "report.json")]
    workflow.set_outputs({"report": reports[0]})
    links = {"artifact-url": environ.get("PARITY_ARTIFACT_URL"), "html-url": environ.get("PARITY_HTML_URL")}
    flags = [*state.leg.comment_arguments(), *(f"--{name}={url}" for name, url in links.items() if url)]
    # Only that command can see the label that accepts a failure.
    flags += ["--gate"] * (gate == ExitCode.FAIL)
    posted = light.run(state, "parity", [*inputs.comment_arguments(), *flags, reports[0]], environ)
    if gate == ExitCode.FAIL and posted == ExitCode.PASS:
        return posted
    if gate:
        print("The parity check failed. The job summary has the report.")
    return gate or posted


def cleanup(environ: Environ) -> int:
    state = _state(environ)
    container.remove(state)
    state.tidy()
    return ExitCode.PASS


def _state(environ: Environ) -> State:
    if not (folder := environ.get("PARITY_STATE")):
        raise UsageError("PARITY_STATE is not set. Set it to the `state` output of the step `prepare`.")
    return State(Path(folder))


def _reports(state: State) -> list[str]:
    # Path.glob takes no absolute pattern, and `runner.temp` is where an artifact belongs.
    names = (glob.glob(each, root_dir=state.directory, recursive=True) for each in state.inputs.lines("reports"))  # noqa: PTH207
    if not (found := sorted({str(state.directory / name) for matches in names for name in matches})):
        raise UsageError("No file matches the input `reports`. Download the artifacts first, and check the path.")
    return found


def _exit_code(error: Exception) -> ExitCode:
    return error.exit_code if isinstance(error, ParityError) else ExitCode.MACHINE
