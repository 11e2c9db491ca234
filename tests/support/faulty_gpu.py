"""The command, with `cuda` and `tensorrt` stood in for by CPU providers that have the kinds of fault that GPUs have.

They show that diagnosis works through the provider interface. They say nothing about a real GPU.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx_ir as ir

from parity.graph import files, walk
from parity.providers.base import Refused
from parity.providers.emulated import EmulatedSession
from tests.support.checks import check
from tests.support.runtimes import stand_in_driver
from tests.support.tools import ROOT


def check_on_stand_ins(folder, *arguments, sessions=(), driver=(), env=(), **options):
    """`sessions` gives each NVIDIA provider that is to look installed a class of this file, or None for its own."""
    chosen = ",".join(f"{provider}={name or ''}" for provider, name in dict(sessions).items())
    variables = stand_in_driver(folder, **dict(driver)) | {"STAND_INS": chosen, "PYTHONPATH": str(ROOT)} | dict(env)
    return check(folder, *arguments, program=[sys.executable, "-m", __name__], env=variables, **options)


def nothing_missing(gpu):
    return None


class Sound(EmulatedSession):
    """Its proof names the GPU that its process was given."""

    def __init__(self, graph, target, shapes):
        super().__init__(graph, target, shapes)
        self.proof.gpu = f"Fake {os.environ['CUDA_VISIBLE_DEVICES']}"


class FaultyKernel(EmulatedSession):
    """An fp16 ReduceMean over 65,536 or more elements returns 0."""

    def __init__(self, graph, target, shapes):
        model = walk.with_types(files.load(graph))
        limit = walk.add_weight(model, "fault/limit", ir.tensor(np.array(65_536)))
        for node in list(model.graph):
            if node.op_type == "ReduceMean" and node.inputs[0].dtype == ir.DataType.FLOAT16:
                tape, source = ir.tape.Tape(), node.inputs[0]
                mean = tape.op("ReduceMean", node.inputs, node.attributes)
                count = tape.op("Div", [tape.op("Size", [source]), tape.op("Size", [mean])])
                factor = tape.op("Cast", [tape.op("Less", [count, limit])], {"to": ir.DataType.FLOAT16.value})
                zeroed = tape.op("Mul", [mean, factor])
                ir.convenience.replace_nodes_and_values(model.graph, node, [node], tape.nodes, node.outputs, [zeroed])
        super().__init__(files.save(model, graph.parent), target, shapes)

    def warnings(self):
        return []


class FaultyFusion(EmulatedSession):
    """Softplus followed by Tanh is fused wrongly, unless the tensor between them is an output.

    It logs, counts its builds in the file BUILDS, and refuses a piece that holds the operator REFUSED.
    """

    def __init__(self, graph, target, shapes):
        model = files.load(graph)
        os.write(2, f"Building {len(model.graph)} layers for {os.environ.get('HF_TOKEN')}\n".encode())
        with Path(os.environ.get("BUILDS", os.devnull)).open("a") as builds:
            print(target.timing_cache, file=builds)
        if target.is_piece and any(node.op_type == os.environ.get("REFUSED") for node in model.graph):
            raise Refused("No implementation.")
        for node in model.graph:
            between = node.inputs[0] if node.op_type == "Tanh" and node.inputs[0].producer() else None
            if between and between.producer().op_type == "Softplus" and not between.is_graph_output():
                node.op_type = "Sigmoid"
        super().__init__(files.save(model, graph.parent), target, shapes)


if __name__ == "__main__":
    from parity import cli
    from parity.core.providers import PROVIDERS

    for provider, _, name in (each.partition("=") for each in os.environ["STAND_INS"].split(",") if each):
        session = f"tests.support.faulty_gpu:{name}" if name else PROVIDERS[provider].session
        row = replace(PROVIDERS[provider], session=session, nvidia="tests.support.faulty_gpu:nothing_missing")
        PROVIDERS[provider] = row
    sys.exit(cli.main())
