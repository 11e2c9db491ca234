"""A Hugging Face BERT encoder."""

import torch
from transformers import BertConfig, BertModel

VOCABULARY = 1000


def build():
    """Small and drawn from the seed, so nothing is downloaded. `AutoModel.from_pretrained(...)` works the same way."""
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    return BertModel(BertConfig(vocab_size=VOCABULARY, **sizes))


def samples():
    """Padded batches, as a tokenizer returns them. Both axes differ between samples, so both are exported dynamic."""
    for lengths in ([12, 7], [5], [32, 20, 3]):
        mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long()
        yield {"input_ids": torch.randint(1, VOCABULARY, mask.shape) * mask, "attention_mask": mask}
