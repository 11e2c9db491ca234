# With no factory, the file's own fp32 run on the CPU is the reference. Inputs are drawn from the graph's signature.
models:
  classifier:
    export: classifier.onnx
    outputs:
      logits: {task: classification}
