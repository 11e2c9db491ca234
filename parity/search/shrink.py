"""The simplest input that still fails, and what about it matters, in words. Each claim comes from inputs that ran."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from parity.core.words import listed
from parity.search.space import Recipe, Space

Probe = Callable[[Sequence[Recipe]], list[bool | None]]
"""Whether each fails. None for one that was not run: PyTorch refuses it, or it would cost too much."""
_STEPS = 8
_REDRAWS = 16
_MOST_LISTED = 5


def shrink(space: Space, recipe: Recipe, probe: Probe) -> tuple[Recipe, str]:
    """A declared input stays one. The words complete "wrong …"."""
    was_declared = space.is_declared(recipe)

    def first_that_fails(options: Sequence[Recipe]) -> Recipe | None:
        options = [each for each in options if space.is_declared(each) or not was_declared]
        return next((each for each, fails in zip(options, probe(options), strict=True) if fails), None)

    while simpler := first_that_fails(list(_simpler(space, recipe))):
        recipe = simpler
    causes = []
    for label, _ in recipe.sizes:
        fails = _sizes_that_fail(space, recipe, label, probe)
        if not _rests_on_chance(space, recipe, label, fails, probe):
            causes.append(_in_words(label, fails, space.axes[label].example))
        options = (space.resized(recipe, {label: size}) for size in sorted(fails, key=_plainness) if fails[size])
        recipe = next((each for each in options if space.is_declared(each) or not was_declared), recipe)
    causes += map(str, recipe.changes)
    if not causes:
        return recipe, "on some ordinary values"
    return _smaller(space, recipe, probe), f"when {listed(causes)}"


def _rests_on_chance(space: Space, recipe: Recipe, label: str, fails: Mapping[int, bool], probe: Probe) -> bool:
    """Whether other values fail well below the size from which these do, as with one wrong row of an embedding."""
    if not (edge := _edge(fails)) or not fails[edge[1]] or edge[0] < _STEPS:
        return False
    smaller = space.resized(recipe, {label: 3 * edge[0] // 4})
    own, *others = probe([replace(smaller, seed=recipe.seed + more) for more in range(_REDRAWS)])
    return own is False and any(others)


def _plainness(size: int) -> tuple[bool, int]:
    """Small, but not so small that a layer has nothing left to work on."""
    return size < 3, size


def _simpler(space: Space, recipe: Recipe) -> Iterator[Recipe]:
    yield from [replace(recipe, sizes=())] * bool(recipe.sizes)
    for at, change in enumerate(recipe.changes):
        others = (*recipe.changes[:at], *recipe.changes[at + 1 :])
        yield replace(recipe, changes=others)
        milder = [replace(change, inputs=(name,)) for name in change.inputs if len(change.inputs) > 1]
        if change.kind == "scaled":
            steps = (2, 3, 5, 10, 20, 50, 100, 0.5, 0.1, 0.01, 0.001)
            milder += [
                replace(change, amount=each) for each in steps if min(1, change.amount) < each < max(1, change.amount)
            ]
        yield from (replace(recipe, changes=(*others, each)) for each in milder)
    for label, _ in recipe.sizes if len(recipe.sizes) > 1 else ():
        yield space.resized(recipe, {label: space.axes[label].example})


def _sizes_that_fail(space: Space, recipe: Recipe, label: str, probe: Probe) -> dict[int, bool]:
    size, example = space.sizes(recipe)[label], space.axes[label].example
    fails, tried = {size: True}, {size}

    def run(sizes: Sequence[int]) -> bool:
        new = [each for each in dict.fromkeys(sizes) if each > 0 and each not in tried]
        tried.update(new)
        results = probe([space.resized(recipe, {label: each}) for each in new])
        fails.update((each, result) for each, result in zip(new, results, strict=True) if result is not None)
        return any(result is not None for result in results)

    run(
        [
            example,
            size + 1,
            size - 1,
            *range(example + 1, example + 5),
            size + 2,
            2 * example,
            example + 8,
            *range(1, 9),
        ]
    )
    while (edge := _edge(fails)) and run([edge[0] + (edge[1] - edge[0]) * n // _STEPS for n in (4, 2, 6, 1, 3, 5, 7)]):
        pass
    return fails


def _edge(fails: Mapping[int, bool]) -> tuple[int, int] | None:
    """The two sizes between which the result turns, if it does so only once."""
    sizes = sorted(fails)
    turns = [(below, above) for below, above in itertools.pairwise(sizes) if fails[below] != fails[above]]
    return turns[0] if len(turns) == 1 else None


def _in_words(label: str, fails: Mapping[int, bool], example: int) -> str:
    wrong, right = (sorted(size for size in fails if fails[size] == way) for way in (True, False))
    if (
        (edge := _edge(fails))
        and edge[1] - edge[0] == 1
        and wrong != [1]
        and (len(right) > 1 or right[0] < wrong[0] <= 2)
    ):
        return f"`{label}` is {edge[1]} or more" if fails[edge[1]] else f"`{label}` is {edge[0]} or less"
    if len(wrong) > 2 and right == [example]:
        return f"`{label}` is not {example}"
    # Sizes far below the example's often have a fault of their own.
    for least in (1, min(example, 8)):
        among = {size: failed for size, failed in fails.items() if size >= least}
        for divisor in range(2, 65) if 1 < sum(among.values()) < len(among) - 1 else ():
            if all(failed == bool(size % divisor) for size, failed in among.items()):
                return f"`{label}` is {'odd' if divisor == 2 else f'not a multiple of {divisor}'}"
            if all(failed != bool(size % divisor) for size, failed in among.items()):
                return f"`{label}` is {'even' if divisor == 2 else f'a multiple of {divisor}'}"
    *others, last = [*map(str, wrong[:_MOST_LISTED]), *["one of some other sizes"] * (len(wrong) > _MOST_LISTED)]
    return f"`{label}` is {', '.join(others)}{' or ' * bool(others)}{last}"


def _smaller(space: Space, recipe: Recipe, probe: Probe) -> Recipe:
    """Shrinks the axes that do not matter, as long as the input is right without its cause."""
    causes = dict(recipe.sizes)
    for label, axis in space.axes.items():
        least = axis.declared[0] if axis.declared else min(axis.seen)
        sizes = [size for size in (1, 2, 4, 8, 16, 32) if least <= size < axis.example and label not in causes]
        options = [space.resized(recipe, {label: size}) for size in sizes]
        controls = [Recipe(tuple(e for e in each.sizes if e[0] not in causes), (), each.seed) for each in options]
        results = probe([*options, *controls])
        wanted = zip(options, results, results[len(options) :], strict=False)
        recipe = next((each for each, fails, control in wanted if fails and control is False), recipe)
    return recipe
