"""Being told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def interruptible() -> Iterator[None]:
    """`kill` and a closed terminal act as Ctrl-C does, so that drafts are removed on the way out."""
    with ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ():
            if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield
