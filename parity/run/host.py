"""This machine, shared among the models of one run: its cores, memory and GPUs, and the processes to fork from."""

import contextlib
import os
import platform
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self, TypeVar

import psutil

from parity.cache.footprint import digest_file
from parity.cache.store import key_of
from parity.core.failures import Failure
from parity.errors import MachineError
from parity.model.requests import Preload, WarmUp
from parity.providers import installed, machine
from parity.providers.base import Target
from parity.providers.nvidia import gpus
from parity.providers.nvidia.gpus import Gpu
from parity.providers.runtime import IdentifyDevice, Runtime
from parity.workers.wire import Job
from parity.workers.worker import Limits, Worker

T = TypeVar("T")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
_DEFAULTS = {
    "PYTHONHASHSEED": "0",
    "ORT_DISABLE_TELEMETRY": "1",
    "OMP_WAIT_POLICY": "PASSIVE",  # Idle threads would otherwise spin on cores that other models need.
    # Otherwise each large tensor is mapped and unmapped, and a run spends its time on page faults.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "TOKENIZERS_PARALLELISM": "false",
}
_RUNTIME_MODULES = ("parity.providers.emulated", "parity.graph.binding", "parity.precisions.halves")
_TORCH_MODULES = ("parity.model.preload",)
_USABLE_MEMORY = 0.9


class Host:
    """Two processes import the heavy libraries once, and every worker is a fork of one of them.

    The one for models sees no GPU. The one for runtimes does, and never starts CUDA, which a fork would not survive.
    """

    def __init__(self, scratch: Path, *, models: int, revisions: int, needs_torch: bool, needs_gpu: bool) -> None:
        installed.require("onnxruntime", "onnx", *(("torch", "onnxscript") if needs_torch else ()))
        self.scratch = scratch
        self.cores = _cores()
        self.memory = _USABLE_MEMORY * _available_memory()
        self.gpus = gpus.visible()
        self.side_by_side = min(models, self.cores + 1 + len(self.gpus) * needs_gpu)
        self._builds_to_come, self._is_warm = models * revisions, False
        self._cancelled = threading.Event()
        self._busy_gpus: set[Gpu] = set()
        self._devices: dict[str, str | None] = {}
        self._room = threading.Condition()
        self._reserved: list[float] = []
        self._spawned: list[Worker] = []
        self._starter = ThreadPoolExecutor(2)
        (scratch / "logs").mkdir()
        self._torch = self._start(_TORCH_MODULES, NO_GPU) if needs_torch else None
        # Imported first, torch lends ONNX Runtime its CUDA libraries.
        lender = ["torch"] if needs_gpu and self.gpus and installed.package_folder("torch") else []
        self._runtime = self._start((*lender, *_RUNTIME_MODULES), {})
        self.identity = identity(self.gpus)

    def model_worker(self, *, with_torch: bool, gpu: Gpu | None = None) -> Worker:
        if gpu:
            return self._runtime.result().fork({"CUDA_VISIBLE_DEVICES": gpu.id})
        self._builds_to_come -= 1
        return (self._torch if with_torch and self._torch else self._runtime).result().fork(NO_GPU)

    def expect_dynamo(self) -> None:
        """Warms the exporter up for the models still to be built, if they are enough to repay it."""
        if self._torch and not self._is_warm and self._builds_to_come > 1:
            self._is_warm = True
            self._starter.submit(self._torch.result().call, WarmUp(), "Warming up", Limits())

    def on_cpu(self, job: Job[T], doing: str, limits: Limits) -> T:
        return self._runtime.result().once(job, doing, limits, NO_GPU)

    def on_provider(self, target: Target, job: Job[T], doing: str, limits: Limits) -> T:
        with self.provider_worker(target) as worker:
            return worker.call(job, doing, limits)

    @contextlib.contextmanager
    def provider_worker(self, target: Target) -> Iterator[Worker]:
        with self.gpu(machine.gpus_for(target.provider, target.format, target.options)) as gpu:
            environment = gpus.environment(gpu, target.format) if target.row.nvidia else NO_GPU
            with self._runtime.result().fork(environment) as worker:
                yield worker

    def device_identity(self, target: Target, limits: Limits) -> str | None:
        """What a cached run depends on beside `identity`, or None if that cannot be told."""
        if not target.row.picks_device:
            return repr([gpu.name for gpu in machine.gpus_for(target.provider, target.format, target.options)])
        if (key := key_of(target)) not in self._devices:
            job = IdentifyDevice(Runtime.of(target))
            self._devices[key] = self.on_provider(target, job, f"Starting {target.provider}", limits)
        return self._devices[key]

    @contextlib.contextmanager
    def gpu(self, among: Sequence[Gpu]) -> Iterator[Gpu | None]:
        """One of these to oneself, if there are any."""
        with self._room:
            self._room.wait_for(lambda: not among or not self._busy_gpus.issuperset(among))
            taken = [gpu for gpu in among if gpu not in self._busy_gpus][:1]
            self._busy_gpus.update(taken)
        try:
            yield next(iter(taken), None)
        finally:
            with self._room:
                self._busy_gpus.difference_update(taken)
                self._room.notify_all()

    @contextlib.contextmanager
    def reserve(self, size: float) -> Iterator[None]:
        """Waits until this many bytes are free of other models' reservations, or there is no other."""
        with self._room:
            self._room.wait_for(lambda: not self._reserved or sum(self._reserved) + size <= self.memory)
            self._reserved.append(size)
        try:
            yield
        finally:
            with self._room:
                self._reserved.remove(size)
                self._room.notify_all()

    def threads_now(self) -> int:
        return max(1, self.cores // max(1, len(self._reserved)))

    def cancel(self) -> None:
        self._cancelled.set()
        for worker in self._spawned:
            worker.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self._starter.shutdown()
        for worker in self._spawned:
            worker.close()

    def _start(self, modules: tuple[str, ...], environment: dict[str, str]) -> Future[Worker]:
        defaults = {name: value for name, value in _DEFAULTS.items() if name not in os.environ}
        worker = Worker.spawn(self.scratch / "logs", defaults | environment, self._cancelled)
        self._spawned.append(worker)

        def preload() -> Worker:
            try:
                worker.call(Preload(modules), "Importing them", Limits())
            except Failure as failure:
                raise MachineError(f"The libraries do not load: {failure} Run `onnx-parity doctor`.") from None
            return worker

        return self._starter.submit(preload)


def identity(cards: list[Gpu]) -> str:
    """A digest of all that is not the user's and can change a result: our code, the libraries and the hardware."""
    own_code = [digest_file(file) for file in sorted(Path(__file__).parents[1].rglob("*.py"))]
    hardware = sorted({(gpu.name, gpu.driver) for gpu in cards})
    tuning = {name: value for name, value in os.environ.items() if name.startswith(("ORT_", "NVIDIA_TF32", "CUDNN_"))}
    return key_of(own_code, installed.versions(), installed.names(), hardware, processor(), tuning)


def processor() -> str:
    with contextlib.suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.machine()


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, max(1, round(int(quota) / int(period))))
    return cores


def _available_memory() -> int:
    available: int = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available
