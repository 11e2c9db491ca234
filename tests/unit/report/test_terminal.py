import io
import os
import pty
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

from hypothesis import HealthCheck, given, settings

from parity import gate
from parity.report import junit
from parity.report.load import load_report
from parity.report.progress import Progress
from parity.report.terminal import plain, show
from tests.support.reports import STORED, any_report, cell, obeyed_by_runner, report
from tests.support.tools import ROOT


def test_show_prints_the_table_the_diagnosis_and_the_remarks(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    whole = load_report(STORED / "v1.json")
    show(whole)
    printed = capsys.readouterr().out
    assert printed == plain(whole) + "\n"
    assert re.search(r"regressed +unet +cuda · fp16 +9.8e-3 +4.5e-1 +5.0e-2 +33% of pixels", printed)
    for fact in (
        "models/unet.py:41",
        "keep_fp32: [encoder.blocks.0.0.se,",
        "went from 0.02",
        "may return 0",
        "timed out",
    ):
        assert fact in printed


def test_many_passes_are_counted_and_not_listed():
    text = plain(report(*(cell(model=f"m{i}") for i in range(500)), cell("fail", model="last")))
    assert "500 passing cells not listed" in text
    assert "last" in text.splitlines()[4]


def test_a_stream_without_unicode_still_gets_the_report(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    show(report(cell("fail")))
    assert b"ONNX parity: 1 cell fails" in stream.buffer.getvalue()


def test_progress_counts_each_cell_once_across_threads(capsys):
    def work(index):
        progress.step("::error::[/x]", "exporting\n::error::x")
        progress.finished(cell(model=f"##[error]{index}", seconds=1.5, reused=["export"]))

    with Progress() as progress, ThreadPoolExecutor(8) as pool:
        progress.expect(40)
        list(pool.map(work, range(40)))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert re.findall(r"\[(\d+)/40\] .*: pass, 1.0e-3, 1.5 s, reused export", printed.err) == [*map(str, range(1, 41))]
    assert len(printed.err.splitlines()) == 80
    assert not obeyed_by_runner(printed.err)


def test_progress_is_live_on_a_terminal_and_gives_the_cursor_back():
    program = (
        "from parity.report.progress import Progress; from tests.support.reports import cell\n"
        "with Progress() as progress: progress.expect(2); progress.step('[/x]', 'exporting'); progress.finished(cell())"
    )
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", program], stderr=theirs, env={"TERM": "xterm"}, cwd=ROOT, check=True)
    drawn = os.read(ours, 2**16).decode()
    os.close(ours)
    os.close(theirs)
    assert "[/x]: exporting" in drawn
    assert "[1/2] unet" in drawn
    assert drawn.index("\x1b[?25l") < drawn.index("\x1b[?25h")


def test_junit_counts_only_passes_as_passes():
    root = ElementTree.fromstring(junit.render(load_report(STORED / "v1.json")))
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "1", "1", "3"]
    assert [suite.get("name") for suite in root] == ["unet", "detector"]
    assert "keep_fp32: [" in root.find(".//testcase[@name='cuda/fp16']/failure").text


def test_junit_has_an_error_for_a_missing_provider_and_for_a_missing_shard():
    root = ElementTree.fromstring(junit.render(report(cell("unavailable"), incomplete=["Shard 2 is missing."])))
    assert root.get("errors") == "2"


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(any_report)
def test_any_report_makes_a_safe_log_and_well_formed_xml(whole):
    text, xml = plain(whole), junit.render(whole)
    assert not obeyed_by_runner(text + "\n" + xml)
    assert text.replace("\n", "").isprintable()
    failures = sum(each.status == "fail" and not each.known_failure for each in whole.cells)
    failures += len(gate.passed_limits(whole))
    assert len(ElementTree.fromstring(xml).findall(".//failure")) == failures
