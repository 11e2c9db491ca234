import os

import pytest

from parity.action.outcome import copy_out, settle
from parity.report.load import load_report
from tests.support.reports import cell, report


@pytest.mark.parametrize("status", ["pass", "fail", None])
@pytest.mark.parametrize("code", [0, 1, 2, 3, 130, 139])
def test_only_a_passing_report_with_exit_0_passes(tmp_path, status, code):
    (tmp_path / "report.json").write_text(report(cell(status)).to_json() if status else "[")
    passes = (status, code) == ("pass", 0)
    assert (settle(tmp_path, code) == 0) == passes
    assert (load_report(tmp_path / "report.json").verdict == "pass") == passes


def test_nothing_outside_the_folder_can_be_uploaded_through_it(tmp_path):
    private, folder = tmp_path / "private", tmp_path / "report"
    for each in (private, folder / "graphs"):
        each.mkdir(parents=True)
    (private / "passing.json").write_text(report(cell()).to_json())
    (folder / "report.json").symlink_to(private / "passing.json")
    (folder / "graphs/all").symlink_to(private)
    (folder / "graphs/model.onnx").touch()
    os.mkfifo(folder / "pipe")
    assert settle(folder, 0) == 3
    assert sorted(path.name for path in folder.rglob("*")) == ["graphs", "model.onnx", "report.json"]
    assert load_report(private / "passing.json").verdict == "pass"


def test_the_copy_replaces_an_earlier_report_and_follows_no_link(tmp_path):
    folder, into, private = (tmp_path.resolve() / name for name in ("report", "parity-report", "private"))
    for each in (folder, into, private):
        each.mkdir()
    for file in (folder / "report.json", folder / "pre-commit", into / "junit.xml", into / "notes", private / "file"):
        file.write_text(file.parent.name)
    (into / "report.json").symlink_to(private / "file")
    copy_out(folder, into)
    assert {path.name: path.read_text() for path in into.iterdir()} == {"report.json": "report", "notes": into.name}

    (tmp_path / "link").symlink_to(private)
    with pytest.raises(OSError, match="link"):
        copy_out(folder, tmp_path / "link")
    assert {path.name: path.read_text() for path in private.iterdir()} == {"file": "private"}
