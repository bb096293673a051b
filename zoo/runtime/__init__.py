"""Running networks: two engines behind one call, the graphs of the quicker one, and the threads."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime otherwise reports its use to Microsoft
