"""Remakes comment.png and report.png from the demo's regression: python docs/images/make.py

Needs the dev dependencies, Chromium, npm (for GitHub's style sheet) and a colour emoji font.
"""

import re
import runpy
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

from parity.core.report import Report
from parity.report import html, markdown
from parity.report.load import load_report

HERE = Path(__file__).resolve().parent
DEMO = HERE.parents[1] / "examples" / "demo.py"
STYLE_PACKAGE = "github-markdown-css@5.9.0"
FRAME = """
body { margin: 0; }
.markdown-body { padding: 16px; border: 1px solid #818b9866; border-radius: 6px; font-size: 14px; }
"""


def demo_report() -> Report:
    with tempfile.TemporaryDirectory() as folder:
        repository = Path(folder, "repository")
        runpy.run_path(str(DEMO))["make_pull_request"](repository)
        check = ["check", "--base", "main", "--providers", "cpu,emulated", "--no-cache"]
        if subprocess.run([sys.executable, "-m", "parity", *check], cwd=repository).returncode != 1:
            sys.exit("The demo's check did not end in a regression, so the pictures were left as they are.")
        return load_report(repository / "parity-report" / "report.json")


def github_style() -> str:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", STYLE_PACKAGE], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as package:
            return package.extractfile("package/github-markdown.css").read().decode()


def comment_page(comment: str) -> str:
    body = cmarkgfm.github_flavored_markdown_to_html(comment, Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_HARDBREAKS)
    # GitHub turns these quotes into alerts after its parser has run.
    body = re.sub(
        r"(?s)<blockquote>\s*<p>\[!(\w+)\](?:<br />)?(.*?)</blockquote>",
        lambda alert: (
            f'<div class="markdown-alert markdown-alert-{alert[1].lower()}">'
            f'<p class="markdown-alert-title">{alert[1].title()}</p><p>{alert[2]}</div>'.replace("<p></p>", "")
        ),
        body,
    )
    return f'<!doctype html><style>{github_style()}{FRAME}</style><article class="markdown-body">{body}</article>'


def main() -> None:
    report = demo_report()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 860, "height": 600}, device_scale_factor=1.5, offline=True)
        page.set_content(comment_page(markdown.render(report)))
        page.locator("article").screenshot(path=HERE / "comment.png")

        page.set_viewport_size({"width": 1060, "height": 600})
        page.set_content(html.render(report))
        masks = page.locator("section:has(.pictures)").first.bounding_box()
        down_to_masks = {"x": 0, "y": 0, "width": 1060, "height": masks["y"] + masks["height"] + 10}
        page.screenshot(path=HERE / "report.png", full_page=True, clip=down_to_masks)


if __name__ == "__main__":
    main()
