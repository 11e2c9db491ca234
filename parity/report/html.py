"""report.html, and the table that a notebook shows."""

from html import escape

from parity.report.schema import Report
from parity.report.terminal import plain


def render(report: Report) -> str:
    return f'<!doctype html>\n<meta charset="utf-8">\n<title>ONNX parity</title>\n{fragment(report)}\n'


def fragment(report: Report) -> str:
    return f"<pre>{escape(plain(report))}</pre>"
