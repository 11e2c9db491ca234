"""`onnx-parity compare`: an ONNX file on each provider and precision, against a run on the CPU."""

import argparse
import functools
import re
from pathlib import Path

from parity.commands import measuring
from parity.config.load import spec_from
from parity.config.paths import matching_files, require_file
from parity.config.project import Declared
from parity.config.schema import ModelSpec
from parity.core import names
from parity.core.precisions import Format, Precision, budget
from parity.core.providers import meaningless
from parity.errors import UsageError
from parity.report.folder import clear_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx")
    add_file_arguments(parser)
    measuring.add_arguments(parser)


def add_file_arguments(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--against", metavar="OTHER.onnx", help="take this file's run on the CPU as the reference")
    repeat = functools.partial(add, action="append", default=[])
    repeat("--shape", metavar="[NAME=]1,3,224,224", help="an input's shape; default: the graph's own")
    repeat("--input", metavar="[NAME=]FILE", help="real values: a file or glob of arrays or images")
    repeat("--range", metavar="[NAME=]LOW,HIGH", help="draw an input's values from this range")
    add("--task", metavar="TASK", help=f"what the outputs mean: {', '.join(names.TASKS)}")
    add("--seed", type=int, default=0, help="for the drawn inputs; default: 0")


def run(args: argparse.Namespace) -> int:
    clear_report(args.out)
    model = declared(args.model, args)
    flags = [("--against", [args.against]), ("--shape", args.shape), ("--input", args.input), ("--range", args.range)]
    flags += [("--task", [args.task]), ("--seed", [args.seed])]
    command = ["onnx-parity", "compare", args.model, *(f"{f}={v}" for f, given in flags for v in given if v)]
    return measuring.measure_and_report(args, {model.name: model}, None, {"command": command})


def declared(name: str, args: argparse.Namespace) -> Declared:
    """The file as a model, with what the flags say of it."""
    root = Path.cwd()
    file = require_file(name, root)
    reference = require_file(args.against, root) if args.against else file
    measuring.require_extra()
    native, input_names = _inspect(file)[0], _inspect(reference)[1]
    values = {
        "inputs": _inputs(args, input_names, root),
        "providers": args.providers and ",".join(args.providers),
        "precisions": args.precisions and ",".join(args.precisions),
        "outputs": args.task and {"*": {"task": args.task}},
        "seed": args.seed,
    }
    spec = spec_from({key: value for key, value in values.items() if value})
    precision = _precision_of(native, spec)
    precisions = spec.precisions if args.precisions or precision == "fp32" else [precision]
    update = {"export": {precision: str(file)}, "reference": str(reference), "precisions": precisions}
    return Declared(name=file.stem, spec=spec.model_copy(update=update), root=root)


def _precision_of(native: Format, spec: ModelSpec) -> Precision:
    """Any quantised file can be checked as `int8`, which more providers have."""
    is_asked_for = "int8" in spec.precisions and native not in spec.precisions
    lacks_it = any(meaningless(each, native) and not meaningless(each, "int8") for each in spec.providers or ())
    return "int8" if budget(native).integer and (is_asked_for or lacks_it) else native


def _inspect(file: Path) -> tuple[Format, list[str]]:
    from parity.core.failures import Failure
    from parity.graph import adopt, walk

    try:
        model = adopt.read(file)
    except Failure as failure:
        raise UsageError(str(failure)) from None
    return adopt.native_precision(model), walk.names(walk.real_inputs(model.graph))


def _inputs(args: argparse.Namespace, input_names: list[str], root: Path) -> dict[str, dict[str, object]]:
    inputs: dict[str, dict[str, object]] = {}
    for flag, key in (("shape", "shape"), ("input", "file"), ("range", "range")):
        for position, text in enumerate(getattr(args, flag)):
            for name, value in _assigned(flag, text, position, input_names):
                inputs.setdefault(name, {})[key] = value if key == "file" else _numbers(flag, value)
                if key == "file":
                    matching_files(value, root)
    return inputs


def _assigned(flag: str, text: str, position: int, input_names: list[str]) -> list[tuple[str, str]]:
    """`NAME=VALUE` or `NAME:VALUE`. A bare value goes to the next input, and a lone archive of arrays to all."""
    for name in sorted(input_names, key=len, reverse=True):
        if text.startswith((f"{name}=", f"{name}:")):
            return [(name, text[len(name) + 1 :])]
    if named := re.match(r"([^=:]+)[=:]", text):
        raise UsageError(f"--{flag}: the graph has no input `{named[1]}`. {names.suggest(named[1], input_names)}")
    if position >= len(input_names):
        raise UsageError(f"--{flag} is given more often than the graph has inputs: {', '.join(input_names)}.")
    everywhere = position == 0 and text.endswith((".npz", ".safetensors", ".pt"))
    return [(name, text) for name in (input_names if everywhere else [input_names[position]])]


def _numbers(flag: str, text: str) -> list[str]:
    parts = [part for part in re.split(r"[,\s]+|(?<=\d)[x×](?=\d)", text.strip("[]() ")) if part]
    if not parts:
        raise UsageError(f"--{flag} has no numbers. Write, say, 1,3,224,224 for a shape and 0,255 for a range.")
    return parts
