"""A config's values, each with the line that it stands on."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any


class Mistake(Exception):
    """A fault at one line. The caller knows the file."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Node:
    value: Any
    """A dict or a list of nodes, or a scalar."""
    line: int = 0
    """For an entry of a mapping, the line of its key."""
    typed: str | None = None
    """A scalar as it was typed: the module path `1.10` is not the number 1.1."""
    anchored: bool = False

    @classmethod
    def of(cls, value: object) -> "Node":
        if isinstance(value, Mapping):
            return cls({str(key): cls.of(item) for key, item in value.items()})
        if isinstance(value, list | tuple | range | set | frozenset):
            items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
            return cls([cls.of(item) for item in items])
        return cls(value)

    @property
    def is_empty(self) -> bool:
        return self.value is None or (isinstance(self.value, str) and not self.value.strip())

    def text(self) -> str:
        if isinstance(self.value, dict | list):
            raise self.expected("one value")
        if self.is_empty:
            raise Mistake(self.line, "a value is missing. Fill it in, or remove the entry.")
        return (str(self.value) if self.typed is None else self.typed).strip()

    def entries(self, example: str) -> dict[str, "Node"]:
        if self.is_empty:
            return {}
        if not isinstance(self.value, dict):
            raise self.expected(f"`key: value` pairs, such as `{example}`")
        return self.value

    def expected(self, what: str) -> Mistake:
        kinds: dict[type, str] = {dict: "a mapping", list: "a list"}
        found = kinds.get(type(self.value)) or f"`{self.text()[:80]}`"
        return Mistake(self.line, f"expected {what}, but found {found}.")

    def children(self) -> dict[Any, "Node"]:
        if isinstance(self.value, list):
            return dict(enumerate(self.value))
        return self.value if isinstance(self.value, dict) else {}

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        return self.value

    def find(self, path: Iterable[str | int]) -> "Node":
        """The node at the path, or its nearest parent."""
        node = self
        for step in path:
            if step not in node.children():
                break
            node = node.children()[step]
        return node

    def lines(self, prefix: str = "") -> Iterator[tuple[str, int]]:
        """The line of every key below this node, by dotted path."""
        if isinstance(self.value, dict):
            for key, item in self.value.items():
                yield f"{prefix}{key}", item.line
                yield from item.lines(f"{prefix}{key}.")
