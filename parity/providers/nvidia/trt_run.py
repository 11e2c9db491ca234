"""Executing a TensorRT engine, in memory that PyTorch allocates."""

import math
from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np
import torch

from parity.core.arrays import Array
from parity.providers.base import Refused, Unavailable
from parity.providers.nvidia.trt_build import Library, graph_name

UNWRITTEN = 0xFF
"""NaN in every floating-point type. Recycled memory could hold the last run's right answer."""


class Device:
    """The GPU, and the stream that engines run on."""

    name = "cuda"

    def __init__(self) -> None:
        if not torch.cuda.is_available():
            raise Unavailable(
                f"trt-engine holds its tensors in PyTorch, and torch {torch.__version__} cannot use this GPU. "
                "Install a PyTorch built for a CUDA that the driver runs."
            )
        self._stream = torch.cuda.Stream()

    def execute(self, context: Any) -> bool:
        torch.cuda.synchronize()
        started = context.execute_async_v3(self._stream.cuda_stream)
        torch.cuda.synchronize()
        return bool(started)


def _allocator(trt: Any, device: str) -> Any:
    """For outputs whose size depends on the data: TensorRT asks for memory, and then tells the shape."""

    class Allocator(trt.IOutputAllocator):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.IOutputAllocator.__init__(self)
            self.buffers: dict[str, torch.Tensor] = {}
            self.shapes: dict[str, tuple[int, ...]] = {}

        def reallocate_output(self, name: str, memory: int, size: int, alignment: int) -> int:
            if name not in self.buffers or len(self.buffers[name]) < size:
                self.buffers[name] = torch.empty(max(size, 1), dtype=torch.uint8, device=device)
            return self.buffers[name].data_ptr()

        def notify_shape(self, name: str, shape: Any) -> None:
            self.shapes[name] = tuple(shape)

    return Allocator()


class Runner:
    def __init__(self, library: Library, plan: bytes, device: Device) -> None:
        trt = library.trt
        library.errors.clear()
        self.library, self.device = library, device
        self.runtime = trt.Runtime(library.logger)
        self.engine = self.runtime.deserialize_cuda_engine(plan)
        if self.engine is None:
            raise library.refusal("load the engine")
        self.context = self.engine.create_execution_context()
        if self.context is None:
            raise library.refusal("prepare the engine")
        names = [self.engine.get_tensor_name(index) for index in range(self.engine.num_io_tensors)]
        self.inputs = [name for name in names if self.engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT]
        self.outputs = [name for name in names if self.engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT]
        self.allocator = _allocator(trt, device.name)

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """Outputs have the engine's types."""
        self.library.errors.clear()
        self.allocator.shapes.clear()
        try:
            # Inputs first, as output shapes follow from them. `memory` keeps every buffer alive until the end.
            memory = {name: self._bind_input(name, feeds) for name in self.inputs}
            shapes = {name: tuple(self.context.get_tensor_shape(name)) for name in self.outputs}
            for name, shape in shapes.items():
                if -1 not in shape:
                    memory[name] = self._bind(name, math.prod(shape) * self._dtype(name).itemsize)
                elif not self.context.set_output_allocator(name, self.allocator):
                    raise self.library.refusal(f"bind output `{name}`")
            if not self.device.execute(self.context):
                raise self.library.refusal("run the engine")
            memory, shapes = self.allocator.buffers | memory, shapes | self.allocator.shapes
            return {name: self._read(name, memory.get(name), shapes[name]) for name in self.outputs}
        except (RuntimeError, ValueError) as error:  # CUDA's faults, and shapes that TensorRT could not work out.
            raise Refused(f"{self.library.refusal('run the engine')} {error}") from error

    def _dtype(self, name: str) -> np.dtype[Any]:
        trt, kind = self.library.trt, self.engine.get_tensor_dtype(name)
        try:
            dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16 if kind == trt.bfloat16 else trt.nptype(kind))
        except TypeError as error:
            raise Refused(f"`{name}` has the type {kind.name}, which cannot be compared.") from error
        return dtype

    def _bind_input(self, name: str, feeds: Mapping[str, Array]) -> torch.Tensor:
        if (source := graph_name(name, feeds)) not in feeds:
            raise Refused(f"The graph's input `{source}` was given no value.")
        # TensorRT has no float64, and takes such an input as float32.
        array = np.array(feeds[source], dtype=self._dtype(name), order="C")
        if not self.context.set_input_shape(name, array.shape):
            raise self.library.refusal(f"take the shape {list(array.shape)} for input `{source}`")
        return self._bind(name, array.nbytes, array)

    def _bind(self, name: str, size: int, content: Array | None = None) -> torch.Tensor:
        on_host = self.engine.get_tensor_location(name) == self.library.trt.TensorLocation.HOST
        # Even an empty tensor needs an address.
        buffer = torch.full(
            (max(size, 1),), UNWRITTEN, dtype=torch.uint8, device="cpu" if on_host else self.device.name
        )
        if content is not None and size:
            buffer.copy_(torch.from_numpy(content.reshape(-1).view(np.uint8)))
        if not self.context.set_tensor_address(name, buffer.data_ptr()):
            raise self.library.refusal(f"bind `{name}`")
        return buffer

    def _read(self, name: str, buffer: torch.Tensor | None, shape: tuple[int, ...]) -> Array:
        dtype = self._dtype(name)
        if 0 in shape and -1 not in shape:
            return np.empty(shape, dtype)
        if buffer is None or -1 in shape:
            raise self.library.refusal(f"produce output `{name}`")
        content = buffer[: math.prod(shape) * dtype.itemsize].to("cpu", copy=True).numpy()
        return content.view(dtype).reshape(shape)
