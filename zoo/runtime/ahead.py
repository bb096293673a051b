"""An iterator that works beside its consumer."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from zoo.runtime.workers import threads


def ahead[T](items: Iterator[T], count: int) -> Iterator[T]:
    """The same `items`, none of them None, made on a thread of their own up to `count` in advance."""
    if threads() == 1:
        yield from items
        return
    maker = ThreadPoolExecutor(1, "zoo-ahead")
    try:
        pending = deque(maker.submit(next, items, None) for _ in range(count))
        while (item := pending.popleft().result()) is not None:
            pending.append(maker.submit(next, items, None))
            yield item
    finally:
        maker.shutdown(wait=False, cancel_futures=True)
