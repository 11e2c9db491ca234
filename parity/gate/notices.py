"""The ways in which a config asks for less than the base's did, or than it could."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import product

from parity.config.limits import MOST_SEARCHED
from parity.config.output_rules import elementwise, rule_for
from parity.config.paths import matching_files
from parity.config.project import Declared, Project
from parity.config.schema import EXPORTERS, InputSpec, Metric, ModelSpec, OutputRule
from parity.core.precisions import budget
from parity.core.providers import PROVIDERS, meaningless
from parity.core.report import Cell, Notice
from parity.core.words import counted, quoted
from parity.errors import UsageError


def config_notices(head: Project, base: Project, *, selected: Collection[str] | None) -> list[Notice]:
    """Takes the configs as written, before any flag narrows them.

    A removed model belongs to no shard, so it is reported whatever is `selected`.
    """
    notices = []
    for name, old in base.models.items():
        if name not in head.models:
            notices.append(Notice(kind="removed", model=name, text=f"The model `{name}` is no longer checked."))
        elif selected is None or name in selected:
            new = head.models[name]
            removed = _removed(new.spec, old.spec)
            notices += [Notice(kind="removed", model=name, text=f"`{name}` {text}.") for text in removed]
            loosened = (*_loosened_cells(new, old), *_dropped_sizes(new.spec, old.spec), *_narrowed_inputs(new, old))
            notices += [Notice(kind="loosened", model=name, text=f"`{name}` {text}.") for text in loosened]
            if new.spec.paths and (not old.spec.paths or set(old.spec.paths) - set(new.spec.paths)):
                text = f"`{name}` will be measured only when {quoted(new.spec.paths, 6)} changes."
                notices.append(Notice(kind="loosened", model=name, text=text))
            if new.spec.seed != old.spec.seed:
                notices.append(
                    Notice(kind="other", model=name, text=f"`{name}` has another `seed`, and so other inputs.")
                )
    return notices


def _removed(now: ModelSpec, before: ModelSpec) -> Iterator[str]:
    defaults = {name for name, row in PROVIDERS.items() if row.by_default}
    if before.providers is None and now.providers and not set(now.providers) >= defaults:
        yield f"is now checked only on {_listed(now.providers)}, not on every provider that the machine has"
    elif now.providers and (gone := [each for each in before.providers or [] if each not in now.providers]):
        yield f"is no longer checked on {_listed(gone)}"
    elif now.providers is None and (optional := [each for each in before.providers or [] if each != "cpu"]):
        yield f"no longer requires {_listed(optional)}: the machine now decides which providers are checked"
    if precisions := [each for each in before.precisions if each not in now.precisions]:
        yield f"is no longer checked in {_listed(precisions)}"
    if before.factory and not now.factory:
        yield "has lost its `factory`, so it is no longer held against PyTorch"
    elif before.weights and not now.weights:
        yield f"no longer loads the weights `{before.weights}`"
    if before.reference and not now.factory and now.reference != before.reference:
        yield f"is no longer held against `{before.reference}`"


def _loosened_cells(new: Declared, old: Declared) -> Iterator[str]:
    """Overrides give each cell its own settings. What holds for all of them is said once, for the model."""
    providers = new.spec.providers or [name for name, row in PROVIDERS.items() if row.by_default or row.predicts]
    cells = [cell for cell in product(providers, new.spec.precisions) if not meaningless(*cell)]
    default = max(budget(precision).relative for precision in new.spec.precisions)
    found: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        now, before = new.spec_for(*cell), old.spec_for(*cell)
        for text in (*_loosened_rules(now, before, default), *_loosened_settings(now, before, cell[0])):
            found[text].append("/".join(cell))
    for text, where in found.items():
        yield text if len(where) == len(cells) else f"{text}, in {quoted(where)}"


def _loosened_settings(now: ModelSpec, before: ModelSpec, provider: str) -> Iterator[str]:
    for precision, source in before.export.items():
        if source not in EXPORTERS and now.export.get(precision, EXPORTERS[0]) in EXPORTERS:
            yield f"no longer checks `{source}`, but an export of onnx-parity's own"
    if added := [entry for entry in now.keep_fp32 if entry not in before.keep_fp32]:
        yield f"now keeps {quoted(added)} in fp32, as the graph that is shipped then must"
    if added := [name for name in now.disabled_optimizers if name not in before.disabled_optimizers]:
        yield f"now runs without {quoted(added)}, as the session that is shipped then must"
    options = (spec.provider_options.get(provider, {}).items() for spec in (now, before))
    if changed := sorted({key for key, _ in next(options) ^ next(options)}):
        yield f"changes the provider's {quoted(changed)}"
    if _inputs_searched(now) < _inputs_searched(before):
        yield f"now searches {counted(now.search, 'input')}" if now.search else "is no longer searched"
    if before.carry and not now.carry:
        yield "is no longer fed its own outputs"
    elif now.carry and now.steps < before.steps:
        yield f"runs its loop for {now.steps:,} steps, not {before.steps:,}"
    yield from _loosened_metric(now.metric, before.metric)
    for key in ("size", "latency"):
        new, old = getattr(now.limits, key), getattr(before.limits, key)
        if old is not None and (new is None or new > old):
            yield f"drops its limit on {key}" if new is None else f"raises its limit on {key} to {100 * new:g}%"
    if before.limits.interface == "stable" != now.limits.interface:
        yield "no longer requires a stable interface"
    if now.known_failure and not before.known_failure:
        yield "now has a `known_failure`, which does not gate"


def _loosened_metric(now: Metric | None, before: Metric | None) -> Iterator[str]:
    new, old = (each.max_drop if each else None for each in (now, before))
    if now and new is not None and (not before or old is None or now.function != before.function):
        yield f"is now judged by `{now.function}` below fp32"
    elif new is not None and old is not None and new > old:
        yield f"raises `max_drop` from {old:g} to {new:g}"
    elif before and old is not None and new is None:
        yield f"is no longer held to its score by `{before.function}`"


def _inputs_searched(spec: ModelSpec) -> int:
    return MOST_SEARCHED if spec.search is True else spec.search


def _loosened_rules(now: ModelSpec, before: ModelSpec, default: float) -> Iterator[str]:
    """The outputs' names are not known here, so each pattern stands for the outputs that it selects."""
    patterns = {pattern for spec in (now, before) for rules in spec.output_rules for pattern in rules}
    said: list[tuple[str, str]] = []
    for pattern in sorted(patterns, key=lambda each: (len(each.replace("*", "")), each)):
        rules = rule_for(pattern, *now.output_rules), rule_for(pattern, *before.output_rules)
        for change in _loosenings(*rules, default):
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
    if now.ignore and not before.ignore:
        yield "is now ignored"
    if now.mask not in (None, before.mask):
        yield f"is now compared only where `{now.mask}` is not zero"
    if now.score_threshold not in (None, before.score_threshold):
        yield f"now excuses boxes at a `score_threshold` of {now.score_threshold:g}"


