import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.config.schema import InputSpec
from parity.core.arrays import digest_arrays, save_arrays
from parity.core.inputs import Inputs
from parity.model import draw, fill
from parity.search import candidates
from parity.search.shrink import shrink
from parity.search.space import Change, Recipe, Space


def space_of(folder, dims=None, size=16, **specs):
    specs = {name: InputSpec(**spec) for name, spec in specs.items()}
    random = np.random.default_rng(0)
    shapes = {name: [size if isinstance(each, str) else each for each in spec.shape] for name, spec in specs.items()}
    save_arrays(folder / "0", {name: fill.drawn(spec, shapes[name], random) for name, spec in specs.items()})
    return Space.of(Inputs(folder, 1, list(specs), [], draw.named_axes(specs), ""), specs, dims or {}, 0)


SPECS = st.fixed_dictionaries(
    {"shape": st.lists(st.sampled_from([1, 3, "n"]), max_size=4)},
    optional={
        "range": st.sampled_from([(0, 1), (2, 9), (-5, -1), (0, 100)]),
        "dtype": st.sampled_from(["int64", "int8", "float64"]),
    },
) | st.just({"shape": ["n", 2], "dtype": "bool"})


@settings(max_examples=40)
@given(SPECS)
def test_every_recipe_gives_the_inputs_type_and_a_declared_one_keeps_its_promises(tmp_path_factory, spec):
    space = space_of(tmp_path_factory.mktemp("space"), {"n": [4, 2, 6]}, size=4, x=spec)
    example, start = space.inputs.sample(0)["x"], Recipe()
    lists = (candidates.of_values(space, start), candidates.of_magnitudes(space, start), candidates.at_random(space))
    for recipe in itertools.islice(itertools.chain(*lists), 50):
        x = space.arrays(recipe)["x"]
        assert (x.dtype, x.ndim, np.isnan(x).any()) == (example.dtype, example.ndim, False)
        assert digest_arrays([{"x": x}]) == digest_arrays([space.arrays(recipe)])
        assert space.is_declared(recipe) or recipe.resizes_values or "range" not in spec
        if space.is_declared(recipe):
            low, high = spec.get("range", (-6, 6.01))
            assert ((low <= x) & (x < high)).all() and all(2 <= size <= 6 for _, size in recipe.sizes)


@pytest.mark.parametrize(
    ("fails", "found", "words"),
    [
        (lambda n: n > 512, 1025, "`n` is 513 or more"),
        (lambda n: n < 6, 2, "`n` is 5 or less"),
        (lambda n: n % 2 == 1, 65, "`n` is odd"),
        (lambda n: n % 4 != 0, 17, "`n` is not a multiple of 4"),
        (lambda n: n == 1, 1, "`n` is 1"),
        (lambda n: n != 16, 33, "`n` is not 16"),
        (lambda n: n in (3, 5), 3, "`n` is 3 or 5"),
    ],
)
def test_a_size_is_put_into_words_and_all_else_is_shed(tmp_path, fails, found, words):
    space = space_of(tmp_path, x={"shape": ["batch", "n"]})
    recipe = space.resized(Recipe(changes=(Change("halves", ("x",)),)), {"n": found, "batch": 9})
    simplest, said = shrink(space, recipe, lambda recipes: [fails(space.sizes(each)["n"]) for each in recipes])
    assert (said, simplest.changes, space.sizes(simplest)["batch"]) == (f"when {words}", (), 1)
    assert fails(space.sizes(simplest)["n"])


def test_a_threshold_that_was_not_narrowed_down_is_not_claimed(tmp_path):
    space = space_of(tmp_path, x={"shape": [2, "n"]})
    assert (
        shrink(space, space.resized(Recipe(), {"n": 600}), lambda recipes: [None] * len(recipes))[1]
        == "when `n` is 600"
    )


def test_a_size_that_only_gave_a_rare_value_its_chance_is_not_blamed(tmp_path):
    space = space_of(tmp_path, x={"shape": ["n"], "dtype": "int64", "range": (0, 3000)})
    found = space.resized(Recipe(), {"n": 1025})
    rare = space.arrays(found)["x"][700]
    simplest, said = shrink(space, found, lambda recipes: [rare in space.arrays(each)["x"] for each in recipes])
    assert (said, rare in space.arrays(simplest)["x"]) == ("on some ordinary values", True)
