"""Writes classifier.onnx, which stands for a graph that came from any framework."""

from pathlib import Path

import numpy as np
import onnx

model = onnx.parser.parse_model("""
<ir_version: 10, opset_import: ["": 18]>
classifier (float[batch, 16] features) => (float[batch, 5] logits) {
    hidden = Gemm(features, weight1)
    active = Relu(hidden)
    logits = Gemm(active, weight2)
}
""")
random = np.random.default_rng(0)
for name, shape in {"weight1": (16, 32), "weight2": (32, 5)}.items():
    weight = random.normal(scale=shape[0] ** -0.5, size=shape).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
onnx.checker.check_model(model, full_check=True)
onnx.save(model, Path(__file__).with_name("classifier.onnx"))
