"""The smallest subset that works, in few trials."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")


class SubsetSearch(Generic[T]):
    """`best` always holds the smallest set that was seen to work, so a search that is cut short still has an answer."""

    def __init__(self, works: Callable[[list[T]], bool], trials: int | None = None) -> None:
        """Past the limit of `trials`, a set that has not been tried counts as not working."""
        self._test, self._trials = works, trials
        self._tried: dict[frozenset[T], bool] = {frozenset(): False}
        self.best: list[T] | None = None

    def minimise(self, ranked: Sequence[T], guess: int) -> None:
        """Tries the first `guess` items, and then ever more. Of sets that are as small, prefers the earlier items."""
        size = max(1, guess)
        while not self._works(list(ranked[:size])):
            if size >= len(ranked):
                return
            size *= 3
        found = self._reduce([], list(ranked[:size]))
        if self._works(found):
            self.best = found

    def _reduce(self, given: list[T], items: list[T]) -> list[T]:
        """Junker's QuickXplain: those of `items` that `given` needs, where all of them together are enough."""
        if len(items) <= 1:
            return items
        first, second = items[: len(items) // 2], items[len(items) // 2 :]
        of_second = [] if self._works(given + first) else self._reduce(given + first, second)
        of_first = [] if of_second and self._works(given + of_second) else self._reduce(given + of_second, first)
        return of_first + of_second

    def _works(self, items: list[T]) -> bool:
        key = frozenset(items)
        if key not in self._tried:
            if self._trials is not None and len(self._tried) > self._trials:
                return False
            self._tried[key] = self._test(items)
            if self._tried[key] and (self.best is None or len(items) < len(self.best)):
                self.best = items
        return self._tried[key]
