"""A model's sentence vectors as an ONNX graph."""
