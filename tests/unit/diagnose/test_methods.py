import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx_ir import DataType

from parity.core.arrays import save_arrays
from parity.core.inputs import Inputs
from parity.diagnose.probes import pieces
from parity.diagnose.probes.sketch import Sketch
from parity.diagnose.requests import OwnErrors
from parity.diagnose.stages.subsets import SubsetSearch
from parity.graph import adopt, files
from parity.precisions import halves
from parity.providers.base import Target
from parity.providers.runtime import Runtime
from tests.support.runtimes import write_graph

ITEMS = [str(number) for number in range(64)]


@given(st.sets(st.sampled_from(ITEMS), min_size=1, max_size=4), st.integers(0, 5))
def test_the_search_finds_exactly_what_is_needed_in_few_trials(needed, guess):
    trials = []
    search = SubsetSearch(lambda items: trials.append(items) or needed <= set(items))
    search.minimise(ITEMS, guess)
    assert set(search.best) == needed
    assert len(trials) <= 6 + 12 * len(needed)


@pytest.mark.parametrize("items", [[], ITEMS])
def test_the_search_finds_nothing_where_nothing_works(items):
    search = SubsetSearch(lambda _: False)
    search.minimise(items, 1)
    assert search.best is None


@given(st.integers(1, 200_000), st.integers(0, 99), st.sampled_from([1e-20, 1.0, 1e6]))
def test_a_sketch_keeps_the_distance_that_one_element_makes(size, seed, scale):
    random = np.random.default_rng(seed)
    truth = random.normal(size=size) * scale
    other = truth.copy()
    other[random.integers(size)] += 0.01 * np.linalg.norm(truth)
    assert Sketch.of(truth.astype(np.float32)).distance(Sketch.of(truth)) < 1e-6
    assert 0.005 < Sketch.of(other).distance(Sketch.of(truth)) < 0.02


def test_a_sketch_tells_nan_from_a_mask_but_not_one_mask_from_another():
    def of(value):
        return Sketch.of(np.array([1.0, value]))

    assert of(-np.inf).distance(of(-3e38)) == 0
    assert of(np.nan).distance(of(-np.inf)) == of(np.nan).distance(of(0)) == np.inf


def test_small_pieces_find_what_one_piece_does(tmp_path, monkeypatch):
    text = """(float[n] x) => (float[n] y) {
        a = Neg(x) parts = SplitToSequence(a) b = ConcatFromSequence<axis = 0>(parts)
        [square] c = Mul(b, b) d = Sqrt(c) y = Sub(d, a)
    }"""
    fp32 = tmp_path / adopt.adopt(write_graph(tmp_path / "model.onnx", text), tmp_path, {}, tmp_path).name
    graph = files.save(halves.convert(files.load(fp32), tmp_path, DataType.FLOAT16, []), tmp_path)
    save_arrays(tmp_path / "0", {"x": np.linspace(1, 400, 64, dtype=np.float32)})
    teacher, student = (Runtime.of(Target(provider=name, optimize=False)) for name in ("cpu", "emulated"))
    job = OwnErrors(
        graph, Inputs(tmp_path, 1, ["x"], [], {}, ""), 0, teacher, student, 0.05, exact_teacher=True, fp32=fp32
    )

    whole = job.run()
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1)

    assert len(list(pieces.Cutter(graph, job.feeds()).spans())) > 4
    assert job.run() == whole
    assert [each.node for each in whole if each.suspect and not each.inherits] == ["square"]
