"""The one way to the GPU.

ZeroGPU lends one for each call, in a forked process, against the visitor's daily allowance. Arguments and results are
pickled, and CUDA must not be touched anywhere else. On other hardware this is a plain call.
"""

import math
from collections.abc import Callable
from typing import Any

import spaces

from space.errors import plain_errors

START = 4  # seconds for a new worker to take over the GPU and the weights


def lend[T](seconds: float, work: Callable[..., T], *arguments: Any) -> T:
    """`work(*arguments)`, which is expected to take no more than `seconds`."""
    return _worker(math.ceil(START + seconds), work, *arguments)


@spaces.GPU(duration=lambda seconds, *_: seconds)
def _worker[T](seconds: int, work: Callable[..., T], *arguments: Any) -> T:
    with plain_errors():
        return work(*arguments)
