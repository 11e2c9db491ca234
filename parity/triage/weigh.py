"""The classifiers, whose weights `scripts/triage/fit.py` writes. All but the network are linear.

Two score each sentence, for "the problem is gone" and "it is still there". Two score a whole remark: as the one that
settles an issue, and as one that follows it. The network scores it among its neighbours. The last turns those scores
into the chance that a remark did settle the issue.
"""

import gzip
import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from parity.triage import prose
from parity.triage.features import checksum, context, features, words
from parity.triage.network import Network, sigmoid
from parity.triage.remarks import Remark

WEIGHTS = Path(__file__).with_name("weights.json.gz")
_SILENT = -5.0
"""Log-odds below this say no more than no sentence at all."""


@dataclass(frozen=True)
class Reading:
    """A remark with its log-odds: of each sentence, and of the whole."""

    remark: Remark
    gone: Sequence[float] = ()
    there: Sequence[float] = ()
    whole: float = _SILENT
    follows: float = 0.0
    in_thread: float = _SILENT


@dataclass(frozen=True)
class Model:
    gone: Mapping[str, float]
    there: Mapping[str, float]
    whole: Mapping[str, float]
    follows: Mapping[str, float]
    settles: Mapping[str, float]
    network: Mapping[str, Any]

    @cached_property
    def _network(self) -> Network:
        return Network(**self.network)

    def read(self, remark: Remark) -> Reading:
        of_sentences, of_all = keys(remark)
        gone, there = ([_odds(weights, each) for each in of_sentences] for weights in (self.gone, self.there))
        return Reading(remark, gone, there, _odds(self.whole, of_all), _odds(self.follows, of_all))

    def read_together(self, readings: Sequence[Reading]) -> list[Reading]:
        found = self._network([each.remark for each in readings])
        return [replace(each, in_thread=found.get(at, _SILENT)) for at, each in enumerate(readings)]

    def chance(self, claim: Reading, later: Sequence[Reading]) -> float:
        return sigmoid(sum(self.settles[name] * value for name, value in facts(claim, later).items()))


@cache
def fitted() -> Model:
    return Model(**json.loads(gzip.decompress(WEIGHTS.read_bytes())))


def keys(remark: Remark) -> tuple[list[set[str]], set[str]]:
    """Of each sentence, and of the whole."""
    of_sentences = [set(map(checksum, features(remark, index))) for index in range(len(remark.sentences))]
    return of_sentences, set(map(checksum, context(remark))).union(*of_sentences)


def share(count: int) -> float:
    """What each of so many features counts for: a long text is no stronger evidence."""
    return math.pow(count + 1, -0.3)


def _odds(weights: Mapping[str, float], found: Collection[str]) -> float:
    return weights[""] + share(len(found)) * sum(weights.get(key, 0.0) for key in found)


def strongest(odds: Sequence[float]) -> int:
    return max(range(len(odds)), key=odds.__getitem__)


def facts(claim: Reading, later: Sequence[Reading]) -> dict[str, float]:
    best, sentences = strongest(claim.gone), claim.remark.sentences
    # Thanks and further good news do not keep a thread going.
    going_on = [each for each in later if _most(each.gone) < -2 and _length(each.remark.sentences) > 8]
    found = {
        "": 1.0,
        "by author": claim.remark.by_author,
        "gone": claim.gone[best],
        "gone again": _most((*claim.gone[:best], *claim.gone[best + 1 :])),
        "whole": claim.whole,
        "in thread": _most([claim.in_thread]),
        "there": _most([claim.there[best]]),
        "there before": _most(claim.there[:best]),
        "there after": _most(claim.there[best + 1 :]),
        "words": math.log1p(_length(sentences)),
        "asks": _asks(sentences),
        "pastes": prose.LOG in sentences,
        "later remarks": math.log1p(len(going_on)),
        "later words": math.log1p(sum(_length(each.remark.sentences) for each in going_on)),
        "later": sum(each.follows for each in later),
        "worst later": min((each.follows for each in later), default=0.0),
        "surely there": max(_most([*claim.there[best:], *(odds for each in later for odds in each.there)]) + 2.5, 0),
        "later asks": any(_asks(each.remark.sentences) for each in later),
        "later gone": _most(odds for each in later for odds in each.gone),
        "last whole": _most([(later[-1] if later else claim).whole]),
    }
    # One very sure score does not make up for another's doubt.
    found |= {f"{name}, capped": min(found[name], 1) for name in ("gone", "whole")}
    for role in ("author", "maintainer", "other"):
        found[f"{role} there"] = _most(odds for each in later if each.remark.role == role for odds in each.there)
    return found


def _most(odds: Iterable[float]) -> float:
    return max([*odds, _SILENT])


def _length(sentences: Iterable[str]) -> int:
    return sum(len(words(sentence)) for sentence in sentences)


def _asks(sentences: Iterable[str]) -> bool:
    return any("?" in words(sentence) for sentence in sentences)
