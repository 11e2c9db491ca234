"""Joining the reports of shards into the report that one unsharded run would have given."""

from collections import Counter
from collections.abc import Iterable, Mapping

from parity import gate
from parity.core.report import Cell, Environment, Report
from parity.core.words import counted


def merge(reports: Mapping[str, Report], problems: Iterable[str] = ()) -> tuple[Report, list[str]]:
    """One report from several, by name, and the names of those that went into it.

    Whatever keeps them from being the whole of one run is listed in `incomplete`, after `problems`.
    """
    # A job that failed before it measured knows nothing of the run, and must not outvote those that do.
    lost = {name: each for name, each in reports.items() if each.incomplete and not (each.cells or each.shard)}
    accepted, refusals = _of_one_run({name: each for name, each in reports.items() if name not in lost} or lost)
    refusals += [why for each in lost.values() for why in each.incomplete]
    shards = sorted(accepted.values(), key=lambda report: report.shard.index if report.shard else 0)
    first = shards[0]
    cells = [cell for shard in shards for cell in shard.cells]
    order = dict.fromkeys([*(first.shard.models if first.shard else []), *(cell.model for cell in cells)])
    place = {model: index for index, model in enumerate(order)}
    cells.sort(key=lambda cell: place[cell.model])
    notices = {(each.kind, each.model, each.text): each for shard in shards for each in shard.notices}
    incomplete = [*problems, *refusals, *_holes(shards, cells), *(why for shard in shards for why in shard.incomplete)]
    joined = {
        "cells": cells,
        "notices": sorted(notices.values(), key=lambda each: place.get(each.model or "", -1)),
        "incomplete": list(dict.fromkeys(incomplete)),
        "untouched": list(dict.fromkeys(name for shard in shards for name in shard.untouched)),
        "shard": None,
        "environment": _environment([shard.environment for shard in shards]),
        "seconds": max(shard.seconds for shard in shards),
    }
    return gate.decided(first.model_copy(update=joined)), list(accepted)


def _identity(report: Report) -> dict[str, object]:
    """What all the shards of one run agree on."""
    return {
        "commit": report.head.commit,
        "base": report.base.commit or report.base.ref if report.base else None,
        "number of shards": report.shard.count if report.shard else None,
        "list of models": tuple(report.shard.models) if report.shard else None,
        "matrix": report.shard.matrix if report.shard else None,
        "--fail-on": report.fail_on or ("regression" if report.base else "failure"),
        "--allow-missing": report.allow_missing,
    }


def _of_one_run(reports: Mapping[str, Report]) -> tuple[dict[str, Report], list[str]]:
    """The run that most of the reports belong to, and why each of the others was left out."""
    identities = {name: _identity(report) for name, report in reports.items()}
    votes = Counter(tuple(identity.items()) for identity in identities.values())
    run = dict(votes.most_common(1)[0][0])
    accepted: dict[str, Report] = {}
    taken: set[int] = set()
    refusals = []
    for name, report in reports.items():
        shard = report.shard
        if key := next((key for key in run if identities[name][key] != run[key]), None):
            values = "" if key in ("list of models", "matrix") else f" (`{identities[name][key]}`, not `{run[key]}`)"
            refusals.append(f"`{name}` was left out: it has another {key}{values}. Run all the shards again.")
        elif shard and shard.index in taken:
            refusals.append(f"`{name}` was left out: shard {shard.index} was given twice. Give each shard once.")
        else:
            accepted[name] = report
            taken |= {shard.index} if shard else set()
    return accepted, refusals


def _holes(shards: list[Report], cells: list[Cell]) -> list[str]:
    holes = []
    counts = Counter((cell.model, cell.provider, cell.precision) for cell in cells)
    if twice := [
        f"`{model}` · {provider} · {precision}" for (model, provider, precision), n in counts.items() if n > 1
    ]:
        holes.append(f"{counted(len(twice), 'cell')} came more than once: {_listed(twice)}. Give each report once.")
    if (plan := shards[0].shard) is None:
        return holes
    present = {each.shard.index for each in shards if each.shard}
    if stray := sorted(index for index in present if not 1 <= index <= plan.count):
        holes.append(f"There is no shard {stray[0]} of {plan.count}. Run all the shards again.")
    if lacking := plan.count - len(present) + len(stray):
        # The count is not trusted, so only the first few are looked for.
        indexes = [str(i) for i in range(1, min(plan.count, len(present) + 10) + 1) if i not in present]
        subject = f"Shard {indexes[0]}" if lacking == 1 else f"Shards {_listed(indexes, lacking)}"
        holes.append(f"{subject} of {plan.count} {'is' if lacking == 1 else 'are'} missing. See why the job failed.")
    measured = {cell.model for cell in cells} | {name for each in shards for name in each.untouched}
    if absent := [f"`{model}`" for model in plan.models if model not in measured]:
        holes.append(f"No shard has results for {_listed(absent)}.")
    return holes


def _listed(names: list[str], total: int | None = None) -> str:
    rest = (total or len(names)) - len(names[:10])
    return ", ".join(names[:10]) + (f" and {rest} more" if rest > 0 else "")


def _environment(environments: list[Environment]) -> Environment:
    """Where the runners differ, every value is kept."""

    def joined(values: Iterable[str | None]) -> str:
        return " / ".join(dict.fromkeys(filter(None, values)))

    libraries = dict.fromkeys(name for each in environments for name in each.versions)
    gpus: Counter[str] = Counter()
    for each in environments:
        gpus |= Counter(each.gpus)
    return Environment(
        versions={name: joined(each.versions.get(name) for each in environments) for name in libraries},
        gpus=list(gpus.elements()),
        platform=joined(each.platform for each in environments),
    )
