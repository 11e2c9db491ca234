"""How likely a remark is to report a resolution, and how likely to overturn one.

Two linear classifiers score each sentence, for "the problem is gone" and for "it is still there". Two more turn those
scores, and who speaks, into the two chances. `scripts/triage/fit.py` writes the weights of all four.
"""

import gzip
import json
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from parity.triage import prose
from parity.triage.features import features, words
from parity.triage.remarks import Remark

WEIGHTS = Path(__file__).with_name("weights.json.gz")
_SILENT = -8.0


class Scores(NamedTuple):
    """A sentence's log-odds."""

    gone: float
    there: float


class Chances(NamedTuple):
    reports: float
    overturns: float


@dataclass(frozen=True)
class Model:
    sentence: Mapping[str, Sequence[float]]
    """By `key`, so the file holds none of the words that it was fitted to."""
    remark: Mapping[str, Sequence[float]]

    def scores(self, remark: Remark) -> list[Scores]:
        return [self._score(keys(remark, index)) for index in range(len(remark.sentences))]

    def chances(self, remark: Remark, scores: Sequence[Scores]) -> Chances:
        facts = summary(remark, scores).items()
        odds = (sum(self.remark[name][side] * value for name, value in facts) for side in (0, 1))
        return Chances(*((1 + math.tanh(each / 2)) / 2 for each in odds))

    def _score(self, found: Mapping[str, float]) -> Scores:
        known = [(self.sentence[key], value) for key, value in found.items() if key in self.sentence]
        return Scores(*(sum(weights[side] * value for weights, value in known) for side in (0, 1)))


@cache
def fitted() -> Model:
    return Model(**json.loads(gzip.decompress(WEIGHTS.read_bytes())))


def keys(remark: Remark, index: int) -> dict[str, float]:
    """A long sentence has more features, and each counts for less."""
    found = features(remark, index)
    value = len(found) ** -0.35
    return {"": 1.0} | {f"{zlib.crc32(feature.encode(errors='replace')):x}": value for feature in found}


def summary(remark: Remark, scores: Sequence[Scores]) -> dict[str, float]:
    gone, there = [each.gone for each in scores], [each.there for each in scores]
    best = max(range(len(gone)), key=gone.__getitem__, default=0)
    after = remark.sentences[best + 1 :]
    facts = {
        "any": 1.0,
        "gone": max(gone, default=_SILENT),
        "there": max(there, default=_SILENT),
    }
    return {f"{remark.role} {name}": value for name, value in facts.items() if name == "any"} | facts | {
        "gone again": max(*gone[:best], *gone[best + 1 :], _SILENT / 2, _SILENT / 2),
        "there after": max([*there[best + 1 :], _SILENT / 2]),
        "there before": max([*there[:best], _SILENT / 2]),
        "surely there": max(facts["there"] + 2, 0),
        "sentences": math.log1p(len(scores)),
        "after": math.log1p(len(after)),
        "asks": any("?" in words(each) for each in after or remark.sentences),
        "pastes": prose.LOG in remark.sentences[best:],
    }
