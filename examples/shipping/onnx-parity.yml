providers: [cpu]
precisions: [fp32, int8-dynamic]
limits: {size: 10%, interface: stable}
models:
  minilm:
    factory: helpdesk.py:Embedder
    samples: helpdesk.py:samples
    outputs:
      vector: {task: embedding}
    metric: {function: helpdesk.py:reciprocal_rank, max_drop: 0.02}
