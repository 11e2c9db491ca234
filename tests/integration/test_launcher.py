"""The Action's steps as real processes. The engine is a stand-in here; scripts/check-image uses a real one."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from parity.cache.scopes import scope_of
from parity.core.report import Shard
from parity.providers.nvidia import driver
from tests.support.checks import write_project
from tests.support.fake_github import TOKEN, FakeGitHub
from tests.support.fake_pull import FakePull
from tests.support.launcher import Launcher
from tests.support.reports import cell, report
from tests.support.repos import Repo
from tests.support.runtimes import stand_in_driver, write_graph
from tests.support.tools import ROOT

PASSING, FAILING = report(cell()), report(cell("fail", "regressed"))


@pytest.fixture
def github():
    with FakeGitHub() as github:
        yield github


@pytest.fixture
def action(tmp_path, github):
    origin = Repo.create(tmp_path / "origin", {"model.py": "one"})
    pull = origin.pull_request({"model.py": "two"}, number=7)
    FakePull(github, head=pull.head)
    checkout = origin.checkout(tmp_path / "work", pull.merge)
    checkout.git("config", "http.https://github.com/.extraheader", f"AUTHORIZATION: basic {TOKEN}")
    action = Launcher(tmp_path, github.environ() | pull.environ(checkout) | {"GITHUB_REF": "refs/pull/7/merge"})
    action.checkout, action.pull = checkout, pull
    return action


def values(words, option):
    return [words[index + 1] for index, word in enumerate(words) if word == option]


def test_the_launcher_needs_only_the_standard_library():
    done = subprocess.run([sys.executable, "-I", "-S", ROOT / "entrypoint.py", "--help"], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_the_container_gets_no_token_and_little_else(action, github):
    action.engine("docker", code=1, report=FAILING)
    action.environ |= {"HF_TOKEN": "hub-secret", "OTHER": "unnamed", "ALIAS": TOKEN, "ACTIONS_RUNTIME_TOKEN": "r" * 9}
    assert action.run(runtime="container", env="HF_TOKEN, UNSET", models="a, b") == 1

    [call] = action.calls("docker", "run")
    words, state, work = call["words"], action.outputs["state"], action.checkout.path
    assert TOKEN not in json.dumps(call) + action.log and "hub-secret" not in str(words)
    passed = {word.partition("=")[0] for word in values(words, "--env")}
    assert "HF_TOKEN" in passed and not passed & {"OTHER", "UNSET", "GITHUB_OUTPUT", "ACTIONS_RUNTIME_TOKEN"}
    [cache] = (action.folder / "cache/containers").iterdir()
    writable = [work, f"{state}/report", f"{state}/home", cache]
    read_only = [f"{state}/code", f"{state}/event.json", work / ".git"]
    assert values(words, "--volume") == [f"{p}:{p}" for p in writable] + [f"{p}:{p}:ro" for p in read_only]
    assert values(words, "--user") == [f"{os.getuid()}:{os.getgid()}"]
    assert {"--model=a", "--model=b"} <= set(json.loads(words[-1])["arguments"])

    assert action.checkout.git("cat-file", "-t", action.pull.base) == "commit"
    assert TOKEN in (work / ".git/config").read_text()
    assert "1 regression" in github.comments[7][0]["body"]
    assert (action.outputs["verdict"], Path(action.outputs["report"]).is_file()) == ("fail", True)
    assert (work / "parity-report/report.json").read_text() == FAILING.to_json()


def test_the_image_is_built_once_and_each_pull_request_has_its_own_cache(action):
    action.engine("podman", info="buildahVersion: 1", report=PASSING)
    abandoned = action.folder / "cache/containers/abandoned"
    abandoned.mkdir(parents=True)
    os.utime(abandoned, (0, 0))
    for number, arguments in ((7, ""), (8, ""), (7, "BASE_IMAGE=other")):
        action.environ["GITHUB_REF"] = f"refs/pull/{number}/merge"
        assert action.run(runtime="container", build_args=arguments, comment="never") == 0
    builds = [values(call["words"], "--build-arg") for call in action.calls("podman", "build")]
    assert builds == [["FLAVOUR=cpu"], ["FLAVOUR=cpu", "BASE_IMAGE=other"]]
    first, second, third = (values(call["words"], "--volume")[3] for call in action.calls("podman", "run"))
    assert first == third != second
    assert not abandoned.exists()


@pytest.mark.parametrize(
    ("machine", "flavour"),
    [({}, "gpu"), ({"cuda": 12040}, "gpu-cu12"), ({"cuda": 11080}, "cpu"), ({"status": 803}, "cpu")],
)
def test_the_images_cuda_is_the_drivers(action, machine, flavour):
    action.engine("docker", report=PASSING)
    action.environ |= stand_in_driver(action.folder, **machine)
    assert action.run(runtime="container", gpus="auto", comment="never") == 0
    assert values(action.calls("docker", "build")[0]["words"], "--build-arg") == [f"FLAVOUR={flavour}"]
    told = [word for word in values(action.calls("docker", "run")[0]["words"], "--env") if "DRIVER_MISMATCH" in word]
    assert len(told) == ("status" in machine)


@pytest.mark.parametrize(
    ("engine", "inputs", "code", "said"),
    [
        ({"info": None}, {"image": "ours"}, 3, "runtime: host"),
        ({"code": 125}, {"image": "ours"}, 3, "could not start the container"),
        ({"code": 0}, {"image": "ours"}, 3, "left no report"),
        ({"code": 137, "report": PASSING}, {"image": "ours"}, 3, "exit code 137"),
        ({}, {"runtime": "host", "install": "echo error: https://me:pw@host/x; false\ntrue"}, 2, "https://host/x"),
        ({}, {"runtime": "host"}, 2, "No onnx-parity.yml"),
        ({}, {"runtime": "host", "python": "absent", "install": "true"}, 2, "input `python`"),
        ({}, {"runtime": "host", "args": "--no-such-flag"}, 2, "input `args`"),
        pytest.param(
            {},
            {"gpus": "all"},
            3,
            "asks for a GPU",
            marks=pytest.mark.skipif(bool(driver.query().devices), reason="this machine has a GPU"),
        ),
    ],
)
def test_a_check_that_did_not_finish_fails_and_says_so(action, github, engine, inputs, code, said):
    action.engine("docker", **engine)
    assert action.run(**inputs) == code
    [comment] = github.comments[7]
    assert "❌" in comment["body"] and said in comment["body"]
    assert "Traceback" not in action.log


@pytest.mark.parametrize("install", ["", "true"])
def test_a_typo_in_the_config_is_told_before_any_set_up_unless_install_could_mend_it(action, github, install):
    (action.checkout.path / "onnx-parity.yml").write_text("modles: {}")
    assert action.run(runtime="host", install=install) == 2
    assert "Did you mean" in github.comments[7][0]["body"]
    assert ("Measuring in" in action.log) is bool(install)


@pytest.mark.parametrize(("result", "status", "code"), [(PASSING, 403, 0), (FAILING, 403, 1), (PASSING, 401, 3)])
def test_the_verdict_outlives_a_refused_comment(action, github, result, status, code):
    action.engine("docker", code=int(result is FAILING), report=result)
    github.fail("POST", "", status)
    assert action.run(image="ours") == code
    assert action.outputs["verdict"] == result.verdict
    assert "ONNX parity" in (action.folder / "summary").read_text()


def test_a_forks_code_is_refused_before_anything_runs(action):
    action.environ |= {"GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_REPOSITORY": "upstream/models"}
    assert action.run(install="touch ran") == 2
    assert "::error" in action.log and "Refusing" in action.log
    assert not (action.checkout.path / "ran").exists()


def test_a_github_token_cannot_be_passed_under_another_name(action):
    action.environ["ALIAS"] = f"Bearer {TOKEN}"
    assert action.run(env="ALIAS") == 2
    assert "`ALIAS`" in action.log and TOKEN not in action.log


def test_on_the_host_no_token_command_or_daemon_gets_through(action):
    credentials = action.folder / "temp/git-credentials-1.config"
    credentials.write_text(f'[http "https://github.com/"]\n\textraheader = AUTHORIZATION: basic {TOKEN}\n')
    action.environ |= {"ALIAS": TOKEN, "HF_TOKEN": "hub-secret"}
    install = f"env; cat .git/config {credentials}; echo ::error::x; setsid sleep 60 & echo $! >daemon; exit 1"
    action.run(runtime="host", install=install)
    assert TOKEN not in action.log and "GITHUB_OUTPUT" not in action.log and "hub-secret" in action.log
    before, _, after = action.log.partition("::error::x")
    assert f"::{before.split('::stop-commands::')[1].split()[0]}::" in after
    assert not psutil.pid_exists(int((action.checkout.path / "daemon").read_text()))
    assert TOKEN in credentials.read_text()


def test_the_workspace_is_not_on_the_posting_steps_import_path(action):
    action.checkout.write(dict.fromkeys(("sitecustomize.py", "parity.py", "github.py"), "open('ran', 'w')"))
    action.environ["PYTHONPATH"] = "."
    action.engine("docker", report=PASSING)
    assert action.run(image="ours") == 0
    assert not (action.checkout.path / "ran").exists()


def cancel(action):
    with action.start("measure") as step:
        while (line := step.stdout.readline()).strip() != "running":
            assert line, "the step ended before it could be cancelled"
        started = psutil.Process(step.pid).children(recursive=True)
        step.send_signal(signal.SIGINT)
        assert step.wait(9) == 130
    assert started and not any(process.is_running() for process in started)
    assert TOKEN in (action.checkout.path / ".git/config").read_text()


def test_cancelling_ends_even_a_process_that_ignores_it(action):
    action.prepare(runtime="host", install="trap '' INT TERM; setsid sleep 60 & echo running; wait")
    cancel(action)


def test_a_job_that_reaches_its_time_limit_posts_the_cells_that_it_has(action, github):
    write_graph(action.checkout.path / "m.onnx", "(float[4] x) => (float[4] y) { y = Neg(x) }")
    models = {"quick": {"export": "m.onnx"}, "slow": {"export": "m.onnx", "metric": "slow.py:score"}}
    write_project(
        action.checkout.path, models, {"slow.py": "import time\ndef score(predict):\n    time.sleep(99)"}, export=None
    )
    action.prepare(runtime="host", base="none")
    with action.start("measure") as step:
        assert any("[1/2] quick" in line for line in step.stdout)
        step.send_signal(signal.SIGINT)
        assert step.wait(9) == 130
    assert action.step("publish", PARITY_CODE=action.outputs["code"], GITHUB_TOKEN=action.token) == 3
    [comment] = github.comments[7]
    assert [
        each for each in ("1 pass", "1 cell did not finish", "`timeout-minutes`") if each not in comment["body"]
    ] == []


def test_a_pull_requests_container_reads_the_base_branchs_results(action):
    action.engine("docker", report=PASSING)
    scope = scope_of({"GITHUB_REPOSITORY": action.environ["GITHUB_REPOSITORY"], "GITHUB_REF": "refs/heads/main"})
    (shared := action.folder / "cache/containers" / scope / "onnx-parity" / scope).mkdir(parents=True)
    assert action.run(image="ours", comment="never") == 0
    words = action.calls("docker", "run")[0]["words"]
    assert f"{shared}:{shared}:ro" in values(words, "--volume")
    assert f"ONNX_PARITY_BASE_CACHE={shared.parent}" in values(words, "--env")


def test_a_private_authority_that_the_runner_trusts_is_trusted(action, github):
    key, certificate = action.folder / "key.pem", action.folder / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=ours -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    action.environ |= {"GITHUB_API_URL": github.behind_tls(certificate, key), "NODE_EXTRA_CA_CERTS": str(certificate)}
    action.environ.pop("REQUESTS_CA_BUNDLE", None)
    action.checkout.write({"report.json": PASSING.to_json()})
    assert (action.run(mode="comment", reports="report.json"), len(github.comments[7])) == (0, 1), action.log


def test_cancelling_removes_the_container(action):
    action.engine("docker", hang=True)
    action.prepare(image="ours")
    cancel(action)
    [name] = values(action.calls("docker", "run")[0]["words"], "--name")
    assert [call["words"] for call in action.calls("docker", "rm")] == [["rm", "--force", name]]


@pytest.mark.parametrize(
    ("present", "code", "said"), [(2, 0, "all 2 cells pass"), (1, 3, "incomplete"), (0, 2, "No file")]
)
def test_shards_are_merged_into_one_comment(action, github, present, code, said):
    for index, model in enumerate("ab"[:present], 1):
        part = report(cell(model=model), shard=Shard(index=index, count=2, models=["a", "b"]))
        (action.folder / f"shards/{index}").mkdir(parents=True)
        (action.folder / f"shards/{index}/report.json").write_text(part.to_json())
    assert action.run(mode="merge", reports=action.folder / "shards/**/report.json") == code
    assert [said in comment["body"] for comment in github.comments[7]] == [True]


def test_a_shard_uploads_under_its_own_name_and_does_not_comment(action, github):
    action.engine("docker", report=PASSING)
    assert action.run(image="ours", shard="2/3", id="gpu") == 0
    assert (action.outputs["artifact-name"], github.requests) == ("onnx-parity-gpu-shard-2", [])


def test_only_the_first_leg_of_a_matrix_takes_the_plain_artifact_and_an_older_comment(action, github):
    action.engine("docker", report=PASSING)
    github.comments[7].append(old := {"id": 1, "user": github.author, "body": "<!-- onnx-parity id=default -->\nOld."})
    for index, name in ((1, "onnx-parity-report-1"), (0, "onnx-parity-report")):
        assert old["body"].endswith("Old.")
        assert action.run(image="ours", leg=json.dumps({"python": index}), leg_index=index) == 0
        assert action.outputs["artifact-name"] == name
    assert ["✅" in each["body"] for each in github.comments[7]] == [True, True]


def test_comment_mode_posts_a_report_and_leaves_the_gate_to_its_run(action, github):
    action.checkout.write({"report.json": FAILING.to_json()})
    assert action.run(mode="comment", reports="report.json") == 0
    assert (action.outputs["verdict"], action.outputs["artifact-name"], len(github.comments[7])) == ("fail", "", 1)


def test_triage_mode_passes_its_inputs_on(action, github):
    github.route("GET", "/issues", lambda request: [])
    assert action.run(mode="triage", dry_run="true", except_labels="pinned") == 0, action.log
    assert {request.path for request in github.requests} == {"/issues"}
    assert action.run(mode="triage", days="soon") == 2
