"""Reading, walking and writing ONNX graphs. Weights stay on disk throughout, so that models past 2 GB work."""
