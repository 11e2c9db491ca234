"""report.html in a real Chromium."""

import re

import pytest
from playwright.sync_api import sync_playwright

from parity.report.folder import write_report
from parity.report.load import load_report
from tests.support.reports import STORED, cell, diagnosis, report
from tests.support.tools import program

WHOLE = load_report(STORED / "v1.json")


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report, and afterwards holds that the page asked for nothing and had nothing to complain of."""
    page = browser.new_page(offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def open_report(whole):
        write_report(whole, tmp_path)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert (requests, complaints) == ([(tmp_path / "report.html").as_uri()], [])


def luminance(element, style):
    colour = element.evaluate(f"element => getComputedStyle(element).{style}")
    channels = [int(each) / 255 for each in re.findall(r"\d+", colour)[:3]]
    return sum(weight * channel**2.2 for weight, channel in zip((0.2126, 0.7152, 0.0722), channels, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_heat_map_is_legible_in_both_schemes(opened, scheme):
    page = opened(WHOLE)
    page.emulate_media(color_scheme=scheme)
    assert (luminance(page.locator("body"), "backgroundColor") > 0.5) == (scheme == "light")
    tiles = page.locator(".heat td[class]").all()
    assert [tile.get_attribute("class") for tile in tiles] == ["failing", "heat-2", "blank", "failing", "blank"]
    for tile in tiles:
        dark, light = sorted([luminance(tile, "color"), luminance(tile, "backgroundColor")])
        assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_a_failing_tile_leads_to_its_plot_with_the_culprits_marked(opened):
    page = opened(WHOLE)
    page.get_by_role("link", name="regressed, 9× budget").click()
    marks, bars = page.locator(":target .mark").all(), page.locator(":target .culprit .own").all()
    assert len(marks) == 2
    for mark, bar in zip(marks, bars, strict=True):
        dot, box = mark.bounding_box(), bar.bounding_box()
        assert box["x"] < dot["x"] < box["x"] + box["width"]
        assert dot["y"] < box["y"] < dot["y"] + dot["height"]
        assert box["height"] > 5 * page.locator(":target .own").first.bounding_box()["height"]


def test_the_pictures_decode_and_stand_in_order(opened):
    shown = opened(WHOLE).evaluate("[...document.images].filter(image => image.naturalWidth).map(image => image.alt)")
    assert shown == ["Input", "PyTorch", "cuda · fp16", "Difference", "emulated · fp16 (predicted)", "Difference"]


def test_long_names_and_markup_stay_text_within_a_narrow_window(opened):
    name = "<script>console.log(1)</script><img src=x>" + "x" * 300
    page = opened(report(*WHOLE.cells, cell("fail", model=name, reason=name, diagnosis=diagnosis(name))))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert name in page.locator("main").inner_text()
