"""Loading a checkpoint into a model, key for key."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from parity.config.paths import require_file
from parity.core import names
from parity.core.sources import one_line
from parity.core.words import quoted
from parity.errors import UsageError

_WRAPPING_KEYS = ("state_dict", "model_state_dict", "model")


def load_weights(model: nn.Module, name: str, root: Path) -> str | None:
    """Loads the keys that match, and says which do not. Raises UsageError for a file that cannot be used."""
    state = _read(require_file(name, root), name)
    try:
        result = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise UsageError(f"`{name}` does not fit the model: {one_line(str(error))}. Check `kwargs`.") from None
    own = model.state_dict(keep_vars=True)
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


def _read(file: Path, name: str) -> Mapping[str, torch.Tensor]:
    try:
        state = load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
    except Exception as error:
        cause = "it holds more than tensors, or is damaged" if isinstance(error, pickle.UnpicklingError) else error
        raise UsageError(
            f"cannot read `{name}`: {one_line(str(cause))}. Save `model.state_dict()`, or use safetensors."
        ) from None
    for key in _WRAPPING_KEYS:
        if isinstance(state, Mapping) and isinstance(state.get(key), Mapping):
            state = state[key]
    if not isinstance(state, Mapping):
        raise UsageError(f"`{name}` holds a {type(state).__name__}, not a state dict. Save `model.state_dict()`.")
    return state
