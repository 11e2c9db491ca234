import json
import time
from pathlib import Path

import pytest
import torch

from parity.triage.features import spellings, words
from parity.triage.network import Network, window
from parity.triage.remarks import remarks
from parity.triage.thread import Kind, Post, Thread
from parity.triage.weigh import fitted

TEXTS = ["Try the nightly build. Does it help?", "Yes, that fixed it!\nThanks.", "", "Still broken here 还是报错"]


def thread_of(*texts):
    return Thread("", Post("0", ""), tuple(Post(str(at % 3), text, at % 3 == 1) for at, text in enumerate(texts, 1)))


@pytest.mark.parametrize("seed", range(3))
def test_plain_python_gives_what_torch_does(monkeypatch, seed):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "scripts/triage")
    from labelled import Labelled
    from training import Net

    with torch.random.fork_rng():
        torch.manual_seed(seed)
        net = Net(["", *sorted({each for word in words(" ".join(TEXTS[:2])) for each in spellings(word)})]).eval()
    with torch.no_grad():
        for weights in net.parameters():
            weights *= 4  # As large as trained ones, so that the gates are not all half open.
    thread = thread_of(*TEXTS)
    due = net.read(net.example(Labelled("written-0", thread, False, True, False, frozenset())))
    found = Network(**json.loads(json.dumps(net.stored())))(list(remarks(thread)))
    assert found == pytest.approx({at: due[at] for at in (0, 1, 3)}, abs=0.04)


def test_a_report_is_scored_in_the_light_of_what_follows():
    network = Network(**fitted().network)
    stands, falls = (
        network(list(remarks(thread_of("Try the nightly.", "Try it.", "That fixed it.", last))))[2]
        for last in ("Great, thanks for confirming.", "No, it still crashes for me.")
    )
    assert stands > falls + 2


def test_only_the_end_of_a_long_thread_is_read():
    said = list(remarks(thread_of(*[f"{'word ' * 100}.\n" * 30] * 200)))
    assert {line.remark for line in window(said)} == {198, 199}
    start = time.process_time()
    assert set(Network(**fitted().network)(said)) == {198, 199}
    assert time.process_time() - start < 5


def test_a_thread_with_no_words():
    thread = Thread("", Post("a", ""), (Post("a", ""), Post("m", "Fixes #7", kind=Kind.RESOLUTION)))
    assert Network(**fitted().network)(list(remarks(thread))) == {}
