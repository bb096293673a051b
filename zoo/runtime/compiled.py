"""A network whose methods run as ONNX graphs on a CPU, and in batches of PyTorch anywhere else."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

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

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def run(self, method: str, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The tensors that `method` returns for one or more uint8 `images` (H, W, 3) of one size."""
        if self.traceable and not self.training and self.device.type == "cpu":
            parts = list(in_parallel(self._graph(method, len(images[0])), list(images)))
        else:
            with torch.inference_mode():
                stacks = (
                    torch.from_numpy(np.stack(images[start : start + BATCH])) for start in range(0, len(images), BATCH)
                )
                parts = [
                    [part.cpu().numpy() for part in getattr(self, method)(stack.to(self.device))] for stack in stacks
                ]
        return [np.concatenate(values) for values in zip(*parts, strict=True)]

    def use_graphs(self, contents: dict[str, bytes]) -> None:
        """Run these methods with graphs that were made beforehand."""
        _graphs[self] = {method: Graph(content) for method, content in contents.items()}

    def load_state_dict(self, *args: Any, **options: Any) -> Any:
        self._forget()
        return super().load_state_dict(*args, **options)

    def train(self, mode: bool = True) -> Any:
        if mode:
            self._forget()
        return super().train(mode)

    def _forget(self) -> None:
        """A graph holds a copy of the weights, so it goes when they may change."""
        _graphs.pop(self, None)
        self.shipped_as = None

    def _graph(self, method: str, side: int) -> Graph:
        with TRACING:
            known = _graphs.setdefault(self, {})
            if method not in known:
                known[method] = Graph(self._traced(method, side))
            return known[method]

    def _traced(self, method: str, side: int) -> bytes:
        path = cache_folder() / "graphs" / f"{self.shipped_as}-{method}-{_release()}.onnx"
        if self.shipped_as and path.is_file():
            return path.read_bytes()
        content = trace(self, method, 64 if method in self.any_size else side, method in self.any_size)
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
    files = sorted([*PACKAGE.glob("*.py"), *PACKAGE.glob("models/*.py"), *PACKAGE.glob("weights/*/*")])
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((str(PACKAGE), stamps, torch.__version__)).encode()).hexdigest()[:16]
