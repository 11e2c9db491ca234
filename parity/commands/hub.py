"""The config for a model that timm or Transformers can build from its name. None of a model's own code is run."""

import importlib
import importlib.util
from typing import Any

from parity.core.sources import one_line
from parity.errors import UsageError

_TASKS = {
    "ForImageClassification": {"logits": {"task": "classification"}},
    "ForSequenceClassification": {"logits": {"task": "classification"}},
    "ForAudioClassification": {"logits": {"task": "classification"}},
    "ForSemanticSegmentation": {"logits": {"task": "segmentation"}},
    "ForObjectDetection": {"pred_boxes": {"task": "detection"}},
}
_SIZES = {"batch": [2, 1, 3], "sequence": [16, 5, 64], "target": [8, 1, 24], "samples": [16000, 8000, 24000]}


def describe(name: str) -> dict[str, Any]:
    """A model's keys in the config. Its inputs are empty where the library does not say what they are."""
    short = name.removeprefix("hf-hub:").removeprefix("timm/")
    if short != name or ("/" not in name and importlib.util.find_spec("timm") and _library("timm").is_model(name)):
        spec = _of_timm(short)
    else:
        spec = _of_transformers(name)
    axes = {size for each in spec["inputs"].values() for size in each["shape"]}
    return spec | {"dims": {axis: sizes for axis, sizes in _SIZES.items() if axis in axes}}


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UsageError(
            f"A model that is given by name needs {name} ({one_line(str(error))}). "
            f"Run `pip install {name}`, or give `file.py:callable`."
        ) from None


def _of_timm(name: str) -> dict[str, Any]:
    timm = _library("timm")
    try:
        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # An unknown tag.
        config = None
    if config is None:
        raise UsageError(f"timm has no model `{name}`. `timm.list_models(pretrained=True)` gives the names.")
    return {
        "factory": "timm:create_model",
        "kwargs": {"model_name": name, "pretrained": bool(config.has_weights)},
        "inputs": {"x": {"shape": ["batch", *config.input_size]}},
        "outputs": {"*": {"task": "classification" if config.num_classes else "embedding"}},
    }


def _of_transformers(name: str) -> dict[str, Any]:
    transformers = _library("transformers")
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise UsageError(
            f"Cannot load `{name}` from the Hugging Face Hub: {one_line(str(error))}. "
            "Check the name, or give `file.py:callable`."
        ) from None
    known = [each for each in config.architectures or () if hasattr(transformers, each)]
    kind = known[0] if known else transformers.MODEL_MAPPING[type(config)].__name__
    # A cache would add dozens of outputs that only a loop reads.
    kwargs = {"pretrained_model_name_or_path": name} | ({"use_cache": False} if hasattr(config, "use_cache") else {})
    return {
        "factory": f"transformers:{kind}.from_pretrained",
        "kwargs": kwargs,
        "inputs": _inputs(getattr(transformers, kind).main_input_name, config),
        "outputs": next((rules for ending, rules in _TASKS.items() if kind.endswith(ending)), {}),
    }


def _inputs(main: str, config: Any) -> dict[str, dict[str, Any]]:
    vocabulary = getattr(config.get_text_config(decoder=True), "vocab_size", None)

    def tokens(axis: str) -> dict[str, Any]:
        return {"shape": ["batch", axis], "dtype": "int64", "range": [0, vocabulary]}

    inputs: dict[str, dict[str, Any]] = {}
    if main == "input_ids" and vocabulary and not hasattr(config, "vision_config"):
        inputs = {main: tokens("sequence"), "attention_mask": {"shape": ["batch", "sequence"], "dtype": "int64"}}
    elif main == "pixel_values":
        side = getattr(getattr(config, "encoder", config), "image_size", None) or 224
        sides = [side, side] if isinstance(side, int) else list(side)
        inputs = {main: {"shape": ["batch", getattr(config, "num_channels", 3), *sides]}}
    elif main == "input_features" and hasattr(config, "num_mel_bins") and hasattr(config, "max_source_positions"):
        inputs = {main: {"shape": ["batch", config.num_mel_bins, 2 * config.max_source_positions]}}
    elif main == "input_values":
        inputs = {main: {"shape": ["batch", "samples"]}}
    return inputs | (
        {"decoder_input_ids": tokens("target")} if inputs and config.is_encoder_decoder and vocabulary else {}
    )
