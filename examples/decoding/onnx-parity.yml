providers: [cpu, emulated]
precisions: [fp32, fp16]
models:
  gpt2:
    factory: gpt2.py:Step
    samples: gpt2.py:prompts
    carry: gpt2.py:next_step
    steps: 16
