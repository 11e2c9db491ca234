"""The report that the Python API returns."""

from parity.core.report import Report
from parity.report import html, terminal


class PrintableReport(Report):
    def __str__(self) -> str:
        return terminal.plain(self)

    def _repr_html_(self) -> str:
        return html.fragment(self)
