"""One pool of threads. Decoding, resizing and the networks all let go of the interpreter, so threads do scale."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

T = TypeVar("T")
U = TypeVar("U")

MOST = 8  # threads; each may hold a decoded photo
_local = threading.local()


def in_parallel(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Like `map`, a few items ahead. A lone item is worked on by the caller."""
    count = _threads()
    if count == 1 or (isinstance(items, list) and len(items) < 2):
        yield from map(work, items)
        return
    pool, pending = _pool(count, os.getpid()), deque[Future[U]]()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > 2 * count:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def together(here: Callable[[], T], there: Callable[[], U]) -> tuple[T, U]:
    """Both results: the caller works on the first while the pool works on the second."""
    if (count := _threads()) == 1:
        return here(), there()
    pending = _pool(count, os.getpid()).submit(there)
    return here(), pending.result()


def _threads() -> int:
    """How many the caller may use: torch's setting, or one within the pool."""
    return 1 if getattr(_local, "working", False) else min(MOST, torch.get_num_threads())


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """For each `process`, since threads do not survive a fork."""
    return ThreadPoolExecutor(count, "zoo", initializer=lambda: setattr(_local, "working", True))
