"""What clears an input on which the graph looks wrong."""

from types import SimpleNamespace

import numpy as np
import pytest

from parity.search.screen import BROKEN, Difference, Suspect, is_explained
from tests.support.verdicts import normal

REFERENCE = {"y": normal(8, 64), "z": normal(8, 64), "best": np.arange(8) % 3}
TIE = Difference("best", "labels", 1.0, 1.0)


def lab(moved_by):
    """Its reruns break every tie in `best`, move `y`, and leave `z` alone."""
    moved = REFERENCE | {"y": REFERENCE["y"] + np.float32(moved_by), "best": (REFERENCE["best"] + 1) % 3}
    return SimpleNamespace(
        target=SimpleNamespace(precision="fp32"),
        spec=SimpleNamespace(output_rules=[{}]),
        inputs=SimpleNamespace(reference=lambda _: REFERENCE, sample=lambda _: {}),
        rerun=lambda _, noise: moved,
    )


@pytest.mark.parametrize(
    ("differences", "moved_by", "cleared"),
    [
        ([TIE], 0, True),
        ([TIE, Difference("y", "whole", 0.02)], 0, False),
        ([TIE, Difference("y", "whole", 0.02)], 0.01, True),
        ([Difference("y", "whole", 0.5)], 0.01, False),
        ([Difference("z", "whole", 0.02)], 0.01, False),
        ([Difference("y", "slice", 500, 0.02)], 0.01, True),
        ([Difference("y", "slice", 500, 0.5)], 0.01, False),
        ([Difference("y", "slice", 500, 2e-6)], 1e-6, False),
        ([Difference("y", "nan", BROKEN, 0.01)], 0.01, False),
        ([Difference("y", "nan", BROKEN)], np.nan, True),
        ([], 0.01, False),
    ],
)
def test_a_rerun_must_show_each_difference_in_its_own_output(differences, moved_by, cleared):
    assert is_explained(lab(moved_by), 1, Suspect("any", 1.0, differences)) is cleared
