"""A graph that any working runtime can run.

A GPU provider runs it before the user's graph: a failure here is the machine's, and one afterwards is the graph's.
The other order would not do, as a graph that faults on the GPU breaks CUDA for the rest of its process.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

from parity.core.arrays import Array

# The convolution needs cuDNN, and the matrix product cuBLAS.
_TEXT = """
<ir_version: 8, opset_import: ["" : 17]>
canary (float[1, 4, 8, 8] image) => (float[1, 8, 8, 8] result) {
    [convolve] features = Conv<pads = [1, 1, 1, 1]>(image, kernel)
    [activate] positive = Relu(features)
    [project] result = MatMul(positive, matrix)
}
"""


def _values(half: bool, *shape: int) -> Array:
    values = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    return values.astype(np.float16) if half else values


def feeds(*, half: bool = False) -> dict[str, Array]:
    return {"image": _values(half, 1, 4, 8, 8)}


@contextmanager
def written(*, half: bool = False) -> Iterator[Path]:
    model = parser.parse_model(_TEXT.replace("float[", "float16[") if half else _TEXT)
    weights = {"kernel": _values(half, 8, 4, 3, 3), "matrix": _values(half, 8, 8)}
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    with tempfile.TemporaryDirectory(prefix="onnx-parity-") as folder:
        path = Path(folder, "canary.onnx")
        onnx.save(model, path)
        yield path
