"""Which of the config's `outputs` rules apply to an output."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from parity.config.schema import OutputRule


def _selects(pattern: str, name: str) -> bool:
    keys = name.split(".")
    paths = (".".join(keys[: depth + 1]) for depth in range(len(keys)))
    # Compared as text too, since a graph's output may have brackets in its name.
    return any(path == pattern or fnmatchcase(path, pattern) for path in paths)


def rule_for(name: str, *layers: Mapping[str, OutputRule]) -> OutputRule:
    """The rules that select this output or something that holds it, later ones overriding key by key."""
    keys: dict[str, Any] = {}
    for pattern, rule in (entry for rules in layers for entry in rules.items()):
        if _selects(pattern, name):
            keys |= rule.model_dump(exclude_none=True)
    return OutputRule(**keys)


def unmatched(rules: Mapping[str, OutputRule], names: Iterable[str]) -> list[str]:
    """The patterns that select no output."""
    known = list(names)
    return [pattern for pattern in rules if not any(_selects(pattern, name) for name in known)]


def elementwise(rule: OutputRule) -> tuple[float, float] | None:
    """`rtol` and `atol` when either is set. The other then has its default in `numpy.allclose`."""
    if rule.rtol is None and rule.atol is None:
        return None
    return 1e-5 if rule.rtol is None else rule.rtol, 1e-8 if rule.atol is None else rule.atol


def sets_tolerance(rule: OutputRule) -> bool:
    return rule.max_error is not None or elementwise(rule) is not None
