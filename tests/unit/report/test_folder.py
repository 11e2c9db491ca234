import json
import os
import subprocess
import sys

import pytest

from parity import gate
from parity.errors import UsageError
from parity.report import load
from parity.report.folder import clear_report, write_report
from parity.report.load import load_report
from tests.support.reports import STORED, cell, diagnosis, report
from tests.support.tools import ROOT

FOUR = {"report.json", "comment.md", "report.html", "junit.xml"}


def tree(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("name", ["minimal.json", "v1.json"])
def test_stored_reports_open_whole(name, tmp_path):
    write_report(load_report(STORED / name), tmp_path)
    assert tree(tmp_path) == FOUR
    assert holds(json.loads((tmp_path / "report.json").read_bytes()), json.loads((STORED / name).read_bytes()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b'{"schema": 1, "verdict": "pa', "not valid JSON"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        pytest.param(b"[" * 10**5, "not valid JSON", id="deep"),
        (b"[]", "no `schema`"),
        (b'{"verdict": "pass", "cells": []}', "no `schema`"),
        (b'{"schema": 2}', "schema 2.*Upgrade onnx-parity"),
        (b'{"schema": 1, "verdict": "pass"}', "`cells`: Field required"),
        (b'{"schema": 1, "verdict": "pass", "cells": [{"model": 3}]}', "`cells.0.model`"),
        (b'{"schema":1,"verdict":"pass","cells":[],"environment":{"versions":{"\\n##[x]":1}}}', r"## \[x\]"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "report.json").write_bytes(content)
    with pytest.raises(UsageError, match=f"report.json .*{message}"):
        load_report(tmp_path / "report.json")


def test_what_is_no_plain_file_or_too_large_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    put(tmp_path, "large")
    os.truncate(tmp_path / "large", load.MAX_BYTES + 1)
    for name, message in {"absent": "does not exist", "pipe": "not a file", ".": "not a file", "large": "MiB"}.items():
        with pytest.raises(UsageError, match=message):
            load_report(tmp_path / name)


@pytest.mark.parametrize(("stored", "status"), [("fail", "pass"), ("pass", "fail")])
def test_a_verdict_that_the_cells_deny_loads_as_a_failure(tmp_path, stored, status):
    (tmp_path / "report.json").write_text(report(cell(status)).model_copy(update={"verdict": stored}).to_json())
    loaded = load_report(tmp_path / "report.json")
    assert loaded.verdict == "fail"
    assert gate.exit_code(loaded) != 0


def test_text_that_is_not_unicode_does_not_cost_the_report(tmp_path):
    write_report(report(cell("error", reason=os.fsdecode(b"No file caf\xe9.pt"))), tmp_path)
    assert tree(tmp_path) == FOUR
    assert load_report(tmp_path / "report.json").cells[0].reason.startswith("No file caf")


@pytest.mark.parametrize(("room", "left"), [(100, set()), (4000, FOUR - {"report.html"})])
def test_a_write_that_runs_out_of_room_leaves_nothing_stale_or_half_written(tmp_path, room, left):
    write_report(report(cell(model="earlier")), tmp_path)
    program = (
        "import resource, sys; from parity.cli import main\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); sys.exit(main())"
    )
    command = [sys.executable, "-B", "-c", program, "merge", STORED / "minimal.json", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 3
    assert done.stderr.startswith("onnx-parity: Cannot write")
    assert tree(tmp_path) == left
    assert not any("earlier" in (tmp_path / name).read_text() for name in left)


def test_clearing_removes_what_the_report_points_to_and_nothing_else(tmp_path):
    put(tmp_path, "graphs/unet/fp16.onnx", "graphs/unet/fp16.onnx.data", "reproducers/a/in/x.npy", "graphs/mine.png")
    failing = cell("fail", graph="graphs/unet/fp16.onnx", diagnosis=diagnosis("norm", reproducer="reproducers/a"))
    write_report(report(failing), tmp_path)
    clear_report(tmp_path)
    assert tree(tmp_path) == {"graphs", "graphs/mine.png"}


@pytest.mark.parametrize("pointer", ["../kept/a", "graphs/../../kept/a", "graphs/link/a", "graphs/link", "graphs", "b"])
def test_clearing_follows_no_pointer_out_of_our_folders(tmp_path, pointer):
    put(tmp_path, "kept/a", "out/b", "out/graphs/c")
    (tmp_path / "out/graphs/link").symlink_to(tmp_path / "kept")
    before = tree(tmp_path)
    write_report(report(cell(graph=pointer)), tmp_path / "out")
    clear_report(tmp_path / "out")
    assert tree(tmp_path) == before


def test_clearing_a_damaged_report_or_none_at_all(tmp_path):
    clear_report(tmp_path / "absent")
    write_report(report(cell()), tmp_path)
    os.truncate(tmp_path / "report.json", 40)
    put(tmp_path, "graphs/mine")
    clear_report(tmp_path)
    assert tree(tmp_path) == {"graphs", "graphs/mine"}
    with pytest.raises(UsageError, match="not a folder"):
        clear_report(tmp_path / "graphs/mine")


def test_another_tools_files_of_the_same_names_are_not_cleared(tmp_path):
    put(tmp_path, *FOUR)
    clear_report(tmp_path)
    assert tree(tmp_path) == FOUR


@pytest.mark.parametrize(("item", "count"), [("{}", 2_000_000), ("{}", 400_000), ("0", 3_000_000)])
def test_a_report_of_empty_cells_is_refused_in_little_memory(tmp_path, item, count):
    (tmp_path / "r.json").write_text(f'{{"schema": 1, "verdict": "pass", "cells": [{",".join([item] * count)}]}}')
    script = f"ulimit -v 600000; exec {sys.executable} -m parity merge r.json"
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "r.json" in done.stderr) == (2, True), done.stderr
