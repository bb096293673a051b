"""The Gradio Space: one file, or folder, per tab."""

import spaces  # noqa: F401  ZeroGPU must be imported before torch starts CUDA
