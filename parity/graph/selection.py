"""`keep_fp32` entries: the nodes that they select, what that costs, and the same choice in a few globs."""

import glob
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase, translate

import onnx_ir as ir

from parity.graph import origins, walk

_LARGE_MODULE = 64
_SHORT_ENOUGH = 3
_NUMBER = re.compile(r"\d+")


def selected(model: ir.Model, patterns: Sequence[str]) -> dict[str, list[str]]:
    """The names of the nodes that each glob selects: by their own name, or by a module that they are part of."""
    known = _nodes_by_name(model)
    return {each: list(dict.fromkeys(_matching(each, known))) for each in patterns}


def _nodes_by_name(model: ir.Model) -> dict[str, list[str]]:
    known = defaultdict(list)
    for node in model.graph.all_nodes():
        parts = (origins.scope_of(node) or "").split(".")
        for name in (walk.name(node), *(".".join(parts[:length]) for length in range(1, len(parts) + 1))):
            known[name].append(walk.name(node))
    return known


def _matching(pattern: str, known: dict[str, list[str]]) -> Iterator[str]:
    matches = re.compile(translate(pattern)).match
    return (node for name, nodes in known.items() if name == pattern or matches(name) for node in nodes)


def units(model: ir.Model) -> dict[str, str]:
    """The entry that keeps each node: its module's path, unless that would take a large part of the model along."""
    scopes = {walk.name(node): origins.scope_of(node) for node in model.graph.all_nodes()}
    direct = Counter(scopes.values())
    within = {m: sum(count for other, count in direct.items() if origins.is_within(other, m)) for m in direct if m}
    return {
        name: scope if scope and within[scope] <= max(_LARGE_MODULE, 4 * direct[scope]) else name
        for name, scope in scopes.items()
    }


def weights(model: ir.Model) -> dict[str, int]:
    """How many stored floats each node reads, in matrices and kernels: a bias or a scale is never quantised."""
    floats = {name: each for name, each in walk.constants(model.graph).items() if each.dtype.is_floating_point()}
    stored = {name: each.size for name, each in floats.items() if len(each.shape) > 1}
    return {
        walk.name(node): sum(stored.get(name, 0) for name in walk.names(node.inputs) if node.op_type != "Identity")
        for node in model.graph.all_nodes()
    }


def shortened(model: ir.Model, entries: Sequence[str]) -> list[str]:
    """Few globs that select the same nodes as these paths and names, and no other."""
    entries = [each for each in entries if not any(each.startswith(f"{other}.") for other in entries)]
    if len(entries) <= _SHORT_ENOUGH:
        return entries
    known = _nodes_by_name(model)
    wanted = {node for each in entries for node in _matching(each, known)}
    # A constant that is kept or not changes nothing, and exporters file shared ones under any module.
    allowed = wanted | {walk.name(node) for node in model.graph.all_nodes() if node.op_type == "Constant"}
    safe = [each for each in dict.fromkeys(_globs(entries)) if allowed.issuperset(_matching(each, known))]
    covers = {each: {each} for each in entries}
    covers |= {each: {entry for entry in entries if fnmatchcase(entry, each)} for each in safe}
    chosen, left = [], set(entries)
    while left:
        # Of globs that do as well, the one that says most is least likely to take in a layer that is added later.
        best = max(covers, key=lambda each: (len(covers[each] & left), -each.count("["), -each.count("*"), len(each)))
        chosen.append(best)
        left -= covers[best]
    return chosen


def _globs(entries: Collection[str]) -> Iterator[str]:
    for entry in map(glob.escape, entries):
        yield _NUMBER.sub("*", entry)
        for number in _NUMBER.finditer(entry):
            before, after = entry[: number.start()], entry[number.end() :]
            yield f"{before}*{after}"
            alike = (re.fullmatch(rf"{re.escape(before)}(\d){re.escape(after)}", other) for other in entries)
            yield f"{before}[{_digits(match[1] for match in alike if match)}]{after}"
        for cut in re.finditer(r"[._](?=[a-zA-Z])", entry):
            yield from (f"*{ending}" for ending in (entry[cut.end() :], _NUMBER.sub("*", entry[cut.end() :])))


def _digits(digits: Iterable[str]) -> str:
    """Such as `0-35`."""
    text = "".join(sorted(set(digits)))
    return f"{text[0]}-{text[-1]}" if len(text) > 2 and text in "0123456789" else text
