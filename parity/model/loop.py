"""A model that is fed its own outputs: `carry` and `steps`. Imports no torch."""

from collections.abc import Callable, Mapping
from pathlib import Path

from parity.core import names
from parity.core.arrays import Array, Arrays, StoredArrays, save_arrays
from parity.core.failures import Failure
from parity.core.inputs import CHOSEN, Inputs
from parity.core.sources import describe
from parity.model import nested, user_code
from parity.model.calls import save_like, to_array
from parity.model.subject import Subject

Run = Callable[[Path, Arrays], Arrays]


def unroll(subject: Subject, first: Path, folder: Path) -> None:
    """The reference's own loop from this sample: each step's inputs and outputs."""
    given: Arrays = StoredArrays(first)
    for step in range(subject.declared.spec.steps):
        save_like(first, sample := folder / "inputs" / str(step), given)
        try:
            outputs = subject.run(sample, given)
        except (Exception, SystemExit) as error:
            message = f"the model cannot run step {step}: {describe(error, subject.home)}. Check `carry` and `steps`."
            raise Failure(subject.declared.at("carry", message)) from error
        given, with_choices = advance(subject, sample, given, outputs)
        save_arrays(folder / "reference" / str(step), with_choices)


def rerun(subject: Subject, loop: Inputs, run: Run, into: Path) -> None:
    given: Arrays = loop.sample(0)
    for step in range(loop.count):
        sample = loop.folder / str(step)
        given, outputs = advance(subject, sample, given, run(sample, given), loop.reference(step))
        save_arrays(into / str(step), outputs)


def advance(
    subject: Subject, sample: Path, inputs: Arrays, outputs: Arrays, truth: Arrays | None = None
) -> tuple[Arrays, Arrays]:
    """The next inputs, and the outputs with what a carry function chose from them, such as a token.

    With the reference's outputs for this step, the next inputs take its choices. One flip at a tie would otherwise
    make all later steps differ.
    """
    new = _carried(subject, sample, inputs, outputs)
    if unknown := next((name for name in new if name not in inputs), None):
        message = f"`carry` gives `{unknown}`, which is no input. {names.suggest(unknown, inputs)}"
        raise Failure(subject.declared.at("carry", message))
    following = {name: new.get(name, old).astype(old.dtype) for name, old in inputs.items()}
    is_function = isinstance(subject.declared.spec.carry, str)
    chosen = {CHOSEN + name: following[name] for name in new if is_function and following[name].dtype.kind != "f"}
    forced = {name.removeprefix(CHOSEN): truth[name] for name in chosen if truth and name in truth}
    return following | forced, {**outputs, **chosen}


def _carried(subject: Subject, sample: Path, inputs: Arrays, outputs: Arrays) -> dict[str, Array]:
    declared, carry = subject.declared, subject.declared.spec.carry or {}
    if isinstance(carry, Mapping):
        new: dict[str, Array] = {}
        for output, target in carry.items():
            if not (parts := [name for name in outputs if f"{name}.".startswith(f"{output}.")]):
                message = f"`carry` takes `{output}`, which is no output. {names.suggest(output, outputs)}"
                raise Failure(declared.at("carry", message))
            new |= {target + name.removeprefix(output): outputs[name] for name in parts}
        return new
    function, call = user_code.find(declared, "carry", carry, subject.home), subject.call(sample, inputs)
    arguments = call.args | call.kwargs
    try:
        given = function(arguments, {name: subject.tensor(array) for name, array in outputs.items()})
    except (Exception, SystemExit) as error:
        raise Failure(declared.at("carry", f"`carry` raised {describe(error, subject.home)}.")) from error
    if not isinstance(given, Mapping):
        given = dict(zip(arguments, given if isinstance(given, tuple | list) else [given], strict=False))
    return {leaf.name: to_array(leaf.value) for leaf in nested.leaves(given)}
