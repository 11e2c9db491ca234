from pathlib import Path

import pytest

from parity.config.project import Declared, Project
from parity.config.schema import Config
from parity.gate.notices import config_notices


def project(models, root=Path("/"), **settings):
    specs = Config(models=models, **settings).models
    declared = {name: Declared(name=name, spec=spec, root=root) for name, spec in specs.items()}
    return Project(file=root / "onnx-parity.yml", root=root, models=declared)


def notices(before, now, root=Path("/")):
    found = config_notices(project({"m": now}, root), project({"m": before}, root), selected=None)
    assert all(notice.model == "m" for notice in found)
    return [(notice.kind, notice.text) for notice in found]


def every(**rule):
    return {"outputs": {"*": rule}}


def given(**keys):
    return {"inputs": {"x": keys}}


def override(select, **keys):
    return {"providers": ["cpu"], "overrides": [{"select": [select], **keys}]}


def axis(name, sizes=None):
    return {"inputs": {"x": {"shape": [name, 3]}}, "dims": {name: sizes} if sizes else {}}


@pytest.mark.parametrize(
    ("before", "now", "kind", "words"),
    [
        (every(rtol=1e-3), every(rtol=0.1), "loosened", "raises `rtol` from 0.001 to 0.1 for every output"),
        ({}, every(atol=1), "loosened", "now sets `atol` to 1"),
        ({}, {"outputs": {"mask": {"max_error": 0.5}}}, "loosened", "now sets `max_error` to 0.5 for `mask`"),
        (every(max_error=1e-6), {}, "loosened", "drops its strict `max_error` of 1e-06"),
        (every(rtol=0, atol=0.1), every(atol=0.1), "loosened", "drops its strict `rtol` of 0"),
        (every(task="segmentation"), {}, "loosened", "no longer judged as `segmentation`"),
        (
            {"outputs": {"*": {"max_error": 0.5}, "mask": {"max_error": 0.01}}},
            {"outputs": {"mask": {"max_error": 0.01}, "*": {"max_error": 0.5}}},
            "loosened",
            "from 0.01 to 0.5 for `mask`",
        ),
        (
            {"outputs": {"*": {"rtol": 0.1}, "mask": {"task": "segmentation"}}},
            {"outputs": {"*": {"rtol": 0.2}, "mask": {"task": "segmentation"}}},
            "loosened",
            "for every output",
        ),
        (axis("batch", [2, 1, 5]), axis("batch", [2, 3]), "loosened", "no longer lists 1, 5"),
        (axis("batch", [2, 1]), axis(2), "loosened", "no longer varies the axis `batch`"),
        ({}, {"precisions": ["fp32"]}, "removed", "no longer checked in `fp16`"),
        ({"providers": ["cpu", "cuda"]}, {"providers": ["cpu"]}, "removed", "no longer checked on `cuda`"),
        ({}, {"providers": ["cpu"]}, "removed", "only on `cpu`"),
        ({"providers": ["cuda"]}, {}, "removed", "no longer requires `cuda`"),
        ({"factory": "m.py:build"}, {"export": {"fp32": "m.onnx"}}, "removed", "no longer held against PyTorch"),
        ({"export": {"fp32": "m.py:export"}}, {}, "loosened", "no longer checks `m.py:export`"),
        ({"reference": "a.onnx"}, {}, "removed", "no longer held against `a.onnx`"),
        ({"weights": "w.pt"}, {}, "removed", "no longer loads the weights"),
        ({"samples": "m.py:real"}, given(shape=[2]), "loosened", "no longer takes its samples from"),
        (given(file="x.npy"), given(shape=[2]), "loosened", "draws `x` at random"),
        (given(shape=[2], range=[0, 255]), given(shape=[2], range=[0, 1]), "loosened", "narrower `range`"),
        (given(shape=[2]), given(shape=[2], range=[0, 1]), "loosened", "narrower `range`"),
        (given(shape=[2, 512]), given(shape=[2, 8]), "loosened", "has a smaller `x`"),
        ({"keep_fp32": ["a"]}, {"keep_fp32": ["a", "b"]}, "loosened", "now keeps `b` in fp32"),
        ({}, {"disabled_optimizers": ["ConstantFolding"]}, "loosened", "now runs without `ConstantFolding`"),
        ({}, {"provider_options": {"cuda": {"use_tf32": "0"}}}, "loosened", "`use_tf32`, in `cuda/fp32`"),
        ({}, every(score_threshold=0.3), "loosened", "excuses boxes at a `score_threshold` of 0.3"),
        ({}, {"search": 3}, "loosened", "now searches 3 inputs"),
        ({"carry": {"y": "x"}}, {}, "loosened", "no longer fed its own outputs"),
        ({"carry": {"y": "x"}}, {"carry": {"y": "x"}, "steps": 4}, "loosened", "for 4 steps, not 16"),
        (given(shape=[2], allow_nan=True), given(shape=[2]), "loosened", "no longer allows NaN"),
        ({}, {"seed": 4}, "other", "another `seed`"),
        (override("m/cpu/fp16", opset=18), override("m", known_failure="later"), "loosened", "`known_failure`"),
        (
            override("m/cpu/fp16", **every(max_error=0.3)),
            override("m/cpu/*", **every(max_error=0.3)),
            "loosened",
            "now sets `max_error` to 0.3 for every output, in `cpu/fp32`",
        ),
    ],
)
def test_asking_for_less_is_told_once(before, now, kind, words):
    [(found_kind, text)] = notices(before, now)
    assert found_kind == kind
    assert words in text


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (every(rtol=0.1), every(rtol=0.1)),
        (every(rtol=0.1), every(rtol=0.01)),
        (every(max_error=0.9), {}),
        (every(max_error=0.5), {"outputs": {"*": {"max_error": 0.5}, "mask": {"max_error": 0.1}}}),
        (every(task="tensor"), every(task="embedding")),
        (axis("batch", [2, 1]), axis("batch", [1, 2, 5])),
        (axis("batch", [2, 1]), axis("n", [2, 1])),
        (given(shape=[2], range=[0, 1]), given(shape=[4], range=[-1, 9])),
        ({"search": 3}, {}),
        ({}, {"search": 500}),
        ({"keep_fp32": ["a", "b"]}, {"keep_fp32": ["a"]}),
        ({}, {"export": {"fp32": "m.py:export"}}),
        (override("m", known_failure="later"), override("m/cpu/fp16", known_failure="later")),
        ({"providers": ["cpu"], **every(max_error=0.3)}, override("m/cpu/fp16", **every(max_error=0.3))),
        ({"providers": ["cpu"]}, {"providers": ["cuda", "cpu"], "precisions": ["int8", "fp16", "fp32"]}),
    ],
)
def test_asking_for_as_much_or_more_is_not_remarked_on(before, now):
    assert notices(before, now) == []


def test_fewer_files_are_told_of_and_more_are_not(tmp_path):
    for name in ("a1.npy", "a2.npy", "b.npy"):
        (tmp_path / name).touch()
    many, few = given(file="*.npy"), given(file="a*.npy")
    assert notices(many, few, tmp_path) == [("loosened", "`m` reads `x` from 2 files, not 3.")]
    assert notices(few, many, tmp_path) == []


def test_each_shard_tells_of_its_own_models_and_of_every_removed_one():
    base = project({"a": {}, "b": {}, "gone": {}})
    head = project({"a": {}, "b": {}, "added": {}}, precisions=["fp32"])
    told = [[each.model for each in config_notices(head, base, selected=chosen)] for chosen in (None, ["b"], [])]
    assert told == [["a", "b", "gone"], ["b", "gone"], ["gone"]]
