"""The command, with `cuda` and `tensorrt` stood in for by CPU providers that have the kinds of fault that GPUs have.

They show that diagnosis works through the provider interface. They say nothing about a real GPU.
"""

import sys

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from parity.graph import files, walk
from parity.providers.emulated import EmulatedSession

PROGRAM = [sys.executable, "-m", "tests.support.faulty_gpu"]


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
    """Softplus followed by Tanh is fused wrongly, unless the tensor between them is an output."""

    def __init__(self, graph, target, shapes):
        model = files.load(graph)
        shown = {info.name for info in model.graph.output}
        hidden = {node.output[0] for node in model.graph.node if node.op_type == "Softplus"} - shown
        for node in model.graph.node:
            if node.op_type == "Tanh" and node.input[0] in hidden:
                node.op_type = "Sigmoid"
        super().__init__(files.save(model, graph.parent), target, shapes)


if __name__ == "__main__":
    from parity import cli, providers
    from parity.providers import machine

    providers.IMPLEMENTATIONS["cuda"] = "tests.support.faulty_gpu:FaultyKernel"
    providers.IMPLEMENTATIONS["tensorrt"] = "tests.support.faulty_gpu:FaultyFusion"
    machine.obstacle = lambda _: None
    sys.exit(cli.main())
