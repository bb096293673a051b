"""A network whose methods run as ONNX graphs on a CPU, and in batches of PyTorch anywhere else."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from zoo.files import atomic, cache_folder
from zoo.runtime.graphs import TRACING, Graph, trace
from zoo.runtime.workers import in_parallel

BATCH = 32  # images in one pass through PyTorch
PACKAGE = Path(__file__).parents[1]

_graphs: WeakKeyDictionary[nn.Module, dict[str, Graph]] = WeakKeyDictionary()  # apart, so that models copy and pickle


class Compiled(nn.Module):
    traceable = True
    any_size: tuple[str, ...] = ()  # the methods that take images of every size
    shipped_as: str | None = None  # the graphs of a shipped model are kept on disk, for a quicker start
    ranges: Tensor | None  # (L, 2), of the encoder's activations; with these, it runs in 8 bits on a CPU
    _here: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("ranges", None)
        self.register_buffer("_here", torch.empty(0), persistent=False)  # quicker to reach than a parameter

    @property
    def device(self) -> torch.device:
        return self._here.device

    def run(self, method: str, images: Sequence[np.ndarray], *lists: np.ndarray) -> list[np.ndarray]:
        """What `method` returns for one or more `images` (H, W, C) of one size, which share float32 `lists` (K, D)."""
        if self.traceable and not self.training and self.device.type == "cpu":
            graph = self._graph(method, [images[0], *lists])
            parts = list(in_parallel(lambda image: graph(image, *lists), list(images)))
        else:
            parts = [self._eager(method, images[at : at + BATCH], lists) for at in range(0, len(images), BATCH)]
        return [np.concatenate(values) for values in zip(*parts, strict=True)]

    def to_onnx(self, method: str, inputs: Sequence[np.ndarray], outputs: Sequence[str] | None = None) -> bytes:
        """The graph of `method`, for `inputs` like these."""
        content = trace(self, method, inputs, method in self.any_size, outputs)
        if self.ranges is None or inputs[0].dtype != np.uint8:  # only pixels go through the encoder
            return content
        from zoo.runtime.eight_bit import quantise  # onnx is slow to import

        return quantise(content, self.ranges.cpu().numpy())

    def measure_ranges(self, images: Tensor) -> None:
        """Prepare finished weights for 8 bits, from typical `images` (N, S, S, 3)."""
        from zoo.runtime.eight_bit import measure

        self._forget()
        pixels, device = images.round().byte().cpu().numpy(), self.device
        self.ranges = torch.from_numpy(measure(trace(self.cpu(), "forward", [pixels[0]]), pixels))
        self.to(device)

    def float_state(self) -> dict[str, Tensor]:
        """The state to build other weights on: without the ranges, which hold for these alone."""
        return {name: tensor for name, tensor in self.state_dict().items() if name != "ranges"}

    def _load_from_state_dict(self, state_dict: Any, prefix: Any, *args: Any, **options: Any) -> None:
        self._forget()
        if f"{prefix}ranges" in state_dict and hasattr(self, "encoder"):
            self.ranges = torch.empty(cast(Any, self.encoder).activations, 2, device=self.device)
        super()._load_from_state_dict(state_dict, prefix, *args, **options)

    def train(self, mode: bool = True) -> Any:
        if mode:
            self._forget()
        return super().train(mode)

    def _forget(self) -> None:
        """A graph holds a copy of the weights, so it goes when they may change, and so do their ranges."""
        _graphs.pop(self, None)
        self.shipped_as = self.ranges = None

    @torch.inference_mode()
    def _eager(self, method: str, images: Sequence[np.ndarray], lists: Sequence[np.ndarray]) -> list[np.ndarray]:
        inputs = (torch.tensor(x, device=self.device) for x in (np.stack(images), *(values[None] for values in lists)))
        return [part.cpu().numpy() for part in getattr(self, method)(*inputs)]

    def _graph(self, method: str, inputs: Sequence[np.ndarray]) -> Graph:
        with TRACING:
            known = _graphs.setdefault(self, {})
            if method not in known:
                known[method] = Graph(self._traced(method, inputs))
            return known[method]

    def _traced(self, method: str, inputs: Sequence[np.ndarray]) -> bytes:
        path = cache_folder() / "graphs" / f"{self.shipped_as}-{method}-{_release()}.onnx"
        if self.shipped_as and path.is_file():
            return path.read_bytes()
        content = self.to_onnx(method, inputs)
        if self.shipped_as:
            with suppress(OSError):  # a read-only home only costs time
                for stale in path.parent.glob(f"{self.shipped_as}-{method}-*"):
                    stale.unlink()
                with atomic(path) as draft:
                    draft.write_bytes(content)
        return content


@cache
def _release() -> str:
    """Changes whenever the package's code or weights do."""
    files = sorted([*PACKAGE.rglob("*.py"), *PACKAGE.glob("weights/*/*")])
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((str(PACKAGE), stamps, torch.__version__)).encode()).hexdigest()[:16]
