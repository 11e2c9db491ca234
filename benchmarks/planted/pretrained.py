"""Published models with their trained weights, and seeded inputs for them."""

import random
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.healthy_levels import DISTILGPT2, MINILM, SENTENCES


class ResNet(nn.Module):
    """`head` is its `logits`, their `probabilities`, the `ranking` of the best ten, or its last map of `features`."""

    def __init__(self, head: str) -> None:
        import timm

        super().__init__()
        self.head, self.model = head, timm.create_model("resnet18.a1_in1k", pretrained=True)

    def forward(self, x: Tensor) -> Tensor:
        if self.head == "features":
            return self.model.forward_features(x)
        logits = self.model(x)
        return {"logits": logits, "probabilities": logits.softmax(1), "ranking": logits.topk(10).indices}[self.head]


def images() -> Iterator[Tensor]:
    """Noise with a photograph's spectrum: structure at every scale."""
    for _ in range(3):
        layers = (torch.randn(4, 3, size, size) for size in (2, 4, 8, 16, 32, 64))
        yield sum(nn.functional.interpolate(layer, (128, 128), mode="bicubic") for layer in layers) / 2.5


def _texts(name: str) -> Iterator[dict[str, Any]]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    for _ in range(3):
        texts = [" ".join(random.sample(SENTENCES, 3)) for _ in range(2)]
        yield dict(tokenizer(texts, truncation=True, max_length=20, return_tensors="pt"))


def minilm_texts() -> Iterator[dict[str, Any]]:
    return _texts(MINILM)


def distilgpt2_texts() -> Iterator[dict[str, Any]]:
    return _texts(DISTILGPT2)
