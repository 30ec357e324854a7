"""Arithmetic that is recorded as ONNX operators, not carried out. Only `file` imports onnx."""
