"""The event that started a GitHub workflow. Uses the standard library only."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parity.errors import UsageError


@dataclass(frozen=True)
class Event:
    name: str
    payload: dict[str, Any]

    def get(self, *keys: str) -> Any:
        """The value under these nested keys, or None. Almost any part of a payload can be absent or null."""
        value: Any = self.payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, *keys: str) -> str | None:
        value = self.get(*keys)
        return value if isinstance(value, str) and value else None


def read_event(environ: Mapping[str, str]) -> Event | None:
    """None outside a workflow. With a name but no `GITHUB_EVENT_PATH`, the payload is empty."""
    name, path = environ.get("GITHUB_EVENT_NAME", ""), environ.get("GITHUB_EVENT_PATH")
    if not path:
        return Event(name, {}) if name else None
    remedy = "Point GITHUB_EVENT_PATH at the event's JSON file (in a container, mount it), or unset it."
    try:
        payload = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the event in {path}: {error.strerror}. {remedy}") from None
    except ValueError as error:
        raise UsageError(f"The event in {path} is not JSON: {error}. {remedy}") from None
    if not isinstance(payload, dict):
        raise UsageError(f"The event in {path} is not a JSON object. {remedy}")
    return Event(name, payload)
