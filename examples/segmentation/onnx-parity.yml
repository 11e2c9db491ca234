precisions: [fp32, fp16]
models:
  unet:
    factory: unet.py:build
    kwargs: {classes: 4}
    inputs:
      image: {shape: [batch, 3, 64, 64], range: [0, 255]}
    dims: {batch: [2, 1]}
    outputs:
      mask: {task: segmentation}
