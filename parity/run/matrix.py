"""A whole run: every model side by side, each through its steps, into one report."""

import contextlib
import os
import platform
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from parity.cache.store import Cache
from parity.config.project import Declared
from parity.core.failures import Unfinished, own_fault
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS
from parity.core.report import UNFINISHED, Environment, Report
from parity.errors import MachineError
from parity.gate.changes import with_change
from parity.gate.notices import outlived_known_failures
from parity.providers import installed
from parity.providers.nvidia import gpus
from parity.report.progress import Progress
from parity.run import plan
from parity.run.attachments import Attachments
from parity.run.base import Base, BaseRequest
from parity.run.host import Host, processor
from parity.run.latency import Stopwatch
from parity.run.model_check import ModelCheck
from parity.run.plan import CellKey, Options
from parity.run.results import Results
from parity.workers import janitor

INTERRUPTED = "The run was interrupted."


def run(models: Mapping[str, Declared], options: Options, base: BaseRequest | None = None) -> Report:
    """The cells, notices and environment. The caller adds what the gate needs, and then has it decide the verdict."""
    started, stopped, traceback = time.monotonic(), None, None
    cache = Cache.of(options.cache_folder, os.environ) if options.cache_folder else None
    with Progress() as progress:
        results = Results(progress)
        for declared in models.values():
            results.expect(keys := plan.keys(declared))
            for key in keys:
                if cell := plan.decided_without_running(key, declared, options):
                    results.finish(key, cell)
            results.expect_stand_ins(declared)
        try:
            _check_models(models, options, base, results, cache)
        except KeyboardInterrupt:
            stopped = INTERRUPTED
        except MachineError as error:
            stopped = str(error)
        except OSError as error:
            place = error.filename or tempfile.gettempdir()
            stopped = f"{place}: {error.strerror}. Free some space there, or set TMPDIR."
        except Exception as error:
            stopped, traceback = own_fault(error), Attachments(options.out).traceback("run", error)
    cells = []
    for key in (key for name in models for key in results.keys[name]):
        cell = results.cells.get(key) or key.error(Unfinished(f"{UNFINISHED} {stopped}"))
        cell.known_failure = models[key.model].spec_for(key.provider, key.precision).known_failure
        cell.traceback = cell.traceback or traceback
        cells.append(with_change(cell, None, measured=False) if base and not cell.change else cell)
    cells, dropped = plan.without_broken_defaults(cells, models)
    order = {name: index for index, name in enumerate(models)}
    notices = sorted(results.notices, key=lambda notice: order.get(notice.model or "", -1))
    return Report(
        verdict="fail",
        cells=cells,
        notices=[*notices, *dropped, *outlived_known_failures(cells)],
        incomplete=[stopped] if stopped else [],
        environment=Environment(
            versions=installed.versions(),
            gpus=[gpu.name for gpu in gpus.visible()],
            platform=f"{platform.system()}, {processor()}",
        ),
        seconds=round(time.monotonic() - started, 1),
    )


def _check_models(
    models: Mapping[str, Declared], options: Options, request: BaseRequest | None, results: Results, cache: Cache | None
) -> None:
    waiting = [key for name in models for key in results.waiting(name)]
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(host_for(models, waiting, options, revisions=2 if request else 1))
        base = Base(request, host.scratch / "base", list(models), cache) if request else None
        stack.callback(lambda: results.notices.extend(base.notices if base else []))
        checker = ModelCheck(host, cache, options, base, results, Attachments(options.out), Stopwatch(host))
        pool = ThreadPoolExecutor(max(1, host.side_by_side))
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(host.cancel)
        jobs = [pool.submit(checker.check, declared) for declared in models.values()]
        for job in wait(jobs, return_when=FIRST_EXCEPTION).done:
            job.result()
        checker.stopwatch.time_all(results)
        if cache:
            cache.trim()


@contextlib.contextmanager
def host_for(
    models: Mapping[str, Declared], keys: Collection[CellKey], options: Options, revisions: int = 1
) -> Iterator[Host]:
    specs = [models[name].spec for name in {key.model for key in keys}]
    with (
        tempfile.TemporaryDirectory(prefix="onnx-parity-", ignore_cleanup_errors=True) as folder,
        janitor.watching(Path(folder).resolve()),
        Host(
            Path(folder).resolve(),
            models=len(specs),
            revisions=revisions,
            needs_torch=bool(options.live) or any(spec.factory or spec.samples for spec in specs),
            needs_gpu=any(PROVIDERS[key.provider].nvidia or PRECISIONS[key.precision].autocast for key in keys),
        ) as host,
    ):
        yield host
