models:
  bert:
    factory: encoder.py:build
    samples: encoder.py:samples
    outputs:
      pooler_output: {task: embedding}
