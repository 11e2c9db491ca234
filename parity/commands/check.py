"""`onnx-parity check`: the declared matrix, on this revision and on its base."""

import argparse
import os
import re
from pathlib import Path

from parity.baseline.commits import find_revisions, repository_root
from parity.cache.store import key_of
from parity.commands import measuring
from parity.config.load import find_config, load_project, select
from parity.core.report import Revision, Shard
from parity.github.forks import refuse_fork_code
from parity.report.folder import clear_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, metavar="FILE", help="default: onnx-parity.yml, here or in .github/")
    add("--base", metavar="REF", help="the revision to compare with, or `none`; default: from the workflow's event")
    add("--model", action="append", default=[], metavar="NAME", help="check only this model; may be repeated")
    add("--shard", type=_shard, metavar="I/N", help="check the I-th of N shares of the models, from 1")
    measuring.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    refuse_fork_code(os.environ)
    clear_report(args.out)
    project = load_project(args.config)
    models = select(project, models=args.model, providers=args.providers, precisions=args.precisions).models
    revisions = find_revisions(project.root, args.base, os.environ)
    measuring.require_extra()
    from parity.run import plan
    from parity.run.base import BaseRequest

    named = args.config and project.file != find_config(Path.cwd().resolve())
    facts: dict[str, object] = {
        "head": Revision(commit=revisions.head.sha, ref=revisions.head.ref),
        "command": ["onnx-parity", "check", *(["--config", str(args.config)] if named else [])],
    }
    if args.shard:
        index, count = args.shard
        matrix = key_of({name: declared.spec for name, declared in models.items()}, args.no_search)
        facts["shard"] = Shard(index=index, count=count, models=list(models), matrix=matrix)
        share = plan.shard(models, index, count)
        models = {name: declared for name, declared in models.items() if name in share}
    base = None
    if revisions.base or revisions.problem:
        commit = revisions.base.sha if revisions.base and not revisions.problem else None
        facts["base"] = Revision(commit=commit, ref=revisions.base.ref if revisions.base else None)
        checkout = repository_root(project.root) or project.root
        base = BaseRequest(checkout, commit, revisions.problem, project, args.providers, args.precisions)
    return measuring.measure_and_report(args, models, base, facts)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"`{text}` is not I/N with I from 1 to N. Write, say, 2/3.")
    return int(match[1]), int(match[2])
