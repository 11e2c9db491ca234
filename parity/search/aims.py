"""Inputs that aim at the other side of the edges that the model showed on the user's samples."""

import math
from collections.abc import Iterator, Mapping

from parity.model.branches import Edge, Site, Watched
from parity.search import candidates
from parity.search.space import Axis, Recipe, Space

_PAST = 1.25
_MOST_CONSTANTS = 6


def at_sizes(space: Space, runs: Mapping[int, Watched]) -> Iterator[Recipe]:
    """`runs` are by sample. A size that is compared is taken to be linear in the axes, between two samples."""
    for site, edge in runs[0].edges.items():
        for index, there in _where_it_varies(site, runs) if edge.kind in ("size", "divisor") else ():
            axes, divisor = _axes_behind(space, site, runs), max(edge.constant, 1)
            multiple = (edge.low // divisor + 1) * divisor
            # One step past a cap on the length, the error is still too small to see.
            around = (edge.constant + 1, 2 * edge.constant, 9 * edge.constant // 8, edge.constant, edge.constant - 1)
            for wanted in around if edge.kind == "size" else (edge.low + 1, multiple):
                share = (wanted - edge.low) / (there.low - edge.low)
                sizes = {label: a.example + share * (a.seen[index] - a.example) for label, a in axes.items()}
                changed = {label: size for label, size in sizes.items() if size != space.axes[label].example}
                if changed and all(0 < size < math.inf for size in changed.values()):
                    yield candidates.lightened(space, Recipe(), {k: math.ceil(v - 1e-9) for k, v in changed.items()})


def _axes_behind(space: Space, site: Site, runs: Mapping[int, Watched]) -> dict[str, Axis]:
    """Real samples differ in several axes at once. Those that always have the compared size, or else all."""
    sizes = {index: run.edges[site].low for index, run in runs.items() if site in run.edges}
    own = {label: a for label, a in space.axes.items() if all(a.seen[at] == size for at, size in sizes.items())}
    return own or space.axes


def _where_it_varies(site: Site, runs: Mapping[int, Watched]) -> list[tuple[int, Edge]]:
    first = runs[0].edges[site]
    return [(index, run.edges[site]) for index, run in runs.items() if run.edges.get(site, first).low != first.low]


def at_integers(space: Space, example: Watched) -> Iterator[Recipe]:
    """Either side of each number that a size may be cut to, or shifted by."""
    numbers = [number for number in example.integers if number > 2][:_MOST_CONSTANTS]
    around = ({label: number + more} for more in (1, -1, 0) for number in numbers for label in space.axes)
    return (candidates.lightened(space, Recipe(), sizes) for sizes in around)


def at_values(space: Space, runs: Mapping[int, Watched]) -> Iterator[Recipe]:
    """For comparisons that always went one way. The tensor is taken to grow and to move with the inputs."""
    edges = {
        edge.constant: edge
        for site, edge in runs[0].edges.items()
        if edge.kind == "value"
        and len(_outcomes(site, runs)) == 1
        and math.isfinite(edge.constant + edge.low + edge.high)
    }
    for constant, edge in list(edges.items())[:_MOST_CONSTANTS]:
        nearest = min(edge.low, edge.high, key=lambda end: abs(end - constant))
        ratio = constant / nearest if nearest else 0.0
        amounts = {"planted": constant, "shifted": (constant - nearest) * _PAST}
        amounts |= {"scaled": ratio * _PAST if ratio > 1 else ratio / _PAST} if ratio > 0 else {}
        for kind, amount in amounts.items():
            rounded = amount if kind == "planted" else float(f"{amount:.2g}")
            yield from (Recipe(changes=(change,)) for change in candidates.changes_of(space, kind, rounded)[:1])


def one_way_branches(runs: Mapping[int, Watched]) -> dict[Site, bool]:
    """Those that depend on the input and that all samples took in one way, with that way."""
    return {
        site: next(iter(edge.outcomes))
        for site, edge in runs[0].edges.items()
        if len(_outcomes(site, runs)) == 1
        and (
            edge.kind == "truth"
            or (edge.kind == "size" and (_where_it_varies(site, runs) or _follows_a_divisor(site, runs)))
        )
    }


def _follows_a_divisor(site: Site, runs: Mapping[int, Watched]) -> bool:
    """A remainder may be the same in all samples, though the size was not."""
    return any(
        other[0] == site[0] and edge.kind == "divisor" and _where_it_varies(other, runs)
        for other, edge in runs[0].edges.items()
    )


def _outcomes(site: Site, runs: Mapping[int, Watched]) -> set[bool]:
    return {outcome for run in runs.values() if site in run.edges for outcome in run.edges[site].outcomes}
