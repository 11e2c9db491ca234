"""Keeping GitHub's tokens from the workers, and other secrets out of what the workers say."""

import re
from collections.abc import Mapping

_WITHHELD = re.compile(
    r"(GITHUB|GH)_(\w+_)?(TOKEN|PAT)|GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)|ACTIONS_\w+|INPUT_.+"
    r"|GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+|PARAMETERS)",
    re.IGNORECASE,
)
_GITHUB_TOKEN = re.compile(r"gh[pousr]_\w{16,}|github_pat_\w{16,}")
_SECRET_NAME = re.compile(r"TOKEN(?!IZER)|SECRET|PASSWORD|CREDENTIAL|_KEY$|_PAT$", re.IGNORECASE)
_SHORTEST_SECRET = 8


def worker_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment without GitHub's tokens, under any name, or the files through which a step commands the job."""
    tokens = [value for name, value in environ.items() if _WITHHELD.fullmatch(name) and _is_secret(name, value)]
    return {
        name: value
        for name, value in environ.items()
        if not (_WITHHELD.fullmatch(name) or _GITHUB_TOKEN.search(value) or any(token in value for token in tokens))
    }


def redact(text: str, environ: Mapping[str, str]) -> str:
    for name, value in environ.items():
        if _is_secret(name, value):
            text = text.replace(value, "***")
    return _GITHUB_TOKEN.sub("***", text)


def _is_secret(name: str, value: str) -> bool:
    return len(value) >= _SHORTEST_SECRET and bool(_SECRET_NAME.search(name))
