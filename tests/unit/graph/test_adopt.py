import numpy as np
import onnx
import pytest

from parity.core.failures import Failure
from parity.graph import adopt
from parity.providers.base import Target
from parity.providers.ort import CpuSession
from tests.support.runtimes import write_graph


@pytest.mark.parametrize(("content", "message"), [(None, "is missing"), (b"version https://git-lfs", "too short")])
def test_a_broken_weights_file_is_named(tmp_path, content, message):
    path = write_graph(
        tmp_path / "m.onnx", "(float[n] x) => (float[n] y) { y = Mul(x, w) }", weights={"w": np.ones(99)}
    )
    (tmp_path / "m.data").write_bytes(content) if content else (tmp_path / "m.data").unlink()
    with pytest.raises(Failure, match=message):
        adopt.adopt(path, tmp_path, {}, tmp_path)


def test_sparse_weights_are_kept(tmp_path):
    model = onnx.load(write_graph(tmp_path / "m.onnx", "(float[3] x) => (float[3] y) { y = Mul(x, w) }"))
    values, at = onnx.numpy_helper.from_array(np.float32([5]), "w"), onnx.numpy_helper.from_array(np.array([1]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, at, [3]))
    onnx.save(model, tmp_path / "m.onnx")
    graph = adopt.adopt(tmp_path / "m.onnx", tmp_path, {}, tmp_path)
    session = CpuSession(tmp_path / graph.name, Target(provider="cpu"), {})
    assert session.run({"x": np.ones(3, np.float32)})["y"].tolist() == [0, 5, 0]


def test_a_name_that_two_nodes_write_is_named(tmp_path):
    path = write_graph(tmp_path / "m.onnx", "(float[3] x) => (float[3] twice) { twice = Neg(x) twice = Abs(x) }")
    with pytest.raises(Failure, match=r"not a valid ONNX graph.*twice"):
        adopt.read(path)
