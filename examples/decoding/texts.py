"""Prints what PyTorch and a graph each decode: python texts.py parity-report/graphs/gpt2/fp16.onnx"""

import sys

import onnxruntime
import torch
from gpt2 import NAME, Step, next_step, prompts
from transformers import AutoTokenizer

session = onnxruntime.InferenceSession(sys.argv[1])


def graph(**inputs):
    logits, present = session.run(None, {name: each.numpy() for name, each in inputs.items()})
    return {"logits": torch.from_numpy(logits), "present": torch.from_numpy(present)}


for name, step in (("PyTorch", torch.no_grad()(Step())), ("ONNX", graph)):
    inputs, tokens = next(prompts()), []
    for _ in range(16):
        inputs = next_step(inputs, step(**inputs))
        tokens.append(int(inputs["token"]))
    print(f"{name:8}{AutoTokenizer.from_pretrained(NAME).decode(tokens)!r}")
