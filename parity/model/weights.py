"""Loading a checkpoint into a model, key for key, without running any of its code."""

import pickle
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from parity.config.paths import require_file
from parity.core import names
from parity.core.sources import one_line
from parity.core.words import quoted
from parity.errors import UsageError

_WRAPPING_KEYS = ("state_dict", "model_state_dict", "model_state", "model", "net", "network", "weights", "module")
_PREFIXES = ("module.", "model.", "_orig_mod.")
_COMPILED = re.compile(r"(?<![^.])_orig_mod\.")


def load_weights(model: nn.Module, name: str, root: Path) -> str | None:
    """Loads the keys that match, and says which do not. Raises UsageError for a file that cannot be used."""
    own = model.state_dict(keep_vars=True)
    state = _with_own_keys(_read(require_file(name, root), name), own)
    try:
        result = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise UsageError(f"`{name}` does not fit the model: {one_line(str(error))}. Check `kwargs`.") from None
    loaded = {id(own[key]) for key in state if key in own}
    missing = [key for key in result.missing_keys if id(own.get(key)) not in loaded]  # A tied weight is saved once.
    unexpected = result.unexpected_keys
    if not missing and not unexpected:
        return None
    sides = [
        f"{side} {quoted(keys)}" for side, keys in (("it lacks", missing), ("the model has no", unexpected)) if keys
    ]
    advice = names.suggest(unexpected[0], missing) if missing and unexpected else "Check `factory` and `kwargs`."
    return f"the keys of `{name}` do not match the model's: {', and '.join(sides)}. {advice}"


def _with_own_keys(state: Mapping[str, Any], own: Collection[str]) -> Mapping[str, Any]:
    """Without what DataParallel, torch.compile or a trainer put before them, and without that trainer's own."""
    forms = [state, {_COMPILED.sub("", str(key)): value for key, value in state.items()}]
    for form in forms:
        for prefix in _PREFIXES if form is not state else ():
            if inner := {key.removeprefix(prefix): value for key, value in form.items() if key.startswith(prefix)}:
                forms.append(inner)
    return max(forms, key=lambda form: sum(key in own for key in form))


class _Inert:
    """Stands in for each class and function that a checkpoint names beside its tensors."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


def _read(file: Path, name: str) -> Mapping[str, Any]:
    try:
        state = load_file(file) if file.suffix == ".safetensors" else _unpickled(file)
    except Exception as error:
        cause = "it holds more than tensors, or is damaged" if isinstance(error, pickle.UnpicklingError) else error
        raise UsageError(
            f"cannot read `{name}`: {one_line(str(cause))}. Save `model.state_dict()`, or use safetensors."
        ) from None
    for key in _WRAPPING_KEYS:
        if isinstance(state, Mapping) and isinstance(state.get(key), Mapping):
            state = state[key]
    whole = state.get("model") if isinstance(state, Mapping) else state
    if isinstance(whole, _Inert) or not isinstance(state, Mapping):
        held = "pickled model, which only its own code can load" if isinstance(whole, _Inert) else type(state).__name__
        raise UsageError(f"`{name}` holds a {held}. Save `model.state_dict()`, or load the file in the `factory`.")
    return state


def _unpickled(file: Path) -> Any:
    try:
        return torch.load(file, "cpu", weights_only=True)
    except pickle.UnpicklingError:
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(file)
    with torch.serialization.safe_globals([(type("_Inert", (_Inert,), {}), each) for each in foreign]):
        return torch.load(file, "cpu", weights_only=True)
