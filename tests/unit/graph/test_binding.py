import numpy as np
import onnx
import onnx_ir as ir
import pytest

from parity.core.arrays import save_arrays
from parity.core.inputs import Inputs
from parity.graph.binding import Binding, match_outputs


@pytest.mark.parametrize(
    ("signature", "sources"),
    [
        ("float[2] b, float[2] a, int64[3] ids_0", ["b", "a", "ids.0"]),
        ("float[2] p, int64[3] q, float[2] r", ["a", "ids.0", "b"]),
        ("float[2] p, float[2] r", ["a", "b"]),
        ("float[2] p, float[2] a", ["b", "a"]),
    ],
)
def test_a_graphs_inputs_are_matched_by_name_else_in_order(tmp_path, signature, sources):
    sample = {"a": np.ones(2, np.float32), "ids.0": np.ones(3, np.int32), "b": np.ones(2, np.float32)}
    save_arrays(tmp_path / "0", sample)
    model = onnx.helper.make_model(onnx.parser.parse_graph(f"g ({signature}) => (float y) {{ }}"))
    binding = Binding(ir.from_proto(model), Inputs(tmp_path, 1, list(sample), [], {}, ""))
    assert [binding.sources[info.name] for info in model.graph.input] == sources
    assert {feed.dtype for feed in binding.feeds(sample).values()} <= {np.dtype("float32"), np.dtype("int64")}


@pytest.mark.parametrize(
    ("given", "expected", "names"),
    [
        (["b", "a"], ["a", "b"], ["b", "a"]),
        (["1", "7"], ["0", "1"], ["0", "1"]),
        (["out"], ["cache.0", "logits"], ["logits"]),
        (["y", "extra"], ["output"], ["output", "extra"]),
    ],
)
def test_a_graphs_outputs_are_matched_by_name_else_in_order(given, expected, names):
    assert list(match_outputs(given, expected, optional=["cache.0"]).values()) == names
