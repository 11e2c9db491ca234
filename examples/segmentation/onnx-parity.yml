precisions: [fp32, fp16]
models:
  unet:
    factory: unet.py:build
    kwargs: {classes: 4}
    samples: unet.py:samples
    outputs:
      mask: {task: segmentation}
