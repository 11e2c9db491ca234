"""`onnx-parity check`: the declared matrix, on this revision and on its base."""

import argparse
import os
import re
from dataclasses import dataclass
from pathlib import Path

from parity.baseline.commits import Revisions, find_revisions, repository_root
from parity.baseline.packages import clean_commit
from parity.baseline.touched import Untouched, untouched
from parity.cache.records import Records
from parity.cache.store import Cache, key_of
from parity.commands import measuring
from parity.config.load import find_config, load_project, narrowed
from parity.config.paths import check_files
from parity.config.project import Declared, Project
from parity.core.report import Report, Revision, Shard
from parity.github.forks import refuse_fork_code
from parity.report.folder import clear_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, metavar="FILE", help="default: onnx-parity.yml, here or in .github/")
    add("--base", metavar="REF", help="the revision to compare with, or `none`; default: from the workflow's event")
    add("--model", action="append", default=[], metavar="NAME", help="check only this model; may be repeated")
    add("--shard", type=_shard, metavar="I/N", help="check the I-th of N shares of the models, from 1")
    measuring.add_arguments(parser)


@dataclass(frozen=True)
class Check:
    """What a run is to measure. Working that out needs no extra."""

    project: Project
    models: dict[str, Declared]
    """Those that are selected, in this shard and touched."""
    revisions: Revisions
    checkout: Path
    untouched: list[str]
    facts: dict[str, object]
    """Fields of the report."""


def run(args: argparse.Namespace) -> int:
    refuse_fork_code(os.environ)
    clear_report(args.out)
    check = planned(args)
    if not check.models and check.untouched:
        return report_untouched(args, check)
    for declared in check.models.values():
        check_files(declared)
    measuring.require_extra()
    from parity.run.base import BaseRequest

    base, revisions = None, check.revisions
    if revisions.base or revisions.problem:
        commit = revisions.base.sha if revisions.base and not revisions.problem else None
        base = BaseRequest(check.checkout, commit, revisions.problem, check.project, args.providers, args.precisions)
    _carry_records(args, check)
    return measuring.measure_and_report(args, check.models, base, check.facts)


def planned(args: argparse.Namespace) -> Check:
    project = load_project(args.config)
    models = narrowed(project, models=args.model, providers=args.providers, precisions=args.precisions).models
    revisions, checkout = find_revisions(project.root, args.base, os.environ), repository_root(project.root)
    named = args.config and project.file != find_config(Path.cwd().resolve())
    facts: dict[str, object] = {
        "head": Revision(commit=revisions.head.sha, ref=revisions.head.ref),
        "command": ["onnx-parity", "check", *(["--config", str(args.config)] if named else [])],
        "config": project.file.relative_to(checkout).as_posix() if checkout else None,
    }
    if args.shard:
        index, count = args.shard
        matrix = key_of({name: declared.spec for name, declared in models.items()}, args.no_search)
        facts["shard"] = Shard(index=index, count=count, models=list(models), matrix=matrix)
        # Dealt out by name, so that the order in the config does not matter.
        models = {name: each for name, each in models.items() if name in sorted(models)[index - 1 :: count]}
    commit, left = revisions.base.sha if revisions.base and not revisions.problem else None, Untouched()
    if revisions.base or revisions.problem:
        facts["base"] = Revision(commit=commit, ref=revisions.base.ref if revisions.base else None)
    if commit and checkout:
        left = untouched(models, project.file, checkout, commit)
    facts |= {"untouched": left.models, "notices": left.notices}
    models = {name: each for name, each in models.items() if name not in left.models}
    return Check(project, models, revisions, checkout or project.root, left.models, facts)


def report_untouched(args: argparse.Namespace, check: Check) -> int:
    _carry_records(args, check)
    return measuring.finish(args, Report(verdict="pass", cells=[]), check.facts)


def _carry_records(args: argparse.Namespace, check: Check) -> None:
    """What was true of an untouched model at the base is true at this commit."""
    folder, base, names = measuring.cache_folder(args), check.revisions.base, check.untouched
    if folder and base and base.sha and names and (head := clean_commit(check.checkout)):
        cache, root = Cache.of(folder, os.environ), check.project.root.relative_to(check.checkout).as_posix()
        Records(cache, head, root).take_over(Records(cache, base.sha, root), names)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"`{text}` is not I/N with I from 1 to N. Write, say, 2/3.")
    return int(match[1]), int(match[2])
