"""Prints the extras that a `check` with these arguments needs for the providers that it names.

It runs in a process of its own, since it needs the libraries that the launcher has only just installed.
"""

import sys
from collections.abc import Sequence

from parity.cli import build_parser
from parity.config.load import load_project, select
from parity.core.providers import PROVIDERS
from parity.errors import ParityError


def needed(arguments: Sequence[str]) -> list[str]:
    args = build_parser("check").parse_args(arguments)
    try:
        project = select(
            load_project(args.config), models=args.model, providers=args.providers, precisions=args.precisions
        )
    except ParityError:
        return []  # The check itself says what is wrong.
    named = {name for declared in project.models.values() for name in declared.spec.providers or []}
    return [name for name, row in PROVIDERS.items() if row.package and name in named]


if __name__ == "__main__":
    print(*needed(sys.argv[1:]))
