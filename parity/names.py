"""The names of providers, precisions and tasks, and the other spellings that are accepted for them."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Literal, get_args

Provider = Literal["cpu", "cuda", "tensorrt", "trt-engine", "emulated"]
Precision = Literal["fp32", "tf32", "fp16", "bf16", "amp", "int8"]
Task = Literal["tensor", "classification", "segmentation", "detection", "embedding"]

PROVIDERS: tuple[Provider, ...] = get_args(Provider)
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
TASKS: tuple[Task, ...] = get_args(Task)
TENSORRT_PROVIDERS: tuple[Provider, ...] = ("tensorrt", "trt-engine")
GPU_PROVIDERS: tuple[Provider, ...] = ("cuda", *TENSORRT_PROVIDERS)

_PROVIDER_SPELLINGS = {
    "cpuexecutionprovider": "cpu",
    "cudaexecutionprovider": "cuda",
    "tensorrtexecutionprovider": "tensorrt",
    "gpu": "cuda",
    "trt": "tensorrt",
    "trt_engine": "trt-engine",
}
_PRECISION_SPELLINGS = {
    "float32": "fp32",
    "float": "fp32",
    "float16": "fp16",
    "half": "fp16",
    "bfloat16": "bf16",
    "autocast": "amp",
    "mixed": "amp",
}


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them when none is near."""
    names = list(valid)
    by_lower = {name.lower(): name for name in names}
    if near := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean `{by_lower[near[0]]}`?"
    if not names:
        return "There is none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."


def canonical(word: object, kind: str, valid: Iterable[str], spellings: Mapping[str, str] | None = None) -> str:
    """The clean form of a name. Raises ValueError with the nearest valid one."""
    name = str(word).strip().lower()
    name = (spellings or {}).get(name, name)
    if name not in valid:
        near = difflib.get_close_matches(name, [*valid, *(spellings or {})], n=1)
        meant = (spellings or {}).get(near[0], near[0]) if near else name
        raise ValueError(f"unknown {kind} `{word}`. {suggest(meant, valid)}")
    return name


def provider_name(word: object) -> str:
    return canonical(word, "provider", PROVIDERS, _PROVIDER_SPELLINGS)


def precision_name(word: object) -> str:
    return canonical(word, "precision", PRECISIONS, _PRECISION_SPELLINGS)
