"""Giving a graph's inputs and outputs the user's names, whatever else in it has them."""

from collections.abc import Sequence

import onnx_ir as ir

from parity.graph import walk


def rename(graph: ir.Graph, ports: Sequence[tuple[ir.Value, str]]) -> None:
    """Any other value that has one of the names gives way."""
    values, wanted = walk.values(graph), {name for _, name in ports}
    taken = {*walk.names(values), *wanted}
    for value in (value for value in values if value.name in wanted):
        name = walk.name(value)
        while name in taken:
            name += "_"
        value.name = name
        taken.add(name)
    for value, name in ports:
        value.name = name


def separate_outputs(graph: ir.Graph) -> None:
    """An output that is also an input, a weight or another output gets a value of its own, to hold its name."""
    for index, value in enumerate(graph.outputs):
        if value.producer() is None or value in graph.outputs[:index]:
            copy = ir.Value(name=f"{value.name}_as_output_{index}", shape=value.shape, type=value.type)
            graph.append(ir.node("Identity", [value], outputs=[copy]))
            graph.outputs[index] = copy
