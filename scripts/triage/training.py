"""Trains the network of `parity.triage.network`: first to guess the words beside a word, and then on the labels."""

import copy
import random
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from labelled import Labelled
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from parity.triage import prose
from parity.triage.features import checksum, spellings, words
from parity.triage.network import line_of, window
from parity.triage.remarks import remarks
from parity.triage.thread import Thread

_WORD, _SENTENCE, _THREAD, _MARKS = 96, 128, 48, 4
_LEAST_USES, _ROUNDS_OF_TEXT, _ROUNDS_OF_LABELS = 8, 3, 5
_Batch = TypeVar("_Batch")


class Example(NamedTuple):
    """A thread's window. `tags` has gone and there for each line, `settles` an answer for each remark; -1 is none."""

    sentences: list[Tensor]
    marks: Tensor
    remarks: Tensor
    tags: Tensor
    settles: Tensor


class _BothWays(nn.Module):
    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.onward, self.back = (nn.LSTM(inputs, size, batch_first=True) for _ in range(2))

    def forward(self, padded: Tensor, lengths: Tensor) -> Tensor:
        # Each new shape has its kernels compiled, so shapes are rounded up.
        count, longest, _ = padded.shape
        padded = functional.pad(padded, (0, 0, 0, -longest % 4, 0, -count % 16))
        places = functional.pad(lengths, (0, -count % 16))[:, None] - 1 - torch.arange(padded.shape[1])
        turned = torch.arange(len(padded))[:, None], places.clamp(min=0)
        return torch.cat([self.onward(padded)[0], self.back(padded[turned])[0][turned]], -1)[:count, :longest]


class Net(nn.Module):
    def __init__(self, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self.rows = {key: at for at, key in enumerate(vocabulary)}
        self.embedding = nn.Embedding(len(vocabulary), _WORD)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.sentence, self.thread = _BothWays(_WORD, _SENTENCE), _BothWays(2 * _SENTENCE + _MARKS, _THREAD)
        self.heads = nn.Linear(2 * _SENTENCE + _MARKS + 2 * _THREAD, 3)

    def numbers(self, said: Iterable[str]) -> Tensor:
        return torch.tensor([[self.rows.get(each, 0) for each in spellings(word)] for word in said])

    def states(self, sentences: list[Tensor], dropout: float) -> tuple[Tensor, Tensor]:
        """Of each word, and whether it is one and no padding."""
        padded, lengths = pad_sequence(sentences, batch_first=True), torch.tensor([len(each) for each in sentences])
        vectors = functional.embedding_bag(padded.flatten(0, 1), self.embedding.weight, mode="sum")
        vectors = functional.dropout(vectors, dropout, self.training).unflatten(0, padded.shape[:2])
        return self.sentence(vectors, lengths), torch.arange(padded.shape[1]) < lengths[:, None]

    def forward(self, batch: Sequence[Example]) -> list[Tensor]:
        """For each line of each thread, the log-odds of settles, gone and there."""
        sentences, sizes = [each for one in batch for each in one.sentences], [len(one.sentences) for one in batch]
        order = torch.tensor([len(each) for each in sentences]).argsort(descending=True)
        read = (self.states([sentences[at] for at in part.tolist()], 0.25) for part in order.split(64))
        pooled = torch.cat([states.masked_fill(~real[..., None], -1).max(1).values for states, real in read])
        pooled = functional.dropout(pooled[order.argsort()], 0.25, self.training)
        lines = pad_sequence(torch.cat([pooled, torch.cat([one.marks for one in batch])], -1).split(sizes), True)
        around = functional.dropout(self.thread(lines, torch.tensor(sizes)), 0.25, self.training)
        odds = self.heads(torch.cat([lines, around], -1)).float()
        return [each[:size] for each, size in zip(odds, sizes, strict=True)]

    def example(self, labelled: Labelled) -> Example:
        said = list(remarks(labelled.thread))
        lines = window(said)
        tags = {(at, index): both for at, remark in enumerate(said) for index, *both in labelled.tagged(remark)}
        return Example(
            [self.numbers(line.words) for line in lines],
            torch.tensor([line.marks for line in lines], dtype=torch.float),
            torch.tensor([line.remark for line in lines]),
            torch.tensor([tags.get(line[:2], (-1, -1)) for line in lines], dtype=torch.float),
            torch.tensor([labelled.settles(remark) for remark in said], dtype=torch.float),
        )

    @torch.no_grad()
    def read(self, one: Example) -> list[float]:
        """For each remark, as `Network` would."""
        odds = _of_remarks(one, self([one])[0]) if one.sentences else torch.full_like(one.settles, -torch.inf)
        return odds.tolist()

    @torch.no_grad()
    def stored(self) -> dict[str, Any]:
        """The arguments of `Network`."""
        tables = {"embedding": self.embedding.weight, "settles": torch.column_stack([*self.heads.parameters()])[:1]}
        for name, lstm in self.named_modules():
            if isinstance(lstm, nn.LSTM):
                of_input, of_state, *biases = lstm.parameters()
                tables[name.replace(".", "_")] = torch.column_stack([of_input, of_state, torch.add(*biases)])
        return {"vocabulary": list(map(checksum, self.rows))} | {name: _bytes(each) for name, each in tables.items()}


def _bytes(table: Tensor) -> dict[str, Any]:
    scales = table.abs().amax(1) / 127
    numbers = (table / scales[:, None]).round().to(torch.int8).numpy().tobytes()
    return {"numbers": b64encode(numbers).decode(), "scales": [float(f"{scale:.4g}") for scale in scales.tolist()]}


def _of_remarks(one: Example, odds: Tensor) -> Tensor:
    return torch.full_like(one.settles, -torch.inf).scatter_reduce(0, one.remarks, odds[:, 0], "amax")


def _descend(model: nn.Module, batches: Sequence[_Batch], loss: Callable[[_Batch], Tensor], rate: float) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, len(batches), pct_start=0.05)
    model.train()
    for batch in batches:
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("amx_bf16", False)):
            found = loss(batch)
        found.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
    model.eval()


