"""The user's code can crash, hang, exhaust memory or tell secrets. That costs its own cells and nothing else."""

import signal
import subprocess
import time

import psutil
import pytest

from parity.core.report import Report
from tests.support.checks import COMMAND, check, environment, write_project

NETS = """
import ctypes, os, pathlib, subprocess, sys, time
import torch

def healthy():
    return torch.nn.Linear(4, 3)

def segfaults():
    ctypes.string_at(0)

def hangs():
    pathlib.Path(os.environ["PID_FOLDER"], f"{os.getpid()}").touch()
    time.sleep(600)

def exits():
    os._exit(0)

def asks_to_exit():
    sys.exit(0)

def hoards():
    held = []
    while True:
        held.append(b"x" * (64 << 20))
        time.sleep(0.01)

def tells():
    print(os.environ)
    raise RuntimeError(" ".join(value for name, value in os.environ.items() if "TOKEN" in name or name == "REMOTE"))

def leaves_a_daemon():
    child = subprocess.run(["sh", "-c", "sleep 600 >/dev/null & echo $!"], stdout=-1, start_new_session=True)
    pathlib.Path(os.environ["PID_FOLDER"], child.stdout.decode().strip()).touch()
    return healthy()

def crashes_exporting(model, example, path):
    os.abort()

def fills_the_disk(model, example, path):
    pathlib.Path("/dev/full").write_bytes(b"x")
"""
SECRETS = {"GITHUB_TOKEN": "s3cr3t-of-github", "INPUT_GITHUB-TOKEN": "s3cr3t-of-input", "HF_TOKEN": "s3cr3t-of-the-hub"}


def net(name, **keys):
    return {"factory": f"nets.py:{name}", "inputs": {"x": {"shape": [2, 4]}}, **keys}


def project(folder, models):
    (folder / "pids").mkdir()
    (folder / "tmp").mkdir()
    write_project(folder, models, {"nets.py": NETS})
    return {"PID_FOLDER": str(folder / "pids"), "TMPDIR": str(folder / "tmp")}


def assert_nothing_is_left(folder):
    pids = [int(file.name) for file in (folder / "pids").iterdir()]
    assert pids
    for pid in pids:
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    assert list((folder / "tmp").glob("onnx-parity-*")) == []


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("isolation")
    models = {name: net(name) for name in ("segfaults", "exits", "asks_to_exit", "tells", "leaves_a_daemon")}
    models |= {"hangs": net("hangs", timeout=3), "hoards": net("hoards", memory_limit=1.5)}
    models["one-export"] = net("healthy", precisions=["fp16", "fp32"], export={"fp16": "nets.py:crashes_exporting"})
    remote = {"REMOTE": f"https://x:{SECRETS['GITHUB_TOKEN']}@example.invalid"}
    return check(folder, env=project(folder, models | {"healthy": net("healthy")}) | SECRETS | remote)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("segfaults", "crashed with SIGSEGV (at nets.py:8)"),
        ("hangs", "timed out after 3 s"),
        ("exits", "exit code 0"),
        ("asks_to_exit", "SystemExit"),
        ("hoards", "ran out of memory"),
    ],
)
def test_a_model_that_dies_is_an_error_that_says_how(run, model, cause):
    assert run.cell(model).status == "error"
    assert cause in run.cell(model).reason


def test_the_other_cells_go_on(run):
    assert run.cell("healthy").status == "pass"
    assert [cell.status for cell in run.report.cells if cell.model == "one-export"] == ["error", "pass"]
    assert run.code == 1


def test_no_secret_reaches_any_output(run):
    assert run.cell("tells").reason.count("***") == 1  # The hub's token is passed on, and hidden on the way back.
    for content in [run.output.encode(), *(file.read_bytes() for file in run.out.rglob("*") if file.is_file())]:
        assert b"s3cr3t" not in content


def test_no_process_or_file_is_left(run):
    assert_nothing_is_left(run.out.parent)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_reports_what_it_finished(tmp_path, number):
    env = environment(**project(tmp_path, {"healthy": net("healthy"), "hangs": net("hangs")}))
    with subprocess.Popen(
        [*COMMAND, "check", "--no-cache"], cwd=tmp_path, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        assert any(b"[1/2]" in line for line in process.stderr)
        while not any((tmp_path / "pids").iterdir()):
            time.sleep(0.05)
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    report = Report.model_validate_json((tmp_path / "parity-report" / "report.json").read_text())
    assert (process.returncode, report.verdict) == (130, "fail")
    assert [cell.status for cell in report.cells] == ["pass", "error"]
    assert_nothing_is_left(tmp_path)


def test_a_full_disk_is_the_machines_fault(tmp_path):
    models = {
        "full": net(
            "healthy", precisions=["fp32", "fp16"], export={"fp32": "torchscript", "fp16": "nets.py:fills_the_disk"}
        )
    }
    run = check(tmp_path, env=project(tmp_path, models))
    assert run.code == 3
    assert "is full" in run.report.incomplete[0]
    assert [cell.status for cell in run.report.cells] == ["pass", "error"]


@pytest.mark.parametrize(("flags", "code"), [([], 3), (["--allow-missing"], 0)])
def test_a_named_provider_that_is_absent_never_passes(tmp_path, flags, code):
    env = project(tmp_path, {"healthy": net("healthy", providers=["cuda"])}) | {"CUDA_VISIBLE_DEVICES": ""}
    run = check(tmp_path, *flags, env=env)
    assert (run.code, run.cell("healthy").status) == (code, "unavailable")
