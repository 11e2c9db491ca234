"""`onnx-parity fix`: one cell mended, as a file to ship and as an edit of the config."""

import argparse
import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from parity.commands import compare, measuring
from parity.config.apply import with_fix
from parity.config.load import load_project, select
from parity.config.paths import matching_files, named_files
from parity.config.project import Declared, Project
from parity.config.schema import is_onnx_file
from parity.core.files import write_atomically
from parity.core.precisions import PRECISIONS
from parity.core.providers import PROVIDERS, meaningless
from parity.core.report import Cell, Fix
from parity.core.words import quoted
from parity.errors import ExitCode, MachineError, UsageError
from parity.github.forks import refuse_fork_code

if TYPE_CHECKING:
    from parity.run.plan import CellKey


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="MODEL.onnx", help="a file to mend, in place of a model of the config")
    add("--config", type=Path, metavar="FILE", help="default: onnx-parity.yml, here or in .github/")
    add("--model", action="append", default=[], metavar="NAME", help="which model, where the config has several")
    add("--output", type=Path, metavar="FILE.onnx", help="write the graph to ship")
    add("--write", action="store_true", help="put the fix into the config")
    measuring.add_cell_arguments(parser)
    compare.add_file_arguments(parser.add_argument_group("with MODEL.onnx"))


def run(args: argparse.Namespace) -> int:
    refuse_fork_code(os.environ)
    project, declared = _model(args)
    measuring.require_extra()
    from parity.report import mended as printing
    from parity.report.progress import Progress
    from parity.run.mend import mend
    from parity.run.plan import Options

    key, output = _cell(declared), args.output and args.output.expanduser()
    if output:
        _refuse_to_overwrite(output, project.models.values() if project else [declared])
    options = Options(cache_folder=measuring.cache_folder(args), search=not args.no_search)
    with measuring.stopping_once_on_a_signal(), _draft_of(output) as draft:
        with Progress() as progress:
            mended = mend(declared, key, options, draft, lambda doing: progress.step(key.model, doing))
        if mended.after.status == "unavailable":
            raise MachineError(mended.after.reason)
        if mended.after.status != "pass":
            printing.show_failure(mended.before, mended.after)
            return ExitCode.FAIL
        if mended.fix and project:
            mended.fix.select = declared.scope_of_a_fix(key.provider, key.precision)
        printing.show(mended.before, mended.after, mended.fp32, mended.fix, mended.timed_on, mended.notes)
        config = _edited(project, mended.after, mended.fix) if project and args.write and mended.fix else None
        if draft:
            output.parent.mkdir(parents=True, exist_ok=True)
            for name in (f"{output.name}.data", output.name):
                if draft.with_name(name).exists():
                    draft.with_name(name).replace(output.with_name(name))
        if project and config:
            write_atomically(project.file.resolve(), config)
    unlisted = project is not None and key.precision not in declared.listed_precisions
    said = [f"Wrote {output}, and checked it loaded afresh." if output else "--output FILE.onnx writes this graph."]
    if project and config:
        said.append(f"Put the fix into {os.path.relpath(project.file)}.")
    elif project and (mended.fix or args.write):
        said.append("--write puts the fix into the config." if mended.fix else "The config needs no change.")
    if unlisted and args.write:
        said.append(f"`check` will not cover this cell until `precisions` lists {key.precision}.")
    printing.show_lines(said)
    return ExitCode.PASS


def _model(args: argparse.Namespace) -> tuple[Project | None, Declared]:
    if args.file:
        if flag := next((name for name in ("write", "config", "model") if getattr(args, name)), None):
            raise UsageError(f"--{flag} is for a model of the config. Leave out either it or `{args.file}`.")
        if not is_onnx_file(args.file) and not Path(args.file).exists():
            raise UsageError(f"`{args.file}` is no .onnx file. For a model of the config, write `--model {args.file}`.")
        return None, compare.declared(args.file, args)
    if flag := next(
        (each for each in ("against", "shape", "input", "range", "task", "seed") if getattr(args, each)), None
    ):
        raise UsageError(f"--{flag} is for a bare file, as in `fix MODEL.onnx`. Set it in the config instead.")
    project = load_project(args.config)
    if not args.model and len(project.models) > 1:
        raise UsageError(f"`fix` mends one cell. Choose its model with --model: {quoted(project.models, 20)}.")
    declared, *others = select(
        project, models=args.model, providers=args.providers, precisions=args.precisions
    ).models.values()
    if others:
        raise UsageError("`fix` mends one cell. Give --model once, with one name.")
    return project, declared


def _cell(declared: Declared) -> "CellKey":
    """fp32 is passed over beside one lower precision. Of providers that no one named, the most telling is taken."""
    from parity.run import plan

    keys = plan.keys(declared)
    keys = [key for key in keys if not meaningless(key.provider, key.precision)] or keys[:1]
    keys = [key for key in keys if PRECISIONS[key.precision].format != "fp32"] or keys
    if len(precisions := dict.fromkeys(key.precision for key in keys)) > 1:
        raise UsageError(f"`fix` mends one cell. Choose its precision with --precisions: {quoted(precisions, 20)}.")
    if len(keys) > 1 and declared.spec.providers:
        providers = quoted((key.provider for key in keys), 20)
        raise UsageError(f"`fix` mends one cell. Choose its provider with --providers: {providers}.")
    key = max(keys, key=lambda key: (bool(PROVIDERS[key.provider].nvidia), PROVIDERS[key.provider].predicts))
    if cell := plan.decided_without_running(key, declared, plan.Options()):
        raise (MachineError if cell.status == "unavailable" else UsageError)(cell.reason)
    return key


def _refuse_to_overwrite(output: Path, models: Iterable[Declared]) -> None:
    from parity.graph import files

    if output.is_dir() or not is_onnx_file(output.name):
        raise UsageError(f"--output takes the name of an .onnx file, not `{output}`.")
    existing = [each for each in (output, output.with_name(f"{output.name}.data")) if each.exists()]
    for declared in models if existing else ():
        every_precision = declared.spec.model_copy(update={"precisions": list(PRECISIONS)})
        for _, name in named_files(every_precision):
            inputs: list[Path] = []
            with contextlib.suppress(Exception):  # What cannot be read is not for this command to report.
                inputs += matching_files(name, declared.root)
                inputs += (
                    [inputs[0].parent / each for each in files.data_files(files.load(inputs[0]))]
                    if is_onnx_file(name)
                    else []
                )
            if any(each.exists() and each.samefile(target) for each in inputs for target in existing):
                raise UsageError(
                    f"--output `{output}` would overwrite `{name}`, which is an input. Choose another name."
                )


@contextlib.contextmanager
def _draft_of(output: Path | None) -> Iterator[Path | None]:
    """A file of the same name, on the same disk, so that it can be checked and then moved into place whole."""
    if output is None:
        yield None
        return
    place = next(each for each in output.absolute().parents if each.exists())
    try:
        with tempfile.TemporaryDirectory(prefix=".onnx-parity-", dir=place) as folder:
            yield Path(folder, output.name)
    except OSError as error:
        raise MachineError(
            f"Cannot write {output}: {error.strerror}. Free some space or choose another folder."
        ) from None


def _edited(project: Project, cell: Cell, fix: Fix) -> bytes:
    """Read again, as it may have been edited meanwhile."""
    now = load_project(project.file)
    place = (cell.provider, cell.precision)
    edited = with_fix(now, now.file.read_bytes(), cell.model, place, fix.settings) if cell.model in now.models else None
    if edited is None:
        raise UsageError(f"{project.file} cannot be edited for this cell alone, so nothing was written. Paste the fix.")
    return edited
