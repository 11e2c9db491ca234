"""One cell's search: screen the inputs, clear those that rounding or a tie explains, and shrink the first left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from parity.core.arrays import Arrays
from parity.core.inputs import Inputs
from parity.core.precisions import PRECISIONS
from parity.core.report import Coverage
from parity.lab import Lab
from parity.search.candidates import HEADROOM
from parity.search.changes import KINDS
from parity.search.requests import Explored
from parity.search.screen import Suspect, is_explained, screen
from parity.search.shrink import shrink
from parity.search.space import Recipe, Space, digest

_BEYOND_THE_EXAMPLE = 3
_OVERFLOW = ("nan", "infinite")


@dataclass(frozen=True)
class Find:
    description: str
    declared: bool
    inputs: Inputs
    """The user's samples, and then this one."""

    @property
    def arrays(self) -> Arrays:
        return self.inputs.sample(self.inputs.count - 1)


@dataclass
class SearchResult:
    coverage: Coverage
    find: Find | None = None
    failing: list[Arrays] = field(default_factory=list)
    """With a declared find: every declared input that looks wrong, for the base to run too."""
    sizes: dict[int, float] = field(default_factory=dict)
    """How wrong each of those is, by its digest."""
    headroom: float | None = None
    """How many times larger than the user's an input overflows, if that is not far."""


class Searcher:
    def __init__(self, lab: Lab, space: Space, explored: Explored, inputs: Inputs) -> None:
        self._lab, self._space, self._explored, self._inputs = lab, space, explored, inputs
        self._row = PRECISIONS[lab.target.precision]
        self._least = 0.0
        """Where even the example looks wrong until a rerun clears it, a suspect must look far worse."""
        # Each round of probes would cost an engine.
        self._probes_left = 0 if lab.target.row.builds_engines else 8 + 2 * len(explored.recipes)

    def search(self) -> SearchResult:
        """Raises Failure if a run hits a limit."""
        recipes = {index: each for index, each in enumerate(self._explored.recipes, 1) if self._suits(each)}
        lab = self._lab.on(self._inputs)
        suspects = screen(lab, [0, *recipes]) if recipes else {}
        if example := suspects.pop(0, None):
            self._least = _BEYOND_THE_EXAMPLE * example.size
        suspects = {index: each for index, each in suspects.items() if each.size > self._least}
        result = SearchResult(self._coverage(recipes.values()))
        for index in [index for index in suspects if self._row.format != "fp32" and recipes[index].resizes_values]:
            result.headroom = result.headroom or self._headroom(recipes[index], suspects[index])
            del suspects[index]
        declared = [index for index in suspects if self._space.is_declared(recipes[index])]
        for index in (*declared, *(index for index in suspects if index not in declared)):
            if not is_explained(lab, index, suspects[index]) and (find := self._find(recipes[index])):
                result.find = find
                if find.declared:
                    result.failing = [find.arrays, *map(self._inputs.sample, declared)]
                    result.sizes = recheck(self._lab, [find.arrays])
                    result.sizes |= {digest(self._inputs.sample(each)): suspects[each].size for each in declared}
                break
        return result

    def _suits(self, recipe: Recipe) -> bool:
        sizes, axes = self._space.sizes(recipe), self._space.axes
        if self._lab.target.row.builds_engines and not all(
            min(axis.seen) <= sizes[label] <= max(axis.seen) for label, axis in axes.items()
        ):
            return False
        if self._row.format == "fp32" or not recipe.resizes_values:
            return True
        (change, *_), domains = recipe.changes, self._space.domains
        is_bounded = any((drawn := domains[name].drawn) and drawn.range for name in change.inputs)
        return self._row.format == "fp16" and (change.kind, change.amount) == ("scaled", HEADROOM) and not is_bounded

    def _headroom(self, recipe: Recipe, suspect: Suspect) -> float | None:
        if suspect.kind not in _OVERFLOW:
            return None
        scales = (1.5, 2.0, 3.0)
        smaller = [replace(recipe, changes=(replace(recipe.changes[0], amount=each),)) for each in scales]
        fails = self._probe(smaller, _OVERFLOW)
        return next((scale for scale, failed in zip(scales, fails, strict=True) if failed), HEADROOM)

    def _find(self, recipe: Recipe) -> Find | None:
        """None unless it fails the cell as one of the user's own samples would."""
        simplest, words = shrink(self._space, recipe, self._probe)
        for each in dict.fromkeys([simplest, recipe]):
            inputs, (index,) = self._lab.more_samples([self._space.arrays(each)], after_all=True)
            lab = self._lab.on(inputs)
            if index is None or not (again := screen(lab, [index]).get(index)) or is_explained(lab, index, again):
                continue
            if again.kind == "crash" or ((trial := lab.run()) and trial.failed):
                return Find(f"wrong {words}", self._space.is_declared(each), inputs)
        return None

    def _probe(self, recipes: Sequence[Recipe], kinds: Sequence[str] = ()) -> list[bool | None]:
        allowed = [each for each in dict.fromkeys(recipes) if self._explored.cost.allows(self._space, each)]
        allowed = allowed[: self._probes_left]
        self._probes_left -= len(allowed)
        if not allowed:
            return [None] * len(recipes)
        inputs, indexes = self._lab.more_samples(map(self._space.arrays, allowed))
        taken = {each: index for each, index in zip(allowed, indexes, strict=True) if index is not None}
        suspects = screen(self._lab.on(inputs), list(taken.values())) if taken else {}
        wrong = {at for at, each in suspects.items() if each.size > self._least and each.kind in (kinds or [each.kind])}
        return [taken[each] in wrong if each in taken else None for each in recipes]

    def _coverage(self, tried: Iterable[Recipe]) -> Coverage:
        recipes = list(tried)
        sizes = [self._space.sizes(each) for each in recipes]
        seen = {label: [*axis.seen, *(each[label] for each in sizes)] for label, axis in self._space.axes.items()}
        return Coverage(
            inputs=len(recipes),
            sizes={label: (min(each), max(each)) for label, each in seen.items()},
            values=list(dict.fromkeys(KINDS[change.kind].family for each in recipes for change in each.changes)),
            unreached=self._explored.unreached,
        )


def recheck(lab: Lab, samples: Sequence[Arrays]) -> dict[int, float]:
    """How wrong the cell is on each of these inputs that it is wrong on, by the input's digest."""
    inputs, indexes = lab.more_samples(samples)
    taken = {index: each for index, each in zip(indexes, samples, strict=True) if index is not None}
    suspects = screen(lab.on(inputs), list(taken)) if taken else {}
    return {digest(taken[index]): suspect.size for index, suspect in suspects.items()}
