import collections
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.config.load import spec_from
from parity.config.project import Declared
from parity.core.inputs import Inputs
from parity.model import draw, fill, nested
from parity.model.calls import Parameters


def drawn(tmp_path, **values):
    return list(draw.declared_samples(Declared(name="net", spec=spec_from(values), root=tmp_path)))


@given(st.dictionaries(st.sampled_from("abc"), st.lists(st.integers(1, 6), min_size=1, max_size=3)))
def test_every_declared_size_runs_and_every_axis_varies(dims):
    samples = drawn(Path(), inputs={"x": {"shape": ["a", "b", "c"]}}, dims=dims)
    certain = [sample.arrays["x"] for sample in samples if sample.invented is None]
    assert len({array.tobytes() for array in certain}) == len(certain) >= 3
    assert certain[0].shape == certain[1].shape
    for axis, name in enumerate("abc"):
        assert len({sample.arrays["x"].shape[axis] for sample in samples}) >= 2
        if name in dims:
            assert certain[0].shape[axis] == dims[name][0]
            assert {array.shape[axis] for array in certain} == set(dims[name])


def test_draws_follow_the_seed_the_type_and_the_range(tmp_path):
    inputs = {"ids": {"shape": [500], "dtype": "int32", "range": [3, 7]}, "on": {"shape": [], "dtype": "bool"}}
    first, again, other = (drawn(tmp_path, inputs=inputs, seed=seed)[0].arrays for seed in (1, 1, 2))
    assert (set(first["ids"]), first["ids"].dtype, first["on"].dtype) == ({3, 4, 5, 6}, np.int32, bool)
    assert np.array_equal(first["ids"], again["ids"])
    assert not np.array_equal(first["ids"], other["ids"])


def test_a_nearby_sample_stays_in_range_and_keeps_its_masks():
    sample = {"x": np.linspace(2, 5, 20), "mask": np.array([0.0, 1.0, 1.0]), "ids": np.arange(5)}
    other = fill.nearby(sample, 0)
    assert 2 < other["x"].min() < other["x"].max() < 5
    assert other["mask"] is sample["mask"]
    assert other["ids"] is sample["ids"]
    assert fill.nearby({"mask": sample["mask"]}, 0) is None


@pytest.mark.parametrize(
    ("count", "extra", "compared", "calibrated"),
    [(3, 16, 3, range(3, 19)), (8, 0, 4, range(4, 8)), (7, 0, 7, range(7))],
)
def test_int8_calibrates_on_other_samples_where_there_are_enough(tmp_path, count, extra, compared, calibrated):
    inputs = Inputs(tmp_path, count, [], [], {}, "", extra)
    assert (inputs.compared(calibrated=True), inputs.calibrated_on(), inputs.compared(calibrated=False)) == (
        compared,
        calibrated,
        count,
    )


@pytest.mark.parametrize(
    ("forward", "names", "by_name"),
    [
        (lambda a, b: 0, "ba", True),
        (lambda a, b: 0, "xy", False),
        (lambda a, b: 0, "ay", False),
        (lambda a, **rest: 0, "za", True),
        (lambda a, **rest: 0, "x", False),
        (lambda *args, **rest: 0, "xy", False),
        (lambda **rest: 0, "xy", True),
    ],
)
def test_inputs_go_by_name_when_they_are_parameters(forward, names, by_name):
    call = Parameters.of(forward).call_with_named(dict.fromkeys(names, 1))
    assert set(call.kwargs if by_name else call.args) == set(names)
    assert call.apply(forward) == 0


def test_a_rebuilt_structure_keeps_its_types_and_leaves_the_original_alone():
    class Cache:
        def __init__(self):
            self.keys, self.length = [np.ones(1)], 3

    value = (collections.namedtuple("Pair", "a b")(np.ones(1), "text"), {"cache": Cache()})
    twice = nested.rebuilt(value, lambda _, array: array * 2)
    assert [leaf.name for leaf in nested.leaves(value)] == ["0.a", "1.cache.keys.0"]
    assert (twice[0].a, twice[0].b, twice[1]["cache"].keys, value[1]["cache"].keys) == (2, "text", [2], [1])
