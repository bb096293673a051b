"""The Gradio Space. The browser keeps a visitor's work (`page/`), and the server answers its `calls/`."""

import spaces  # noqa: F401  ZeroGPU must be imported before torch starts CUDA
