"""Decoding on a CPU with ONNX Runtime, which packs the weights once and costs little a call."""
