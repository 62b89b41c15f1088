"""Decoding on a CPU with ONNX Runtime, which packs the weights once and costs little a call."""

import os

# Otherwise it reports its use to Microsoft. It reads this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
