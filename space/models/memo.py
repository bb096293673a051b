"""Results that are worked out once, even if they are asked for again meanwhile, as after a dropped connection."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from threading import Lock


class Memo[K: Hashable, V]:
    def __init__(self, size: int) -> None:
        self.size, self._kept, self._lock = size, OrderedDict[K, Future[V]](), Lock()

    def get(self, keys: Sequence[K], work: Callable[[list[K]], Sequence[V]]) -> list[V]:
        """Each key's value. `work` gives those that are not kept, in one call. A failure is not kept."""
        with self._lock:
            new = {key: Future[V]() for key in keys if key not in self._kept}
            self._kept.update(new)
            answers = [self._kept[key] for key in keys]
            for key in keys:
                self._kept.move_to_end(key)
            while len(self._kept) > self.size:
                self._kept.popitem(last=False)
        try:
            for answer, value in zip(new.values(), work(list(new)) if new else (), strict=True):
                answer.set_result(value)
        except BaseException as error:
            with self._lock:
                for key, answer in new.items():
                    self._kept.pop(key, None)
                    answer.set_exception(error)
        return [answer.result() for answer in answers]

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
