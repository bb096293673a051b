"""Fast inference on a CPU: a model's own PyTorch methods, traced to ONNX, and a pool of threads to run them in."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime otherwise reports its use to Microsoft
