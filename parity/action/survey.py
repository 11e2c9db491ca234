"""What a `check` with these arguments will need, found before anything heavy is installed. It runs no user's code.

It has a process of its own, since it needs the libraries that the launcher has only just installed. If no model is
touched, it writes the report itself.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from parity.cli import build_parser
from parity.commands import check
from parity.core.providers import PROVIDERS
from parity.errors import ConfigError, ParityError


def survey(arguments: Sequence[str]) -> dict[str, object]:
    """An error is not told here: `install` may yet write the config, and the check itself says what is wrong."""
    args = build_parser("check").parse_args(arguments)
    try:
        planned = check.planned(args)
        if planned.untouched and not planned.models:
            return {"code": check.report_untouched(args, planned)}
    except ParityError as error:
        return {"misconfigured": True} if isinstance(error, ConfigError) else {}
    specs = [each.spec for each in planned.models.values()]
    named = {name for spec in specs for name in spec.providers or []}
    return {
        "torch": any(spec.factory or spec.samples or "trt-engine" in (spec.providers or []) for spec in specs),
        "extras": [name for name, row in PROVIDERS.items() if row.package and name in named],
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(survey(sys.argv[2:])))
