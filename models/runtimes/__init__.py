"""Ways to run an ONNX model, behind one interface."""
