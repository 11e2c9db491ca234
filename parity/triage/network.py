"""A small recurrent network that reads the end of a thread as a whole. `scripts/triage/training.py` trains it.

One pair of LSTMs turns each sentence into a vector, and a second pair reads those in order, so that a remark is scored
in the light of what stands around it. It is plain Python, because `triage` runs where NumPy is not installed.
"""

import struct
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import tanh
from operator import mul
from typing import Any, NamedTuple

from parity.triage.features import checksum, spellings, words
from parity.triage.remarks import Remark

_FIRST_SENTENCES, _LAST_SENTENCES, _SENTENCE_WORDS, _THREAD_WORDS = 4, 3, 48, 400
_STEPS = 1024
"""Inputs are rounded to this many steps a unit."""

Vector = Sequence[float]


class Line(NamedTuple):
    """A sentence, with the place of its remark in the thread and its own in the remark."""

    remark: int
    sentence: int
    words: Sequence[str]
    marks: Vector


def line_of(sentence: str) -> tuple[str, ...]:
    return ("^", *words(sentence)[:_SENTENCE_WORDS], "$")


def window(said: Sequence[Remark]) -> list[Line]:
    """What the network reads: the start and end of each remark, back from the last for so many words."""
    lines: list[Line] = []
    for at, remark in reversed(list(enumerate(said))):
        places = range(len(remark.sentences))
        roles = [remark.role == role for role in ("author", "maintainer", "other")]
        lines[:0] = [
            Line(at, index, line_of(remark.sentences[index]), (*roles, index == 0))
            for index in sorted({*places[:_FIRST_SENTENCES], *places[-_LAST_SENTENCES:]})
        ]
        if sum(len(line.words) for line in lines) >= _THREAD_WORDS:
            break
    return lines


class _Table:
    """A matrix of signed bytes, with a scale for each row."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.numbers, self.scales = memoryview(b64decode(stored["numbers"])).cast("b"), stored["scales"]
        self.width = len(self.numbers) // len(self.scales)

    def row(self, at: int) -> Vector:
        return [number * self.scales[at] for number in self.numbers[at * self.width : (at + 1) * self.width]]


class _Layer:
    """A table times a vector, whose last column is the bias.

    Each column is packed into one long integer, 32 bits a number, so that one multiplication scales all of it. That is
    ten times as fast as a loop over the numbers.
    """

    def __init__(self, stored: Mapping[str, Any]) -> None:
        table = _Table(stored)
        self.scales, self.lanes = [scale / _STEPS for scale in table.scales], struct.Struct(f"<{len(table.scales)}i")
        # With half its range added, no number is negative and borrows from its neighbour.
        self.half = sum(1 << 32 * at + 31 for at in range(len(self.scales)))
        packed = (self.lanes.pack(*table.numbers[at :: table.width]) for at in range(table.width))
        self.columns = [(int.from_bytes(column, "little") ^ self.half) - self.half for column in packed]

    def __call__(self, inputs: Iterable[float]) -> Vector:
        total = sum(map(mul, self.columns, [round(value * _STEPS) for value in (*inputs, 1)]), self.half)
        return list(map(mul, self.lanes.unpack((total ^ self.half).to_bytes(self.lanes.size, "little")), self.scales))


def _lstm(gates: _Layer, inputs: Iterable[Vector]) -> Iterator[Vector]:
    size = len(gates.scales) // 4
    state = memory = [0.0] * size
    for each in inputs:
        found = gates((*each, *state))
        take, keep, new, show = (found[at * size : (at + 1) * size] for at in range(4))
        memory = [sigmoid(k) * m + sigmoid(t) * tanh(n) for k, m, t, n in zip(keep, memory, take, new, strict=True)]
        state = [sigmoid(s) * tanh(m) for s, m in zip(show, memory, strict=True)]
        yield state


def sigmoid(odds: float) -> float:
    return (1 + tanh(odds / 2)) / 2


class Network:
    def __init__(self, vocabulary: Sequence[str], embedding: Mapping[str, Any], **layers: Mapping[str, Any]) -> None:
        self._rows, self._embedding = {key: at for at, key in enumerate(vocabulary)}, _Table(embedding)
        self._layers = {name: _Layer(stored) for name, stored in layers.items()}

    def __call__(self, said: Sequence[Remark]) -> dict[int, float]:
        """For each remark that it reads, the log-odds that this one settled the issue."""
        lines = window(said)
        vectors = [(*self._sentence(line.words), *line.marks) for line in lines]
        found: dict[int, float] = {}
        for line, own, around in zip(lines, vectors, self._both_ways("thread", vectors), strict=True):
            [odds] = self._layers["settles"]((*own, *around))
            found[line.remark] = max(odds, found.get(line.remark, odds))
        return found

    def _sentence(self, said: Sequence[str]) -> Iterable[float]:
        return map(max, zip(*self._both_ways("sentence", list(map(self._word, said))), strict=True))

    def _word(self, word: str) -> Vector:
        rows = (self._embedding.row(self._rows.get(checksum(each), 0)) for each in spellings(word))
        return list(map(sum, zip(*rows, strict=True)))

    def _both_ways(self, name: str, inputs: Sequence[Vector]) -> list[Vector]:
        onward, back = _lstm(self._layers[f"{name}_onward"], inputs), _lstm(self._layers[f"{name}_back"], inputs[::-1])
        return [(*first, *second) for first, second in zip(onward, list(back)[::-1], strict=True)]
