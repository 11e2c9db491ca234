"""What this machine can run, as far as that is clear without trying. The parent imports this: it loads no runtime."""

import pkgutil
from collections.abc import Mapping

from parity.core.precisions import Format
from parity.core.providers import PROVIDERS, Provider
from parity.providers import installed
from parity.providers.nvidia import gpus, software


def obstacle(provider: Provider, form: Format = "fp32", options: Mapping[str, str] | None = None) -> str | None:
    """The cause and the remedy."""
    return next(iter(obstacles(provider, form, options)), None)


def obstacles(provider: Provider, form: Format = "fp32", options: Mapping[str, str] | None = None) -> list[str]:
    """A machine can lack both the GPU and the software for it."""
    row = PROVIDERS[provider]
    if not installed.package_folder("onnxruntime"):
        extra = software.extra() if row.nvidia else "cpu"
        return [f"ONNX Runtime is not installed. Install onnx-parity with its `[{extra}]` extra."]
    if row.package and not installed.package_folder(row.package):
        return [f"`{row.package}` is not installed. Install onnx-parity with its `[{provider}]` extra."]
    if not row.nvidia:
        return []
    if problem := gpus.the_driver().problem:
        return list(filter(None, [problem, _against(provider, form, None)]))
    if not (asked := gpus.asked_for(options or {})):
        return [gpus.no_such_device(options or {})]
    causes = [_against(provider, form, gpu) for gpu in asked]
    return list(filter(None, causes[:1])) if all(causes) else []


def gpus_for(provider: Provider, form: Format, options: Mapping[str, str]) -> list[gpus.Gpu]:
    """Those that can take such a cell."""
    if not PROVIDERS[provider].nvidia:
        return []
    return [gpu for gpu in gpus.asked_for(options) if not _against(provider, form, gpu)]


def _against(provider: Provider, form: Format, gpu: gpus.Gpu | None) -> str | None:
    missing: str | None = pkgutil.resolve_name(PROVIDERS[provider].nvidia or "")(gpu)
    return missing or (gpu.lacks(form) if gpu else None)
