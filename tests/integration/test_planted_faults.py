"""One fault at a random depth of a ResNet-18 or a Vision Transformer: is the first culprit the planted module?"""

import pytest

from tests.support import planted
from tests.support.checks import check, write_project
from tests.support.tools import ROOT


def plantings(seeds):
    for seed in seeds:
        name, fault = ("resnet", "transformer")[seed % 2], planted.FAULTS[seed // 2 % len(planted.FAULTS)]
        yield (
            f"{name}-{seed}",
            {
                "factory": "tests.support.planted:build",
                "kwargs": {"name": name, "seed": seed, "fault": fault},
                "inputs": {"x": {"shape": [2, 3, 32, 32]}},
                "export": "dynamo" if seed % 3 == 0 and fault in ("overflow", "scaled-export") else "torchscript",
                **({"providers": ["emulated"], "precisions": ["fp16"]} if fault == "overflow" else {}),
            },
        )


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [range(20), range(20, 40)], ids=str)
def test_the_first_culprit_is_the_planted_module(tmp_path, seeds):
    models = dict(plantings(seeds))
    run = check(write_project(tmp_path, models), env={"PYTHONPATH": str(ROOT)})

    architectures = {name: planted.architecture(name) for name in ("resnet", "transformer")}
    misses = {}
    for model, spec in models.items():
        cell, path = run.cell(model), planted.place(architectures[spec["kwargs"]["name"]], spec["kwargs"]["seed"])
        assert cell.status == "fail", (model, cell.reason)
        if run.blamed(model)[:1] != [path]:
            misses[model] = (path, cell.diagnosis.summary)
    assert len(misses) <= len(models) // 20, misses
