"""The command, with `cuda` and `tensorrt` stood in for by CPU providers that have the kinds of fault that GPUs have.

They show that diagnosis works through the provider interface. They say nothing about a real GPU.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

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
        model = files.load(graph)
        types = walk.element_types(walk.with_types(model))
        walk.add_initializer(model, "fault/limit", numpy_helper.from_array(np.array(65_536)))
        for node in list(model.graph.node):
            if node.op_type == "ReduceMean" and types[node.input[0]] == TensorProto.FLOAT16:
                name, node.output[0] = node.output[0], f"{node.name}/true"
                model.graph.node.extend(
                    [
                        helper.make_node("Size", [node.input[0]], [f"{name}/in"], f"{name}/in"),
                        helper.make_node("Size", [node.output[0]], [f"{name}/out"], f"{name}/out"),
                        helper.make_node("Div", [f"{name}/in", f"{name}/out"], [f"{name}/n"], f"{name}/n"),
                        helper.make_node("Less", [f"{name}/n", "fault/limit"], [f"{name}/ok"], f"{name}/ok"),
                        helper.make_node("Cast", [f"{name}/ok"], [f"{name}/1"], f"{name}/1", to=TensorProto.FLOAT16),
                        helper.make_node("Mul", [node.output[0], f"{name}/1"], [name], f"{name}/zeroed"),
                    ]
                )
        walk.sort_nodes(model.graph)
        super().__init__(files.save(model, graph.parent), target, shapes)

    def warnings(self):
        return []


class FaultyFusion(EmulatedSession):
    """Softplus followed by Tanh is fused wrongly, unless the tensor between them is an output.

    It logs, counts its builds in the file BUILDS, and refuses a piece that holds the operator REFUSED.
    """

    def __init__(self, graph, target, shapes):
        model = files.load(graph)
        os.write(2, f"Building {len(model.graph.node)} layers for {os.environ.get('HF_TOKEN')}\n".encode())
        with Path(os.environ.get("BUILDS", os.devnull)).open("a") as builds:
            print(target.timing_cache, file=builds)
        if target.is_piece and any(node.op_type == os.environ.get("REFUSED") for node in model.graph.node):
            raise Refused("No implementation.")
        shown = {info.name for info in model.graph.output}
        hidden = {node.output[0] for node in model.graph.node if node.op_type == "Softplus"} - shown
        for node in model.graph.node:
            if node.op_type == "Tanh" and node.input[0] in hidden:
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
