"""Putting off Ctrl-C and SIGTERM. Raised inside Ray's compiled code, they can crash the process."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def signals_held() -> Iterator[Callable[[], None]]:
    """Until the yielded function is called, or the block ends. A second Ctrl-C acts at once."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: h for number in numbers if callable(h := signal.getsignal(number))}
    held: list[Any] = []

    def hold(number: int, _: object) -> None:
        held.append(number)
        if held.count(signal.SIGINT) > 1:
            release()

    def release() -> None:
        if held:
            first = held[0]
            held.clear()
            put_back()
            signal.raise_signal(first)

    def put_back() -> None:
        while handlers:
            signal.signal(*handlers.popitem())

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield release
    finally:
        put_back()
        release()
