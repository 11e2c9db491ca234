import subprocess
import sys

import pytest

from parity.cli import main
from parity.core.report import Environment, Notice, Revision, Shard
from parity.report.folder import write_report
from parity.report.load import load_report
from tests.support.reports import STORED, cell, diagnosis, report
from tests.support.tools import ROOT

MODELS = ["zebra", "ant", "mole"]
RUN = {"head": Revision(commit="a" * 40), "base": Revision(commit="b" * 40, ref="main"), "fail_on": "regression"}


def cells(model, status="pass"):
    change = "unchanged" if status == "pass" else "regressed"
    return [cell(status, change, model=model, precision=precision) for precision in ("fp32", "fp16")]


def shard(index, *held, count=3, models=MODELS, matrix="a", **fields):
    return report(*held, shard=Shard(index=index, count=count, models=models, matrix=matrix), **RUN | fields)


def three():
    return [shard(1, *cells("zebra"), *cells("mole")), shard(2, *cells("ant")), shard(3)]


@pytest.fixture
def merged(tmp_path):
    def run(shards, *more):
        for index, each in enumerate(shards):
            write_report(each, tmp_path / str(index))
        paths = [str(tmp_path / str(name) / "report.json") for name in [*range(len(shards)), *more]]
        return main(["merge", *paths, "--out", str(tmp_path / "out")]), load_report(tmp_path / "out/report.json")

    return run


@pytest.mark.parametrize(("status", "code"), [("pass", 0), ("fail", 1)])
def test_shards_in_any_order_equal_the_unsharded_run(merged, status, code):
    gone, loose = Notice(kind="removed", model="old", text="Gone."), Notice(kind="loosened", model="ant", text="Up.")
    shards = [
        shard(3, notices=[gone], seconds=1),
        shard(2, *cells("ant", status), notices=[loose, gone], seconds=9),
        shard(1, *cells("zebra"), *cells("mole"), notices=[gone], seconds=5),
    ]
    whole = report(*cells("zebra"), *cells("ant", status), *cells("mole"), notices=[gone, loose], seconds=9, **RUN)
    assert merged(shards) == (code, whole)


@pytest.mark.parametrize(
    ("last", "why"),
    [
        ([], "Shard 3 of 3 is missing"),
        ([shard(2, *cells("ant"))], "shard 2 was given twice"),
        ([shard(3), shard(3)], "shard 3 was given twice"),
        ([shard(3, *cells("ant"))], "2 cells came more than once"),
        ([shard(3), shard(4)], "no shard 4 of 3"),
        ([shard(3, matrix="b")], "it has another matrix"),
        ([shard(3, head=Revision(commit="c" * 40))], "another commit"),
        ([shard(3, base=Revision(commit="c" * 40))], "another base"),
        ([shard(3, base=None)], "another base"),
        ([shard(3, count=4)], "another number of shards"),
        ([report(**RUN)], "another number of shards"),
        ([shard(3, models=["ant"])], "another list of models"),
        ([shard(3, fail_on="never")], "another --fail-on"),
        ([shard(3, allow_missing=True)], "another --allow-missing"),
        ([shard(3, incomplete=["Interrupted."])], "Interrupted."),
    ],
)
def test_shards_that_are_not_one_whole_run_never_pass(merged, tmp_path, last, why):
    code, whole = merged(three()[:2] + last)
    assert (code, whole.verdict) == (3, "fail")
    assert why in " ".join(whole.incomplete)
    assert {each.model for each in whole.cells} == set(MODELS)
    assert (tmp_path / "out/comment.md").read_text().startswith("### ❌ ONNX parity: incomplete")


def test_jobs_that_measured_nothing_give_their_reason_and_outvote_no_shard(merged):
    lost = report(incomplete=["The install failed."])
    code, whole = merged([lost, lost, three()[0]])
    assert (code, whole.head, len(whole.cells)) == (3, RUN["head"], 4)
    assert whole.incomplete[:2] == ["The install failed.", "Shards 2, 3 of 3 are missing. See why the job failed."]
    assert merged([lost, lost])[1].incomplete == lost.incomplete


def test_a_stray_shard_is_left_out_even_when_it_comes_first(merged):
    _, whole = merged([shard(3, *cells("ant", "fail"), head=Revision(commit="c" * 40)), *three()[:2]])
    assert whole.head == RUN["head"]
    assert not any(each.failing for each in whole.cells)


def test_a_model_that_no_shard_ran_is_named(merged):
    assert merged([shard(1, *cells("ant"), count=1)])[1].incomplete == ["No shard has results for `zebra`, `mole`."]


def test_an_absurd_count_is_answered_at_once(merged):
    assert "and 999999999989 more" in merged([shard(1, count=10**12)])[1].incomplete[0]


@pytest.mark.parametrize(("extra", "why"), [("absent", "does not exist"), (0, "given twice")])
def test_a_path_that_is_absent_or_repeated_never_passes(merged, extra, why):
    code, whole = merged(three(), extra)
    assert code == 3
    assert why in whole.incomplete[0]


def test_a_damaged_shard_is_a_usage_error_that_leaves_no_earlier_pass(merged, tmp_path):
    assert merged(three())[0] == 0
    (tmp_path / "0/report.json").write_text("{")
    assert main(["merge", str(tmp_path / "0/report.json"), "--out", str(tmp_path / "out")]) == 2
    assert not list((tmp_path / "out").iterdir())


def test_a_shard_is_never_overwritten(tmp_path):
    write_report(shard(1), tmp_path)
    assert main(["merge", str(tmp_path / "report.json"), "--out", str(tmp_path)]) == 2
    assert load_report(tmp_path / "report.json") == shard(1)


def test_runners_that_differ_are_all_named(merged):
    shards = three()
    for each, gpu, torch in zip(shards, ["T4", "L4", "T4"], ["2.9", "2.10", "2.9"], strict=True):
        each.environment = Environment(gpus=[gpu], versions={"torch": torch})
    assert merged(shards)[1].environment == Environment(gpus=["T4", "L4"], versions={"torch": "2.9 / 2.10"})


def test_graphs_and_reproducers_are_copied_but_nothing_from_outside(merged, tmp_path):
    ours = ["graphs/a.onnx", "graphs/a.onnx.data", "reproducers/a/x.npy"]
    for name in [*ours, "../private"]:
        (tmp_path / "0" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "0" / name).write_text(name)
    for link in ("graphs/link", "reproducers/a/link"):
        (tmp_path / "0" / link).symlink_to(tmp_path / "private")
    strays = ["../private", str(tmp_path / "private"), "graphs/link", "graphs/../../private", "graphs/\0", "graphs/no"]
    good = cell("fail", graph=ours[0], diagnosis=diagnosis("norm", reproducer="reproducers/a"))
    _, whole = merged([report(good, *(cell(model=str(i), graph=path) for i, path in enumerate(strays)))])
    copied = [path for path in (tmp_path / "out").glob("*/**/*") if not path.is_dir()]
    assert sorted(path.read_text() for path in copied) == ours
    assert [each.graph for each in whole.cells] == [ours[0]] + [None] * len(strays)
    assert len(whole.notices) == len(strays)


def test_merging_imports_nothing_from_the_extras(tmp_path):
    program = (
        "import sys; sys.modules |= dict.fromkeys(['numpy', 'torch', 'onnx', 'onnxruntime', 'PIL'])\n"
        "from parity.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", program, "merge", STORED / "v1.json", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, done.stderr) == (1, "")
    assert "1 regression" in done.stdout
