"""DistilGPT-2, one token at a time, with its cache of keys and values as one tensor."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

NAME = "distilbert/distilgpt2"


class Step(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = AutoModelForCausalLM.from_pretrained(NAME)

    def forward(self, token, past=None):
        out = self.model(token, past_key_values=None if past is None else DynamicCache([tuple(each) for each in past]))
        present = torch.stack([torch.stack([each.keys, each.values]) for each in out.past_key_values.layers])
        return {"logits": out.logits[:, -1], "present": present}


def prompts():
    ids = AutoTokenizer.from_pretrained(NAME)(
        "The first thing to check after an export is", return_tensors="pt"
    ).input_ids
    yield {"token": ids[:, -1:], "past": Step()(ids[:, :-1])["present"].detach()}


def next_step(inputs, outputs):
    return {"token": outputs["logits"].argmax(-1, keepdim=True), "past": outputs["present"]}
