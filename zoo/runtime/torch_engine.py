"""A network's methods in PyTorch, on any device, in batches and from one thread."""

from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np
import torch

from zoo.nn.network import Network
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.networks import build
from zoo.runtime.workers import serially

BATCH, BATCH_VALUES = 32, 12_000_000  # the most items in one pass, and the most numbers in them


class Request(NamedTuple):
    method: str
    items: Sequence[np.ndarray]
    shared: tuple[np.ndarray, ...]
    answer: Future[list[np.ndarray]]


class TorchEngine:
    """What several threads ask for at once, such as the same level of several photos, becomes one batch."""

    batches = True

    def __init__(self, network: Network, device: torch.device) -> None:
        self.network, self.device = network, device
        self._waiting = deque[Request]()

    @classmethod
    def of(cls, blueprint: Blueprint, device: str) -> Self:
        # Moved by the caller, since ZeroGPU stands in for CUDA only on the thread that starts a Space.
        return cls(serially(lambda: build(blueprint)).to(device), torch.device(device))

    def run(self, method: str, items: Sequence[np.ndarray], *shared: np.ndarray) -> list[np.ndarray]:
        self._waiting.append(request := Request(method, items, shared, Future()))
        serially(self._serve)
        return request.answer.result()

    def _serve(self) -> None:
        alike = defaultdict(list)
        while self._waiting:
            request = self._waiting.popleft()
            alike[request.method, request.items[0].shape, *map(id, request.shared)].append(request)
        for requests in alike.values():
            try:
                results = self._compute(requests[0], [item for request in requests for item in request.items])
            except Exception as error:
                for request in requests:
                    request.answer.set_exception(error)
                continue
            spans = pairwise(accumulate((len(request.items) for request in requests), initial=0))
            for request, (start, end) in zip(requests, spans, strict=True):
                request.answer.set_result([values[start:end] for values in results])

    @torch.inference_mode()
    def _compute(self, request: Request, items: list[np.ndarray]) -> list[np.ndarray]:
        """The results stay on the device until the last pass is done."""
        method, count = attrgetter(request.method)(self.network), min(BATCH, max(1, BATCH_VALUES // items[0].size))
        shared = [torch.tensor(values[None], device=self.device) for values in request.shared]
        batches = (np.stack(items[start : start + count]) for start in range(0, len(items), count))
        passes = [method(torch.from_numpy(batch).to(self.device), *shared) for batch in batches]
        return [torch.cat(values).cpu().numpy() for values in zip(*passes, strict=True)]
