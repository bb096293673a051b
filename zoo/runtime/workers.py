"""The threads. Decoding, resizing and the networks all let go of the interpreter, so a pool does scale."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

MOST = 8  # threads; each may hold a decoded photo
_local = threading.local()


def in_parallel[T, U](work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Like `map`, a few items ahead. A lone item is worked on by the caller."""
    count = threads()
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


def together[T, U](here: Callable[[], T], there: Callable[[], U]) -> tuple[T, U]:
    """Both results: the caller works on the first while the pool works on the second."""
    if (count := threads()) == 1:
        return here(), there()
    pending = _pool(count, os.getpid()).submit(there)
    return here(), pending.result()


def serially[T](work: Callable[[], T]) -> T:
    """The result of `work` on the one thread that calls PyTorch and makes graphs.

    MPS crashes when threads call it at once. And OpenMP hangs in a forked child, but only on a thread that had used it.
    """
    if getattr(_local, "serial", False):
        return work()
    return _serial.submit(work).result()


def threads() -> int:
    """How many the caller may use: PyTorch's setting, also where that is not imported; or one within the pool."""
    if getattr(_local, "working", False):
        return 1
    return min(MOST, getattr(sys.modules.get("torch"), "get_num_threads", _cores)())


@cache
def _cores() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(asked))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """For each `process`, since threads do not survive a fork."""
    return ThreadPoolExecutor(count, "zoo", initializer=lambda: setattr(_local, "working", True))


def _new_serial_thread() -> None:
    global _serial
    _serial = ThreadPoolExecutor(1, "zoo-serial", initializer=lambda: vars(_local).update(serial=True, working=True))


_serial: ThreadPoolExecutor
_new_serial_thread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_serial_thread)
