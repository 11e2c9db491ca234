"""Single values and lists as people type them, turned into their clean form. Each reader raises Mistake."""

import re
from collections.abc import Callable
from typing import Any

from parity.config.schema import DTYPE_BYTES, EXPORTERS, is_onnx_file
from parity.config.tree import Mistake, Node
from parity.core import names

Reader = Callable[[Node], Node]

_CALLABLE = re.compile(r"(.+\.py|\w+(\.\w+)*):\w+(\.\w+)*")


def text(node: Node) -> Node:
    return Node(node.text(), node.line)


def number(node: Node) -> Node:
    """Anything but a number goes on as text, for the schema to parse or refuse: `true` must not become 1."""
    return node if type(node.value) in (int, float) else text(node)


def growth(node: Node) -> Node:
    """`10%`, or the share 0.1. A bare 10 could mean either."""
    found = re.fullmatch(r"\+?\s*([0-9]{0,9}\.?[0-9]{1,20})\s*(%?)", node.text())
    if not found or (not found[2] and float(found[1]) >= 1):
        raise node.expected("how much more than the base's is allowed, as a percentage such as `10%`")
    return Node(float(found[1]) / (100 if found[2] else 1), node.line)


def name(canonical: Callable[[str], str]) -> Reader:
    def read(node: Node) -> Node:
        try:
            return Node(canonical(node.text()), node.line)
        except ValueError as error:
            raise Mistake(node.line, str(error)) from None

    return read


def items(node: Node) -> list[Node]:
    """The items of a list, of `a, b` or `(a, b)`, or of a single value."""
    if isinstance(node.value, list):
        return node.value
    if not isinstance(node.value, str):
        return [node]
    inner = re.sub(r"^\((.*)\)$", r"\1", node.text())
    # A comma inside a glob's [...] does not end an item.
    return [Node(part, node.line) for part in re.findall(r"(?:\[[^\[\]]*\]|[^,\n])+", inner) if part.strip()]


def words(node: Node) -> list[Node]:
    """Like `items`, for names that cannot hold a space or a comma, so that either one separates them."""
    found = []
    for item in node.value if isinstance(node.value, list) else [node]:
        if isinstance(item.value, str):
            found += [Node(word, item.line) for word in re.findall(r"[^\s,;]+", item.value)]
        elif not item.is_empty:
            found.append(item)
    return found


def numbers(node: Node) -> Node:
    return Node([number(item) for item in items(node)], node.line)


def distinct(read: Reader, split: Callable[[Node], list[Node]] = items) -> Reader:
    def read_all(node: Node) -> Node:
        found = [read(item) for item in split(node) if not item.is_empty]
        return Node(list({item.value: item for item in found}.values()), node.line)

    return read_all


def shape(node: Node) -> Node:
    axes = items(node)
    if isinstance(node.value, str) and len(axes) == 1:
        parts = [part.strip() for part in re.split("[x×]", axes[0].text())]
        if all(parts) and any(part.isdecimal() for part in parts):
            axes = [Node(part, node.line) for part in parts]
    return Node([_axis(axis) for axis in axes], node.line)


def _axis(node: Node) -> Node:
    word = "null" if node.is_empty else node.text()
    if size := re.fullmatch(r"([0-9]{1,30})(\.0)?", word):
        return Node(int(size[1]), node.line)
    if word in ("null", "None", *DTYPE_BYTES) or not re.fullmatch(r"[^\W\d][\w-]*", word):
        raise Mistake(
            node.line,
            f"`{word[:80]}` is neither a size nor the name of an axis. "
            "Give a dynamic axis a name, as in `[batch, 3, 224, 224]`.",
        )
    return Node(word, node.line)


def height_and_width(node: Node) -> Node:
    sizes = shape(node).value
    return Node(sizes * 2 if len(sizes) == 1 else sizes, node.line)


def path(node: Node) -> Node:
    typed = node.text()
    if re.search("[\x00-\x1f\x85\u2028\u2029]", typed):
        raise Mistake(
            node.line,
            f"the path {typed!r} holds a control character. "
            "Inside double quotes a backslash starts an escape: use forward slashes or single quotes.",
        )
    return Node(re.sub(r"^(\./+)+", "", re.sub(r"\\+", "/", typed)), node.line)


def function(node: Node) -> Node:
    found = path(node)
    if not _CALLABLE.fullmatch(found.value):
        raise node.expected("`file.py:callable` or `package.module:callable`")
    return found


def export_source(node: Node) -> Node:
    found = path(node)
    if found.value.lower() in EXPORTERS:
        return Node(found.value.lower(), node.line)
    if is_onnx_file(found.value) or _CALLABLE.fullmatch(found.value):
        return found
    raise Mistake(
        node.line,
        f"unknown export `{found.value}`: it is not an exporter, an .onnx file or `file.py:callable`. "
        + names.suggest(found.value, EXPORTERS),
    )


def option(node: Node) -> Node:
    """ONNX Runtime takes every option as text, and 1 and 0 suit both its switches and its integers."""
    return Node(str(int(node.value)), node.line) if isinstance(node.value, bool) else text(node)


def keyword_arguments(node: Node) -> Node:
    return Node({key: _argument(item) for key, item in node.entries("classes: 5").items()}, node.line)


def _argument(node: Node) -> Node:
    """Gives nested mappings their integer keys back, as in `id2label: {0: cat}`."""
    if isinstance(node.value, list):
        return Node([_argument(item) for item in node.value], node.line)
    if not isinstance(node.value, dict):
        return node
    entries: dict[Any, Node] = {
        int(key) if re.fullmatch("0|-?[1-9][0-9]{0,17}", key) else key: _argument(item)
        for key, item in node.value.items()
    }
    return Node(entries, node.line)
