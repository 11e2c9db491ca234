"""The culprit nodes and their inputs as small files, for a bug report to the runtime's makers."""

import numpy as np
import onnx

from parity.diagnose.probes.pieces import Cutter
from parity.diagnose.requests import Reproduce
from parity.graph import files, walk
from parity.graph.binding import dtype_of

_SCRIPT = '''"""Runs model.onnx on inputs.npz as the cell ran, and prints how far each output is from expected.npz."""

from pathlib import Path

import numpy as np

here = Path(__file__).parent
model = str(here / "model.onnx")
inputs, expected = dict(np.load(here / "inputs.npz")), dict(np.load(here / "expected.npz"))

{loading}

for (name, truth), result in zip(expected.items(), run(inputs)):
    truth = truth.astype(np.float64)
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
    _cast_bf16_ends(piece)
    files.save_for_user(piece, cutter.folder, job.into / "model.onnx")
    inputs = {info.name: feeds[info.name].astype(dtype_of(info)) for info in piece.graph.input}
    np.savez_compressed(job.into / "inputs.npz", allow_pickle=False, **inputs)
    np.savez_compressed(job.into / "expected.npz", allow_pickle=False, **expected)
    loading = job.student.session.script(job.into / "model.onnx", job.student.target)
    (job.into / "run.py").write_text(_SCRIPT.format(loading=loading), encoding="utf-8")


def _cast_bf16_ends(piece: onnx.ModelProto) -> None:
    """Neither an .npz nor the runtimes' Python APIs can hold bfloat16, so the graph takes and returns float32."""
    graph, wide, narrow = piece.graph, onnx.TensorProto.FLOAT, onnx.TensorProto.BFLOAT16
    ends = [info for info in (*graph.input, *graph.output) if info.type.tensor_type.elem_type == narrow]
    inner = {info.name: f"{info.name}@bf16" for info in ends}
    for node in walk.all_nodes(graph):
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]
    for info in ends:
        source, result, kind = (
            (info.name, inner[info.name], narrow) if info in graph.input else (inner[info.name], info.name, wide)
        )
        graph.node.append(onnx.helper.make_node("Cast", [source], [result], to=kind))
        info.type.tensor_type.elem_type = wide
    walk.sort_nodes(graph)
