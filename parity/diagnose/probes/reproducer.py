"""The culprit nodes and their inputs as small files, for a bug report to the runtime's makers."""

import numpy as np
import onnx_ir as ir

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
    nodes = [node for node in cutter.nodes if walk.name(node) in job.nodes]
    read = {name for node in nodes for name in walk.reads(node)}
    names = [name for name in cutter.visible(nodes) if name not in read]
    piece, feeds = cutter.piece(nodes, cutter.inputs_of(job.teacher, nodes), names)
    expected = cutter.run(job.teacher, piece, feeds)
    for value in piece.graph.outputs:
        value.shape = ir.Shape(expected[walk.name(value)].shape)
    for node in piece.graph.all_nodes():
        node.metadata_props.clear()  # The user's paths have no place in a public report.
    _cast_bf16_ends(piece)
    files.save_for_user(piece, cutter.folder, job.into / "model.onnx")
    inputs = {walk.name(info): feeds[walk.name(info)].astype(dtype_of(info)) for info in piece.graph.inputs}
    np.savez_compressed(job.into / "inputs.npz", allow_pickle=False, **inputs)
    np.savez_compressed(job.into / "expected.npz", allow_pickle=False, **expected)
    loading = job.student.session.script(job.into / "model.onnx", job.student.target)
    (job.into / "run.py").write_text(_SCRIPT.format(loading=loading), encoding="utf-8")


def _cast_bf16_ends(piece: ir.Model) -> None:
    """Neither an .npz nor the runtimes' Python APIs can hold bfloat16, so the graph takes and returns float32."""
    graph, wide, narrow = piece.graph, ir.DataType.FLOAT, ir.DataType.BFLOAT16
    for ends in (graph.inputs, graph.outputs):
        for index, inner in enumerate(list(ends)):
            if inner.dtype == narrow:
                outer, inner.name = ir.val(inner.name, wide, inner.shape), f"{inner.name}@bf16"
                ends[index] = outer
                source, result, kind = (outer, inner, narrow) if ends is graph.inputs else (inner, outer, wide)
                graph.append(ir.node("Cast", [source], {"to": kind.value}, outputs=[result]))
    graph.sort()
