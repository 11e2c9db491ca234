import onnx_ir as ir
from hypothesis import given
from hypothesis import strategies as st

from parity.graph import origins, selection

PATHS = [
    *(f"block.{at}.{part}" for at in range(12) for part in ("norm", "attention.output.dense", "output.dense")),
    *("final_norm", "head[0]"),
]


def model():
    nodes = [ir.node("Relu", [ir.val("x")], name=f"n{number}") for number in range(len(PATHS))]
    for node, path in zip(nodes, PATHS, strict=True):
        origins._record(node, path, None)
    return ir.Model(ir.Graph([], [], nodes=nodes), ir_version=10)


def nodes(entries):
    return {name for each in selection.selected(model(), entries).values() for name in each}


@given(st.lists(st.sampled_from([*PATHS, "block.1", "n4"]), unique=True))
def test_globs_select_what_the_entries_do_and_no_more(entries):
    short = selection.shortened(model(), entries)
    assert nodes(short) == nodes(entries)
    assert len(short) <= len(entries)


def test_layers_of_one_kind_are_one_glob():
    assert selection.shortened(model(), [each for each in PATHS if "norm" in each]) == ["*norm"]
    assert selection.shortened(model(), [f"block.{at}.output.dense" for at in range(4)]) == ["block.[0-3].output.dense"]
