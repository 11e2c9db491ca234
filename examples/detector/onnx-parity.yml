precisions: [fp32]
models:
  faster-rcnn:
    factory: detector.py:build
    weights: detector.safetensors
    samples: detector.py:samples
    export: torchscript   # torchvision's detectors are written for this exporter
    outputs:
      "*": {task: detection}
