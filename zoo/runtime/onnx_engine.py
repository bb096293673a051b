"""A network's methods as ONNX Runtime sessions on the CPU."""

import os
from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

import numpy as np

from zoo.runtime.blueprint import Blueprint
from zoo.runtime.graphs import runnable
from zoo.runtime.workers import in_parallel, serially, threads


class OnnxEngine:
    """Each item has a thread to itself. Only for a large network's lone item does waking others repay its cost."""

    batches = False

    def __init__(self, blueprint: Blueprint, quantised: bool, cached: bool) -> None:
        self.blueprint, self.quantised, self.cached = blueprint, quantised, cached
        self._sessions: dict[tuple[str, int], tuple[Any, list[str]]] = {}  # by method and threads, with input names

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.blueprint, self.quantised, self.cached)

    def run(self, method: str, items: Sequence[np.ndarray], *shared: np.ndarray) -> list[np.ndarray]:
        count = threads() if self.blueprint.config.dynamic_int8 and len(items) == 1 else 1
        session, names = self._sessions.get((method, count)) or serially(lambda: self._open(method, count))

        def run_one(item: np.ndarray) -> list[np.ndarray]:
            return session.run(None, {name: x[None] for name, x in zip(names, (item, *shared), strict=True)})

        if len(items) == 1:
            return run_one(items[0])
        return [np.concatenate(values) for values in zip(*in_parallel(run_one, list(items)), strict=True)]

    def _open(self, method: str, count: int) -> tuple[Any, list[str]]:
        import onnxruntime

        if opened := self._sessions.get((method, count)):  # another thread may have asked first
            return opened
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = count, 3
        options.enable_mem_pattern = False  # one is kept for every size of image, which a long job would pile up
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads would keep their cores
        graph = runnable(self.blueprint, method, self.quantised, self.cached)
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        _engines.add(self)
        return self._sessions.setdefault((method, count), (session, [given.name for given in session.get_inputs()]))


def _close_threaded_sessions() -> None:
    """A forked child would wait for their threads, which it does not have. They open again when they are needed."""
    for engine in list(_engines):
        engine._sessions = {key: opened for key, opened in engine._sessions.copy().items() if key[1] == 1}


_engines = WeakSet[OnnxEngine]()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_threaded_sessions)