def _dropped_sizes(now: ModelSpec, before: ModelSpec) -> Iterator[str]:
    fixed = set(before.axes) - set(now.axes) if now.inputs and len(now.axes) < len(before.axes) else set()
    for axis in sorted(fixed):
        yield f"no longer varies the axis `{axis}`"
    for axis, sizes in before.dims.items():
        if axis not in fixed and (gone := [size for size in sizes if size not in now.dims.get(axis, [])]):
            renamed = any(set(sizes) <= set(new) for name, new in now.dims.items() if name not in before.dims)
            if not renamed:
                yield f"no longer lists {', '.join(map(str, gone))} among the sizes of `{axis}`"


def _narrowed_inputs(new: Declared, old: Declared) -> Iterator[str]:
    if old.spec.samples and new.spec.samples != old.spec.samples:
        yield f"no longer takes its samples from `{old.spec.samples}`"
    for name, before in old.spec.inputs.items():
        if not (now := new.spec.inputs.get(name)):
            yield f"no longer declares the input `{name}`"
        elif before.allow_nan and not now.allow_nan:
            yield f"no longer allows NaN in `{name}`"
        elif before.file and not now.file:
            yield f"draws `{name}` at random, and no longer reads `{before.file}`"
        elif before.file and (count := _files(now, new)) < (had := _files(before, old)):
            yield f"reads `{name}` from {counted(count, 'file')}, not {had:,}"
        elif not (before.file or now.file) and (
            _reach(now)[0] > _reach(before)[0] or _reach(now)[1] < _reach(before)[1]
        ):
            yield f"draws `{name}` from a narrower `range`"
        elif _sizes(now) and any(size < had for size, had in zip(_sizes(now), _sizes(before), strict=False)):
            yield f"has a smaller `{name}`"


def _files(item: InputSpec, declared: Declared) -> int:
    try:
        return len(matching_files(item.file or "", declared.root))
    except UsageError:
        return 0


def _reach(item: InputSpec) -> tuple[float, float]:
    """With no `range`, floats are normal, and so nearly all within three of zero."""
    return item.range or ((-3, 3) if (item.dtype or "float").startswith("float") else (0, 2))


def _sizes(item: InputSpec) -> list[float]:
    """A named axis compares with nothing."""
    return [size if isinstance(size, int) else math.nan for size in item.resize or item.shape or []]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def outlived_known_failures(cells: list[Cell]) -> list[Notice]:
    """An entry that has outlived its failure would let that failure come back unseen."""
    passing: dict[tuple[str, str], list[str]] = {}
    for cell in cells:
        if cell.known_failure and cell.status == "pass":
            passing.setdefault((cell.model, cell.known_failure), []).append(f"{cell.provider}/{cell.precision}")
    return [
        Notice(
            kind="other",
            model=model,
            text=f"`{model}` passes in {quoted(names)}, where it has a `known_failure` ({reason}). "
            "Remove or narrow that override, or it will not gate if it fails again.",
        )
        for (model, reason), names in passing.items()
    ]
