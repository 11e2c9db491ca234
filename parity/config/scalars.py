"""A name as it must be typed in a config."""

import re
import sys

import yaml

_YAML_WORDS = ("null", "true", "false", "yes", "no", "on", "off")


def yaml_scalar(text: str) -> str:
    """YAML on one line that loads as exactly this text, and that no log or code fence reacts to."""
    if re.fullmatch(r"[A-Za-z_/][A-Za-z0-9_./*-]*", text) and text.lower() not in _YAML_WORDS:
        return text
    quoted = yaml.safe_dump(text, default_style='"', width=sys.maxsize).strip()
    return re.sub(r"[`<@]|#(?=\[)", lambda match: f"\\x{ord(match[0]):02x}", quoted)
