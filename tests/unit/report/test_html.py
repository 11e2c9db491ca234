import base64
import struct

import pytest
from hypothesis import HealthCheck, given, settings

from parity.report import html
from parity.report.load import load_report
from parity.report.pictures import data_address
from tests.support.reports import STORED, Page, any_report

WHOLE = load_report(STORED / "v1.json")
PNG = WHOLE.cells[0].picture.reference


def resized(width):
    raw = base64.b64decode(PNG)
    return base64.b64encode(raw[:16] + struct.pack(">I", width) + raw[20:]).decode()


@pytest.mark.parametrize(
    "encoded", [None, "", "é", f'{PNG}" onload="x', base64.b64encode(b"<svg>" * 9).decode(), resized(0), resized(10**6)]
)
def test_only_a_small_png_becomes_an_image(encoded):
    assert data_address(resized(16)) == f"data:image/png;base64,{PNG}"
    assert data_address(encoded) is None


def test_the_fragment_is_one_table_with_the_fix_and_no_style_sheet():
    page = Page(html.fragment(WHOLE))
    assert (page.count("table"), page.count("tr"), page.count("style")) == (1, 1 + len(WHOLE.cells), 0)
    assert "keep_fp32: [encoder.blocks.0.0.se" in page.text()


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(any_report)
def test_no_text_in_a_report_becomes_markup(whole):
    for text in (html.render(whole), html.fragment(whole)):
        page = Page(text)
        assert not page.open
        assert "<!--" not in text
        assert page.count("script") == page.count("img") == 0
        assert all(attributes["href"].startswith("#") for tag, attributes in page.tags if tag == "a")
        assert all(attributes.keys() == {"href", "title"} for tag, attributes in page.tags if tag == "a")
