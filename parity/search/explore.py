"""Choosing the search's inputs, beside the model. All choices follow from the seed and from counts."""

import itertools
import linecache
from collections.abc import Iterator
from pathlib import Path

from parity.config.limits import MOST_SEARCHED
from parity.core.arrays import Arrays, digest_arrays
from parity.model import more_samples
from parity.model.calls import save_like
from parity.model.loaded import loaded
from parity.model.onnx_subject import OnnxSubject
from parity.search import candidates
from parity.search.requests import WORK, Cost, Explore, Explored
from parity.search.space import Recipe, Space

_FEWEST, _MOST_OWED = 4, 24
"""However costly the model, it is tried until it has taken the first number of inputs, or been given the second."""
_SAMPLES_WATCHED = 5
_SCOUTS = 300
_SHARE_OF_ONE = 0.25
_CHEAP = WORK / MOST_SEARCHED


def explore(job: Explore) -> Explored:
    space, model = job.space, loaded()
    is_torch = not isinstance(model.subject, OnnxSubject)
    cost, aimed, unreached = _scout(space) if is_torch else (_guessed_cost(space), [], [])
    inputs = space.inputs.linked(job.folder, 1)
    seen, work, recipes = {digest_arrays([inputs.sample(0)])}, 0.0, list[Recipe]()
    for recipe in itertools.islice(_in_order(space, cost, aimed), 4 * (job.count or MOST_SEARCHED)):
        is_owed = len(recipes) < _FEWEST and len(seen) <= _MOST_OWED
        affordable = job.count or is_owed or work + cost.of(space, recipe) <= WORK
        if len(recipes) == (job.count or MOST_SEARCHED):
            break
        if not (affordable and cost.allows(space, recipe, 1 if recipe in aimed[:2] else _SHARE_OF_ONE)):
            continue
        arrays = space.arrays(recipe)
        if (digest := digest_arrays([arrays])) not in seen:
            seen.add(digest)
            save_like(inputs.folder / "0", inputs.folder / str(1 + len(recipes)), arrays)
            taken = more_samples.run(inputs, 1 + len(recipes))
            work += cost.of(space, recipe) / (1 if taken else 4)
            recipes += [recipe] * taken
    return Explored(recipes, cost, unreached, model.later_footprint())


def _in_order(space: Space, cost: Cost, aimed: list[Recipe]) -> Iterator[Recipe]:
    start = Recipe()
    if cost.of(space, start) > _CHEAP:
        start = space.resized(
            start, {label: min(axis.seen) for label, axis in space.axes.items() if axis.role == "batch"}
        )
    sizes, values = candidates.of_sizes(space, start), candidates.of_values(space, start)
    magnitudes = list(candidates.of_magnitudes(space, start))
    # Other magnitudes mostly lie outside the declared inputs, so all but two wait.
    first = candidates.in_turn(aimed, sizes, itertools.chain(values, magnitudes[2:]), magnitudes[:2])
    return itertools.chain(first, candidates.at_random(space))


def _guessed_cost(space: Space) -> Cost:
    elements = sum(array.size for array in space.inputs.sample(0).values())
    return Cost(200 * elements, 1e5 + loaded().subject.weight_bytes() / 2, 16 * elements)


def _scout(space: Space) -> tuple[Cost, list[Recipe], list[str]]:
    """Watches PyTorch alone, for inputs that take a branch another way than the samples did. Those come first."""
    from parity.model import branches
    from parity.search import aims

    subject, inputs = loaded().torch, space.inputs

    def watch(arrays: Arrays) -> branches.Watched:
        with more_samples.time_limit():
            return branches.watch(subject.model, subject.call(inputs.folder / "0", arrays), subject.home)

    by_shape = {tuple(each.shape for each in inputs.sample(at).values()): at for at in reversed(range(inputs.count))}
    runs = {at: watch(inputs.sample(at)) for at in sorted(by_shape.values())[:_SAMPLES_WATCHED]}
    cost = Cost(runs[0].work, runs[0].overhead, runs[0].largest)
    aimed = list(dict.fromkeys(candidates.in_turn(aims.at_sizes(space, runs), aims.at_values(space, runs))))
    aimed = [recipe for recipe in aimed if cost.allows(space, recipe)]
    unseen = aims.one_way_branches(runs)
    unseen_if_declared, turning, work = dict(unseen), [], 0.0
    for recipe in itertools.islice(_in_order(space, cost, aimed), _SCOUTS):
        if not unseen_if_declared:
            break
        if cost.allows(space, recipe) and (work + cost.of(space, recipe) <= WORK / 3 or recipe in aimed[:1]):
            run = watch(space.arrays(recipe))
            work += run.work + run.overhead
            goals = unseen_if_declared if space.is_declared(recipe) else unseen
            if turned := [
                site for site, way in goals.items() if site in run.edges and way not in run.edges[site].outcomes
            ]:
                turning.append(recipe)
                for site in turned:
                    goals.pop(site)
                    unseen.pop(site, None)
    own = [source for source, _, _ in unseen if _is_the_users_branch(source, subject.home)]
    rest = [*aimed, *aims.at_integers(space, runs[0])] if cost.of(space, Recipe()) <= _CHEAP else aimed[:2]
    return cost, [*turning, *rest[: MOST_SEARCHED // 4]], list(dict.fromkeys(own))


def _is_the_users_branch(source: str, home: Path) -> bool:
    """The other side of an `assert` computes nothing."""
    file, _, line = source.rpartition(":")
    return (home / file).is_file() and not linecache.getline(str(home / file), int(line)).lstrip().startswith("assert")
