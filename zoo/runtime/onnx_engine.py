"""A network's methods as ONNX Runtime sessions on the CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.runtime.blueprint import Blueprint
from zoo.runtime.graphs import runnable
from zoo.runtime.workers import in_parallel, serially


class OnnxEngine:
    """Each item has a thread to itself: for networks this small, waking others costs what they would save."""

    batches = False

    def __init__(self, blueprint: Blueprint, quantised: bool, cached: bool) -> None:
        self.blueprint, self.quantised, self.cached = blueprint, quantised, cached
        self._sessions: dict[str, tuple[Any, list[str]]] = {}  # by method, with the names of its inputs

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.blueprint, self.quantised, self.cached)

    def run(self, method: str, items: Sequence[np.ndarray], *shared: np.ndarray) -> list[np.ndarray]:
        session, names = self._sessions.get(method) or serially(lambda: self._open(method))

        def run_one(item: np.ndarray) -> list[np.ndarray]:
            return session.run(None, {name: x[None] for name, x in zip(names, (item, *shared), strict=True)})

        if len(items) == 1:
            return run_one(items[0])
        return [np.concatenate(values) for values in zip(*in_parallel(run_one, list(items)), strict=True)]

    def _open(self, method: str) -> tuple[Any, list[str]]:
        import onnxruntime

        if method not in self._sessions:  # another thread may have asked first
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = 1, 3
            options.enable_mem_pattern = False  # one is kept for every size of image, which a long job would pile up
            graph = runnable(self.blueprint, method, self.quantised, self.cached)
            session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
            self._sessions[method] = session, [given.name for given in session.get_inputs()]
        return self._sessions[method]
