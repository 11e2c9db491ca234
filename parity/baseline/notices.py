"""The ways in which a pull request's config asks for less than the base's."""

from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from parity.compare.rules import elementwise, rule_for
from parity.config.project import Project
from parity.config.schema import ModelSpec, OutputRule
from parity.core.precisions import budget
from parity.core.providers import default_providers
from parity.report.schema import Notice


def config_notices(head: Project, base: Project, *, selected: Collection[str] | None) -> list[Notice]:
    """Takes the configs as written, before any flag narrows them.

    A removed model belongs to no shard, so it is reported whatever is `selected`.
    """
    notices = []
    for name, old in base.models.items():
        if name not in head.models:
            notices.append(Notice(kind="removed", model=name, text=f"The model `{name}` is no longer checked."))
        elif selected is None or name in selected:
            now, before = head.models[name].spec, old.spec
            notices += [Notice(kind="removed", model=name, text=f"`{name}` {text}.") for text in _removed(now, before)]
            texts = (*_loosened_rules(now, before), *_dropped_sizes(now, before))
            notices += [Notice(kind="loosened", model=name, text=f"`{name}` {text}.") for text in texts]
    return notices


def _removed(now: ModelSpec, before: ModelSpec) -> Iterator[str]:
    if before.providers is None and now.providers and not set(now.providers) >= set(default_providers()):
        yield f"is now checked only on {_listed(now.providers)}, not on every provider that the machine has"
    elif now.providers and (gone := [each for each in before.providers or [] if each not in now.providers]):
        yield f"is no longer checked on {_listed(gone)}"
    elif now.providers is None and (optional := [each for each in before.providers or [] if each != "cpu"]):
        yield f"no longer requires {_listed(optional)}: the machine now decides which providers are checked"
    if precisions := [each for each in before.precisions if each not in now.precisions]:
        yield f"is no longer checked in {_listed(precisions)}"
    if before.factory and not now.factory:
        yield "has lost its `factory`, so it is no longer held against PyTorch"


def _loosened_rules(now: ModelSpec, before: ModelSpec) -> Iterator[str]:
    """The outputs' names are not known here, so each pattern stands for the outputs that it selects."""
    default = max(budget(precision).relative for precision in now.precisions)
    said: list[tuple[str, str]] = []
    for pattern in sorted({*now.outputs, *before.outputs}, key=lambda each: (len(each.replace("*", "")), each)):
        for change in _loosenings(rule_for(pattern, now.outputs), rule_for(pattern, before.outputs), default):
            if not any(change == told and fnmatchcase(pattern, wider) for wider, told in said):
                said.append((pattern, change))
                yield f"{change} for {'every output' if pattern == '*' else f'`{pattern}`'}"


def _loosenings(now: OutputRule, before: OutputRule, default: float) -> Iterator[str]:
    """`default` is the widest budget that applies where no limit is set."""
    rtol, atol = elementwise(now) or (default, default)
    for key, fallback in {"rtol": rtol, "atol": atol, "max_error": default}.items():
        new, old = getattr(now, key), getattr(before, key)
        if new is not None and old is None:
            yield f"now sets `{key}` to {new:g}"
        elif new is not None and new > old:
            yield f"raises `{key}` from {old:g} to {new:g}"
        elif new is None and old is not None and old < fallback:
            yield f"drops its strict `{key}` of {old:g}"
    if before.task not in (None, "tensor", now.task):
        yield f"is no longer judged as `{before.task}`"


def _dropped_sizes(now: ModelSpec, before: ModelSpec) -> Iterator[str]:
    fixed = set(before.axes) - set(now.axes) if now.inputs and len(now.axes) < len(before.axes) else set()
    for axis in sorted(fixed):
        yield f"no longer varies the axis `{axis}`"
    for axis, sizes in before.dims.items():
        if axis not in fixed and (gone := [size for size in sizes if size not in now.dims.get(axis, [])]):
            renamed = any(set(sizes) <= set(new) for name, new in now.dims.items() if name not in before.dims)
            if not renamed:
                yield f"no longer lists {', '.join(map(str, gone))} among the sizes of `{axis}`"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
