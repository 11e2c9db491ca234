"""The culprit nodes and their inputs as small files, for a bug report to the runtime's makers."""

import numpy as np
import onnx

from parity.diagnose.jobs import Reproduce
from parity.diagnose.pieces import Cutter
from parity.graph import files, walk
from parity.running.binding import dtype_of

_PROVIDERS = {
    "cpu": '["CPUExecutionProvider"]',
    "cuda": '[("CUDAExecutionProvider", {"use_tf32": "0"})]',
    "tensorrt": '["TensorrtExecutionProvider", "CUDAExecutionProvider"]',
}
_SCRIPT = '''"""Runs model.onnx on inputs.npz, and prints how far each output is from expected.npz."""

from pathlib import Path

import numpy as np
import onnxruntime

here = Path(__file__).parent
inputs, expected = np.load(here / "inputs.npz"), np.load(here / "expected.npz")
session = onnxruntime.InferenceSession(str(here / "model.onnx"), providers={providers})
print("ONNX Runtime", onnxruntime.__version__, session.get_providers())
for name, result in zip(expected, session.run(list(expected), dict(inputs))):
    truth = expected[name].astype(np.float64)
    print(name, "relative error:", np.linalg.norm(result - truth) / np.linalg.norm(truth))
'''


def write(job: Reproduce) -> None:
    cutter = Cutter(job.graph, job.feeds())
    nodes = [node for node in cutter.nodes if node.name in job.nodes]
    read = {name for node in nodes for name in walk.reads(node)}
    names = [name for name in cutter.visible(nodes) if name not in read]
    piece, feeds = cutter.piece(nodes, cutter.inputs_of(job.teacher, nodes), names)
    expected = cutter.run(job.teacher, piece, feeds)
    for info in piece.graph.output:
        kind = info.type.tensor_type.elem_type
        info.CopyFrom(onnx.helper.make_tensor_value_info(info.name, kind, expected[info.name].shape))
    for node in walk.all_nodes(piece.graph):
        node.ClearField("metadata_props")  # The user's paths have no place in a public report.
    files.save_for_user(piece, cutter.folder, job.into / "model.onnx")
    # An .npz cannot hold bfloat16, so those inputs stay float32.
    dtypes = {info.name: np.float32 if dtype_of(info).kind == "V" else dtype_of(info) for info in piece.graph.input}
    inputs = {name: feeds[name].astype(dtype) for name, dtype in dtypes.items()}
    np.savez_compressed(job.into / "inputs.npz", allow_pickle=False, **inputs)
    np.savez_compressed(job.into / "expected.npz", allow_pickle=False, **expected)
    providers = _PROVIDERS.get(job.provider, _PROVIDERS["tensorrt"])
    (job.into / "run.py").write_text(_SCRIPT.replace("{providers}", providers))
