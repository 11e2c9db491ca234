"""What else a pull request can break: the file's interface, its size and its latency. `limits` makes each gate."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from parity.config.schema import Limits
from parity.core.report import Cell, Interface, Notice, Port
from parity.core.words import counted, few, file_size, listed, milliseconds, percent, quoted

_NOTABLE_GROWTH, _NOTABLE_BYTES = 0.1, 16_000
_LEAST_SLOWDOWN, _LEAST_MILLISECONDS = 0.05, 0.02
"""Two sessions of one graph differ by this much."""
_MOST_CHANGES = 8


def file_notices(cells: Iterable[tuple[Cell, Cell, Limits]]) -> list[Notice]:
    """For one model's cells, each with the base's. Cells that changed alike share a notice."""
    changes: dict[bool, list[str]] = defaultdict(list)
    growths: dict[bool, dict[str, str]] = defaultdict(dict)
    model = ""
    for head, base, limits in cells:
        model = head.model
        if head.interface and base.interface:
            changes[limits.interface == "stable"] += breaking_changes(head.interface, base.interface)
        if head.size_bytes and base.size_bytes:
            growth, added = head.size_bytes / base.size_bytes - 1, head.size_bytes - base.size_bytes
            notable = (growth > 1 and added > 1000) or (growth > _NOTABLE_GROWTH and added > _NOTABLE_BYTES)
            if notable if limits.size is None else growth > limits.size:
                sizes = f"from {file_size(base.size_bytes)} to {file_size(head.size_bytes)} in {head.precision}"
                growths[limits.size is not None].setdefault(head.precision, f"{sizes} ({_more(growth, limits.size)})")
    notices = [
        Notice(kind="interface", model=model, text=_interface_text(model, found, gates), gates=gates)
        for gates, found in changes.items()
        if found
    ]
    return notices + [
        Notice(kind="size", model=model, text=f"`{model}` grows {listed(found.values())}.", gates=gates)
        for gates, found in growths.items()
    ]


def _interface_text(model: str, changes: list[str], gates: bool) -> str:
    rule = ", and its `limits` say `interface: stable`" * gates
    return f"`{model}` changes what loaders of its file rely on{rule}: {few(changes, _MOST_CHANGES)}."


def _more(growth: float, limit: float | None) -> str:
    amount = f"{1 + growth:.3g} times as much" if growth >= 1 else f"{percent(growth)} more"
    return amount if limit is None else f"{amount}, past the limit of {100 * limit:g}%"


def breaking_changes(now: Interface, before: Interface) -> list[str]:
    """A freed axis and a lower opset break no one."""
    found = [*_port_changes("input", now.inputs, before.inputs), *_port_changes("output", now.outputs, before.outputs)]
    if now.opset > before.opset:
        found.append(f"the opset rises from {before.opset} to {now.opset}")
    if added := [each for each in now.custom_operators if each not in before.custom_operators]:
        found.append(f"it needs {quoted(added)}, which standard ONNX lacks")
    return found


def _port_changes(side: str, now: list[Port], before: list[Port]) -> Iterator[str]:
    new, old = ({port.name: port for port in ports} for ports in (now, before))
    renamed = {
        was.name: port.name
        for was, port in zip(before, now, strict=False)
        if was.name not in new and port.name not in old
    }
    yield from (f"{side} `{was}` is now `{name}`" for was, name in renamed.items())
    yield from (f"{side} `{name}` is gone" for name in old if name not in new and name not in renamed)
    yield from (f"{side} `{name}` is new" for name in new if name not in old and name not in renamed.values())
    if [name for name in new if name in old] != [name for name in old if name in new]:
        yield f"the {side}s come in another order ({quoted(new, _MOST_CHANGES)})"
    for was in before:
        if port := new.get(renamed.get(was.name, was.name)):
            if port.type != was.type:
                yield f"{side} `{port.name}` is {port.type} in place of {was.type}"
            if port.shape is not None and was.shape is not None:
                yield from _shape_changes(side, port.name, port.shape, was.shape)


def _shape_changes(side: str, name: str, now: list[int | None], before: list[int | None]) -> Iterator[str]:
    if len(now) != len(before):
        yield f"{side} `{name}` has {counted(len(now), 'axis', 'axes')} in place of {len(before)}"
        return
    for axis, (size, was) in enumerate(zip(now, before, strict=True)):
        # An output's axis may only have been worked out further.
        if size is not None and was is None and side == "input":
            yield f"axis {axis} of input `{name}` is frozen at {size}"
        elif size is not None and was not in (None, size):
            yield f"axis {axis} of {side} `{name}` is {size} in place of {was}"


def latency_notice(cell: Cell, now: Sequence[float], before: Sequence[float], limit: float) -> Notice | None:
    """Times are milliseconds, of rounds in which both ran in turn. All but the kindest round must pass the limit."""
    ratios = sorted(new / old for new, old in zip(now, before, strict=True))
    new, old = statistics.median(now), statistics.median(before)
    if ratios[len(ratios) // 4] <= 1 + max(limit, _LEAST_SLOWDOWN) or new - old <= _LEAST_MILLISECONDS:
        return None
    times = f"from {milliseconds(old)} to {milliseconds(new)} ({_more(statistics.median(ratios) - 1, limit)})"
    text = f"`{cell.model}` slows down on {cell.provider} in {cell.precision}, {times}."
    return Notice(kind="latency", model=cell.model, text=text, gates=True)
