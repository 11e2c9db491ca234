"""Which runtimes are installed, read from files and metadata. Imports none of them."""

import importlib.util
import platform
import re
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from parity.core.providers import PROVIDERS
from parity.errors import MachineError

_DISTRIBUTIONS = re.compile(
    r"onnx(-parity|-ir|script|runtime(-gpu|-ep-\w+)?)?|torch|numpy"
    r"|(tensorrt(-rtx)?|nvidia-cudnn|nvidia-cublas)(-cu\d+)?(-libs)?"
)


def _named() -> Iterator[tuple[str, metadata.Distribution]]:
    return ((re.sub(r"[-_.]+", "-", each.name or "").lower(), each) for each in metadata.distributions(name=None))


@cache
def _distributions() -> dict[str, str]:
    found: dict[str, str] = {}
    of_providers = {row.package.replace("_", "-") for row in PROVIDERS.values() if row.package}
    for name, distribution in _named():
        if _DISTRIBUTIONS.fullmatch(name) or name in of_providers:
            found.setdefault(name, distribution.version)
    return dict(sorted(found.items()))


def names() -> list[str]:
    """Of every distribution. Libraries take other paths when an optional one is installed."""
    return sorted({name for name, _ in _named()})


def versions() -> dict[str, str]:
    """Python, and each installed library that can change a result."""
    return {"python": platform.python_version(), **_distributions()}


def require(*libraries: str) -> None:
    for library in libraries:
        if importlib.util.find_spec(library) is None:
            raise MachineError(f"{library} is not installed. Install onnx-parity with its `[cpu]` or `[gpu]` extra.")


def package_folder(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None
