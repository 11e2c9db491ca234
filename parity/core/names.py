"""The tasks' names, and reading any name as people type it."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Literal, get_args

Task = Literal["tensor", "classification", "segmentation", "detection", "embedding"]
TASKS: tuple[Task, ...] = get_args(Task)


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them when none is near."""
    names = list(valid)
    by_lower = {name.lower(): name for name in names}
    if near := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean `{by_lower[near[0]]}`?"
    if not names:
        return "There is none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."


def canonical(word: object, kind: str, valid: Iterable[str], spellings: Mapping[str, str] | None = None) -> str:
    """The clean form of a name. Raises ValueError with the nearest valid one."""
    name = str(word).strip().lower()
    name = (spellings or {}).get(name, name)
    if name not in valid:
        near = difflib.get_close_matches(name, [*valid, *(spellings or {})], n=1)
        meant = (spellings or {}).get(near[0], near[0]) if near else name
        raise ValueError(f"unknown {kind} `{word}`. {suggest(meant, valid)}")
    return name