def pretrained(threads: Iterable[Thread]) -> Net:
    """Each word is guessed from those before it and from those after it, among the words of its batch."""
    torch.manual_seed(0)
    posts = (post for thread in threads for post in (thread.opening, *thread.replies) if not post.bot)
    text = dict.fromkeys(line_of(each) for post in posts for each in prose.sentences(post.text)[:30] if words(each))
    uses = Counter(each for said in text for word in said for each in spellings(word))
    net, chance = Net(["", *(each for each, count in uses.items() if count >= _LEAST_USES)]), random.Random(0)
    guesses = nn.Embedding.from_pretrained(torch.zeros(len(net.rows), _SENTENCE), freeze=False)
    sentences, batches = list(map(net.numbers, text)), []
    for _ in range(_ROUNDS_OF_TEXT):
        order = sorted(chance.sample(sentences, len(sentences)), key=len)
        own = [order[at : at + 192] for at in range(0, len(order), 192)]
        batches += chance.sample(own, len(own))

    def of_part(states: Tensor, padded: Tensor, real: Tensor) -> Tensor:
        (known, answers), (onward, back), pairs = padded.unique(return_inverse=True), states.chunk(2, -1), real[:, 1:]
        odds = torch.stack([onward[:, :-1], back[:, 1:]]) @ guesses(known).T
        due = torch.stack([answers[:, 1:], answers[:, :-1]]).masked_fill(~pairs, -1)
        return functional.cross_entropy(odds.flatten(0, 2), due.flatten(), ignore_index=-1)

    def loss(batch: list[Tensor]) -> Tensor:
        states, real = net.states(batch, 0)
        parts = (each.chunk(4) for each in (states, pad_sequence(batch, batch_first=True)[..., 0], real))
        return torch.stack(list(map(of_part, *parts))).mean()

    _descend(nn.ModuleList([net, guesses]), batches, loss, 8e-3)
    return net


def trained(start: Net, threads: Iterable[Labelled]) -> Net:
    torch.manual_seed(0)
    net, chance = copy.deepcopy(start), random.Random(0)
    usable = [one for one in map(start.example, threads) if one.sentences]
    order = [one for _ in range(_ROUNDS_OF_LABELS) for one in chance.sample(usable, len(usable))]

    def loss(batch: Sequence[Example]) -> Tensor:
        pairs = zip(batch, net(batch), strict=True)
        odds = torch.cat([part for one, own in pairs for part in (_of_remarks(one, own), own[:, 1:].flatten())])
        answers = torch.cat([part for one in batch for part in (one.settles, one.tags.flatten())])
        known = (answers >= 0) & odds.isfinite()
        return functional.binary_cross_entropy_with_logits(odds[known], answers[known], reduction="sum") / len(batch)

    _descend(net, [order[at : at + 48] for at in range(0, len(order), 48)], loss, 5e-3)
    return net
