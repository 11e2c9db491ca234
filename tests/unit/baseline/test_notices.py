from pathlib import Path

import pytest

from parity.baseline.notices import config_notices
from parity.config.project import Declared, Project
from parity.config.schema import Config


def project(models, **settings):
    specs = Config(models=models, **settings).models
    declared = {name: Declared(name=name, spec=spec, root=Path("/")) for name, spec in specs.items()}
    return Project(file=Path("/onnx-parity.yml"), root=Path("/"), models=declared)


def notices(before, now):
    found = config_notices(project({"m": now}), project({"m": before}), selected=None)
    assert all(notice.model == "m" for notice in found)
    return [(notice.kind, notice.text) for notice in found]


def every(**rule):
    return {"outputs": {"*": rule}}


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
        ({"providers": ["cpu"]}, {"providers": ["cuda", "cpu"], "precisions": ["int8", "fp16", "fp32"]}),
    ],
)
def test_asking_for_as_much_or_more_is_not_remarked_on(before, now):
    assert notices(before, now) == []


def test_each_shard_tells_of_its_own_models_and_of_every_removed_one():
    base = project({"a": {}, "b": {}, "gone": {}})
    head = project({"a": {}, "b": {}, "added": {}}, precisions=["fp32"])
    told = [[each.model for each in config_notices(head, base, selected=chosen)] for chosen in (None, ["b"], [])]
    assert told == [["a", "b", "gone"], ["b", "gone"], ["gone"]]
