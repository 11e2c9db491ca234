"""Reading a report.json, which may come from a fork's artifact and is not trusted."""

import json
from pathlib import Path

from pydantic import ValidationError

from parity.core.report import SCHEMA_VERSION, Report
from parity.errors import UsageError
from parity.gate.decision import reconciled
from parity.report.escape import log_text, one_line

MAX_BYTES = 64 * 2**20
MAX_RECORDS = 500_000
_REMEDY = "Give the report.json that `onnx-parity check` or `merge` wrote."


def load_report(path: Path | str) -> Report:
    """The report, with a verdict that its cells bear out. Raises UsageError."""
    try:
        return reconciled(_parse(_read(Path(path))))
    except UsageError as error:
        raise UsageError(log_text(one_line(f"{path} {error}", 2000))) from None


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UsageError(f"{'is not a file' if path.exists() else 'does not exist'}. {_REMEDY}")
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}. {_REMEDY}") from None
    if len(raw) > MAX_BYTES:
        raise UsageError(
            f"is larger than {MAX_BYTES // 2**20} MiB, the limit for a report. "
            "Set `pictures: false` in the config, or check fewer models in one run."
        )
    if raw.count(b"{") > MAX_RECORDS or raw.count(b"[") > 4 * MAX_RECORDS:
        raise UsageError(
            f"holds more than {MAX_RECORDS:,} records, the limit for a report. Check fewer models in one run."
        )
    return raw


def _parse(raw: bytes) -> Report:
    try:
        data = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"is not valid JSON ({error}). {_REMEDY}") from None
    version = data.get("schema") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise UsageError(f"is not a report: it has no `schema` number. {_REMEDY}")
    if version > SCHEMA_VERSION:
        raise UsageError(
            f"has schema {version}, and this release reads up to {SCHEMA_VERSION}. "
            "Upgrade onnx-parity to the release that wrote it."
        )
    try:
        return Report.model_validate(data)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        where = one_line(".".join(map(str, first["loc"])), 200)
        raise UsageError(f"is not a valid report: `{where}`: {first['msg']}. {_REMEDY}") from None
